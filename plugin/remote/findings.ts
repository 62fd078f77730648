/** What `status` says of other gateways. */
import { plainLine } from "../mail/text/plain-text.ts";
import { BUCKET } from "./bucket.ts";
import { publicKeyText } from "./keys.ts";
import type { Mode } from "./peer-keys.ts";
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
  const gateways = [...remote.station.settings.gateways.keys()];
  const notes = [
    await identity(remote),
    connection(remote),
    ...(await broker(remote)),
    ...gateways.flatMap((name) => [gateway(remote, name), ...encryption(remote, name), ...clock(remote, name)]),
    ...rejects(remote),
  ];
  return notes.map((note) => ({ part: "remote", ...note }));
}

async function identity({ station, link }: Remote): Promise<Note> {
  const { name, key } = station.settings;
  const { sessions, cut } = ownRoster(station, await station.mail.host.directory.all(), link?.broker.partBytes);
  const text = `this is ${name}, with public key ${publicKeyText(key)}; sessions published: ${sessions.length}`;
  if (!cut) return { level: "ok", text: sessions.length > 0 ? text : `${text}, so its mail has no reply address` };
  return {
    level: "warning",
    text: `${text}, and older ones left out`,
    fix: `Narrow remote.publish to ${MAX_LISTED} sessions.`,
  };
}

function connection({ station, link, isKeptOut, fault = "no answer yet" }: Remote): Note {
  const servers = station.settings.connection.servers.join(", ");
  if (link) return { level: "ok", text: `connected to ${servers}` };
  return {
    level: "error",
    text: `not connected to ${servers}: ${plainLine(fault, 200)}. Mail for other gateways waits`,
    fix: isKeptOut
      ? OWN_NAME
      : "Check that the broker runs with JetStream, and check remote.servers, remote.credentials and remote.tls.",
  };
}

async function broker({ station, link, presence }: Remote): Promise<Note[]> {
  if (!link) return [];
  const { replicas } = link.broker;
  const notes = (await replicas.lacking()).map(([stream, copies]): Note => ({
    level: "warning",
    text: `the stream ${stream} has ${copies} of ${replicas.wanted} copies, so the loss of a node can stop it`,
    fix: `With every node up, run: nats stream edit ${stream} --replicas ${replicas.wanted}`,
  }));
  if (presence.hasRival) {
    const text = `another gateway with the name ${station.settings.name} is trying to connect, and is kept out`;
    notes.push({ level: "warning", text, fix: OWN_NAME });
  }
  if (link.directory.fault) {
    const text = `the directory cannot be used: ${plainLine(link.directory.fault, 200)}. Mail for known sessions goes on`;
    notes.push({ level: "error", text, fix: `Check the broker's nodes, and the room in its bucket ${BUCKET}.` });
  }
  return notes;
}

function encryption({ station, rosters }: Remote, name: string): Note[] {
  const fix = `Upgrade the plugin on ${name}.`;
  const notes: Partial<Record<Mode, Note>> = {
    plain: {
      level: "warning",
      text: `${name} is still on plain text: the broker can read its mail, and the list of sessions published here`,
      fix,
    },
    forbidden: {
      level: "error",
      text: `${name} is still on plain text, and remote.requireEncryption is set, so no mail passes`,
      fix,
    },
    unknown: rosters.of(name) && {
      level: "warning",
      text: `${name} was last on plain text, and may have been upgraded since, so mail for it waits until it is seen running`,
      fix: `Start ${name}, and check that its clock is right.`,
    },
    keyless: {
      level: "warning",
      text: `${name} encrypts its mail, but its key has not arrived, so mail for it waits`,
      fix: `Check that ${name} is connected, and that its publicKey here is right.`,
    },
  };
  return [notes[station.peerKeys.modeOf(name)] ?? []].flat();
}

function clock({ rosters }: Remote, name: string): Note[] {
  const leadMs = rosters.clockLeadOf(name);
  if (Math.abs(leadMs) < CLOCK_WARNING_MS) return [];
  const text = `the clock of ${name} is ${Math.round(Math.abs(leadMs) / 1000)} s ${leadMs > 0 ? "ahead of" : "behind"} this one`;
  return [{ level: "warning", text, fix: "Set both clocks from a time server." }];
}

function gateway({ station, rosters, link }: Remote, name: string): Note {
  const roster = rosters.of(name);
  const open = station.mail.messages.open();
  const unanswered = open.filter((message) => message.to.gateway === name && !isTaken(message)).length;
  const encrypted = station.peerKeys.modeOf(name) === "encrypted" ? "; encrypted" : "";
  const state = rosters.isOnline(name) ? "online" : roster ? "offline" : "not heard from yet";
  const text = `${name} is ${state}; sessions: ${roster?.sessions.length ?? 0}; messages without a receipt: ${unanswered}${encrypted}`;
  const blocked = link?.blocked.get(name);
  if (blocked) {
    const fix = "Check the broker's storage and permissions, and whether that gateway's stream is full.";
    return { level: "error", text: `${text}; nothing can be published to it: ${plainLine(blocked, 200)}`, fix };
  }
  if (roster) return { level: "ok", text };
  return { level: "warning", text, fix: "Check that it uses the same broker, and this name and key." };
}

/** Senders repeat a message when its receipt is lost, so a repeat is no cause for a warning. */
function rejects({ station }: Remote): Note[] {
  return [...station.rejects.counts].map(([flaw, { total, last }]) => ({
    level: flaw === "replayed" ? "ok" : "warning",
    text: `packets turned away as ${flaw}: ${total}; the last: ${last}`,
  }));
}
