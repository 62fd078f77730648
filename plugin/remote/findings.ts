/** What `status` says of other gateways. */
import { plainLine } from "../mail/text/plain-text.ts";
import { BUCKET } from "./bucket.ts";
import { publicKeyText } from "./keys.ts";
import { MAX_LISTED, ownRoster } from "./published.ts";
import { isTaken } from "./receipts.ts";
import type { Remote } from "./remote.ts";

const CLOCK_WARNING_MS = 60_000;
const OWN_NAME = "Stop one of the two, or give it a remote.name and a key of its own.";

interface Note {
  level: "ok" | "warning" | "error";
  text: string;
  fix?: string;
}

export async function findingsOf(remote: Remote): Promise<(Note & { part: string })[]> {
  const gateways = [...remote.state.settings.gateways.keys()];
  const notes = [
    await identity(remote),
    connection(remote),
    ...(await broker(remote)),
    ...gateways.flatMap((name) => [gateway(remote, name), ...encryption(remote, name), ...clock(remote, name)]),
    ...rejects(remote),
  ];
  return notes.map((note) => ({ part: "remote", ...note }));
}

async function identity({ state, link }: Remote): Promise<Note> {
  const { name, key } = state.settings;
  const { sessions, cut } = ownRoster(state, await state.mail.host.directory.all(), link?.broker.partBytes);
  const text = `this is ${name}, with public key ${publicKeyText(key)}; sessions published: ${sessions.length}`;
  if (!cut) return { level: "ok", text: sessions.length > 0 ? text : `${text}, so its mail has no reply address` };
  return {
    level: "warning",
    text: `${text}, and older ones left out`,
    fix: `Narrow remote.publish to ${MAX_LISTED} sessions.`,
  };
}

function connection({ state, link, isKeptOut, fault = "no answer yet" }: Remote): Note {
  const servers = state.settings.connection.servers.join(", ");
  if (link) return { level: "ok", text: `connected to ${servers}` };
  return {
    level: "error",
    text: `not connected to ${servers}: ${plainLine(fault, 200)}. Mail for other gateways waits`,
    fix: isKeptOut
      ? OWN_NAME
      : "Check that the broker runs with JetStream, and check remote.servers, remote.credentials and remote.tls.",
  };
}

async function broker({ state, link, nameClaim }: Remote): Promise<Note[]> {
  if (!link) return [];
  const { replicas } = link.broker;
  const notes = (await replicas.lacking()).map(([stream, copies]): Note => ({
    level: "warning",
    text: `the stream ${stream} has ${copies} of ${replicas.wanted} copies, so the loss of a node can stop it`,
    fix: `With every node up, run: nats stream edit ${stream} --replicas ${replicas.wanted}`,
  }));
  if (nameClaim.hasRival) {
    const text = `another gateway with the name ${state.settings.name} is trying to connect, and is kept out`;
    notes.push({ level: "warning", text, fix: OWN_NAME });
  }
  if (link.directory.fault) {
    const text = `the directory cannot be used: ${plainLine(link.directory.fault, 200)}. Mail for known sessions goes on`;
    notes.push({ level: "error", text, fix: `Check the broker's nodes, and the room in its bucket ${BUCKET}.` });
  }
  return notes;
}

function encryption({ state, rosters }: Remote, name: string): Note[] {
  if (rosters.isTooOld(name)) {
    const text = `${name} is too old: its release of the plugin cannot encrypt, so mail for it and from it waits`;
    return [{ level: "error", text, fix: `Upgrade the plugin on ${name}.` }];
  }
  if (state.peerKeys.keyOf(name) || !rosters.of(name)) return [];
  const text = `the encryption key of ${name} has not arrived, so mail for it waits`;
  const fix = `Check that ${name} is connected, that its plugin is up to date, and that its publicKey here is right.`;
  return [{ level: "warning", text, fix }];
}

function clock({ rosters }: Remote, name: string): Note[] {
  const leadMs = rosters.clockLeadOf(name);
  if (Math.abs(leadMs) < CLOCK_WARNING_MS) return [];
  const text = `the clock of ${name} is ${Math.round(Math.abs(leadMs) / 1000)} s ${leadMs > 0 ? "ahead of" : "behind"} this one`;
  return [{ level: "warning", text, fix: "Set both clocks from a time server." }];
}

function gateway({ state, rosters, link }: Remote, name: string): Note {
  const roster = rosters.of(name);
  const open = state.mail.messages.open();
  const unanswered = open.filter((message) => message.to.gateway === name && !isTaken(message)).length;
  const encrypted = state.peerKeys.keyOf(name) && !rosters.isTooOld(name) ? "; encrypted" : "";
  const presence = rosters.isOnline(name) ? "online" : roster ? "offline" : "not heard from yet";
  const text = `${name} is ${presence}; sessions: ${roster?.sessions.length ?? 0}; messages without a receipt: ${unanswered}${encrypted}`;
  const blocked = link?.blocked.get(name);
  if (blocked) {
    const fix = "Check the broker's storage and permissions, and whether that gateway's stream is full.";
    return { level: "error", text: `${text}; nothing can be published to it: ${plainLine(blocked, 200)}`, fix };
  }
  if (roster) return { level: "ok", text };
  return { level: "warning", text, fix: "Check that it uses the same broker, and this name and key." };
}

/** Senders repeat a message when its receipt is lost, so a repeat is no cause for a warning. */
function rejects({ state }: Remote): Note[] {
  return [...state.rejects.counts].map(([reason, { total, last }]) => ({
    level: reason === "replayed" ? "ok" : "warning",
    text: `packets turned away as ${reason}: ${total}; the last: ${last}`,
  }));
}
