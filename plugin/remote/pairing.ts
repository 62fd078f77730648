/**
 * Two gateways learn each other's names and keys. The first gateway's name and key travel in a line that a person
 * pastes. The second gateway answers through the broker, and proves itself with a secret from that line.
 */
import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto";
import type { NatsConnection } from "@nats-io/transport-node";
import { gatewayName } from "./ids.ts";
import { parsePublicKey } from "./keys.ts";

const PREFIX = "peers-pair:";
const ANSWER_MS = 10_000;

export interface Identity {
  name: string;
  publicKey: string;
}

/** It holds no credentials. */
export interface Invitation extends Identity {
  servers: string[];
  secret: string;
}

export function newInvitation(own: Identity, servers: string[]): Invitation {
  return { ...own, servers, secret: randomBytes(16).toString("base64url") };
}

export function lineOf({ name, publicKey, secret, servers }: Invitation): string {
  return PREFIX + Buffer.from([name, publicKey, secret, ...servers].join(" ")).toString("base64url");
}

export function readLine(line: string): Invitation {
  const text = line.trim();
  const [name = "", publicKey = "", secret = "", ...servers] = Buffer.from(text.slice(PREFIX.length), "base64url")
    .toString()
    .split(" ");
  const identity = text.startsWith(PREFIX) && servers.length > 0 && identityOf(name, publicKey);
  if (!identity) throw new Error("that is not a whole pairing line. Paste what openclaw peers pair printed there.");
  return { ...identity, secret, servers };
}

/** The same on both gateways, unless a name or a key was changed on the way. */
export function fingerprintOf(...both: Identity[]): string {
  const lines = both.map(({ name, publicKey }) => `${name} ${publicKey}`).sort();
  return hash("sha256", lines.join("\n")).slice(0, 24).match(/.{4}/g)!.join(" ");
}

/** Calls `onReady` once the line can be used, and gives the first gateway that shows that it has the line. */
export async function awaitGuest(
  connection: NatsConnection,
  invitation: Invitation,
  waitMs: number,
  onReady: () => void,
): Promise<Identity> {
  const requests = connection.subscribe(subjectOf(invitation));
  const timer = setTimeout(() => requests.unsubscribe(), waitMs);
  try {
    await connection.flush();
    onReady();
    for await (const request of requests) {
      const [name = "", publicKey = "", proof = ""] = request.string().split(" ");
      const guest = identityOf(name, publicKey);
      if (!guest || !proves(proof, invitation, "guest", guest)) continue;
      request.respond(proofOf(invitation, "host", guest));
      await connection.flush();
      return guest;
    }
  } finally {
    clearTimeout(timer);
  }
  throw new Error("no gateway answered, and the line no longer works. Run the command again.");
}

export async function answerInvitation(
  connection: NatsConnection,
  invitation: Invitation,
  own: Identity,
): Promise<void> {
  if (own.name === invitation.name)
    throw new Error(`both gateways are called ${own.name}. Choose another with --name.`);
  const request = `${own.name} ${own.publicKey} ${proofOf(invitation, "guest", own)}`;
  const answer = await connection.request(subjectOf(invitation), request, { timeout: ANSWER_MS }).catch(() => {});
  if (answer && proves(answer.string(), invitation, "host", own)) return;
  throw new Error(
    `${invitation.name} is not waiting for an answer to this line on this broker. Run openclaw peers pair there again.`,
  );
}

function identityOf(name: string, publicKey: string): Identity | undefined {
  try {
    parsePublicKey(publicKey);
    return { name: gatewayName(name), publicKey };
  } catch {
    return undefined;
  }
}

function proofOf(host: Invitation, role: "host" | "guest", guest: Identity): string {
  const facts = [role, host.name, host.publicKey, guest.name, guest.publicKey];
  return createHmac("sha256", host.secret).update(facts.join(" ")).digest("base64url");
}

function proves(given: string, ...facts: Parameters<typeof proofOf>): boolean {
  return timingSafeEqual(hash("sha256", given, "buffer"), hash("sha256", proofOf(...facts), "buffer"));
}

function subjectOf({ secret }: Invitation): string {
  return `peers-pair.${hash("sha256", secret).slice(0, 32)}`;
}
