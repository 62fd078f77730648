/** What `status` says of other gateways. */
import { plainLine } from "../mail/text/plain-text.ts";
import { publicKeyText } from "./keys.ts";
import { MAX_LISTED, ownRoster } from "./published.ts";
import { isTaken } from "./receipts.ts";
import type { Remote } from "./remote.ts";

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
    ...gateways.map((name) => gateway(remote, name)),
    ...rejects(remote),
  ];
  return notes.map((note) => ({ part: "remote", ...note }));
}

async function identity({ station }: Remote): Promise<Note> {
  const { name, key } = station.settings;
  const { sessions, cut } = await ownRoster(station);
  const text = `this is ${name}, with public key ${publicKeyText(key)}; sessions published: ${sessions.length}`;
  if (!cut) return { level: "ok", text: sessions.length > 0 ? text : `${text}, so its mail has no reply address` };
  return {
    level: "warning",
    text: `${text}, and older ones left out`,
    fix: `Narrow remote.publish to ${MAX_LISTED} sessions.`,
  };
}

function connection({ station, link, fault = "no answer yet" }: Remote): Note {
  const servers = station.settings.connection.servers.join(", ");
  if (link) return { level: "ok", text: `connected to ${servers}` };
  return {
    level: "error",
    text: `not connected to ${servers}: ${plainLine(fault, 200)}. Mail for other gateways waits`,
    fix: "Check that the broker runs with JetStream, and check remote.servers, remote.credentials and remote.tls.",
  };
}

function gateway({ station, rosters, link }: Remote, name: string): Note {
  const roster = rosters.of(name);
  const open = station.mail.messages.open();
  const unanswered = open.filter((message) => message.to.gateway === name && !isTaken(message)).length;
  const state = rosters.isOnline(name) ? "online" : roster ? "offline" : "not heard from yet";
  const text = `${name} is ${state}; sessions: ${roster?.sessions.length ?? 0}; messages without a receipt: ${unanswered}`;
  const blocked = link?.blocked.get(name);
  if (blocked) {
    const fix = "Check the broker's storage and permissions, and whether that gateway's stream is full.";
    return { level: "error", text: `${text}; nothing can be published to it: ${plainLine(blocked, 200)}`, fix };
  }
  if (roster) return { level: "ok", text };
  return { level: "warning", text, fix: "Check that it uses the same broker, and this name and key." };
}

/** A repeat is how a lost receipt is made good, so it is no cause for a warning. */
function rejects({ station }: Remote): Note[] {
  return [...station.rejects.counts].map(([flaw, { total, last }]) => ({
    level: flaw === "replayed" ? "ok" : "warning",
    text: `packets turned away as ${flaw}: ${total}; the last: ${last}`,
  }));
}
