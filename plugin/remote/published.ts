/** What this gateway tells others of its sessions. */
import { hash } from "node:crypto";
import type { RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import wire from "../../schemas/wire.schema.json" with { type: "json" };
import { generationOf, newestFirst, type Peer } from "../mail/sessions/directory.ts";
import { plainLine } from "../mail/text/plain-text.ts";
import type { Party } from "../policy/session.ts";
import type { RemoteState } from "./state.ts";
import { BLOCK_BYTES, PART_BYTES, TAG_BYTES, violation } from "./wire.ts";

export const MAX_LISTED = wire.definitions.roster.properties.sessions.maxItems;

/** A sub-agent speaks as its root, and a thread as its parent, so neither is published. */
export function isPublished({ mail, settings }: RemoteState, session: Peer): boolean {
  const { archived, incognito, threadOf, role, parent, side } = session;
  return (
    !(archived || incognito || threadOf || role || parent || side) && settings.publishes(mail.policy.partyOf(session))
  );
}

export function ifPublished(state: RemoteState, session?: Peer): Peer | undefined {
  return session && isPublished(state, session) ? session : undefined;
}

/** No folder, no family and nothing of a transcript. */
export function describeSession(party: Party, session: Partial<Peer> = {}): WireSession {
  const { name, main, updatedAt } = session;
  const { id = "", key = "", agent = "", kind, channel } = party;
  const about = { name: plainLine(name ?? "", 200) || undefined, main, updatedAt: updatedAt && Math.trunc(updatedAt) };
  // Each run of a job is a new session, and an always-allow is for them all.
  const life = kind === "cron" ? undefined : generationOf(session);
  const generation = life && hash("sha256", life, "base64url").slice(0, 12);
  return { id, key, agent, kind: kind as WireSession["kind"], channel, class: party.class, ...about, generation };
}

/** The newest that fit in one packet. */
export function ownRoster(state: RemoteState, local: readonly Peer[], partBytes = PART_BYTES): Omit<RosterBody, "at"> {
  const { policy } = state.mail;
  const sessions: WireSession[] = [];
  let room = partBytes - BLOCK_BYTES - TAG_BYTES - 100;
  for (const session of local.toSorted(newestFirst)) {
    if (!isPublished(state, session)) continue;
    const entry = describeSession(policy.partyOf(session), session);
    if (violation("session", entry)) continue;
    room -= Buffer.byteLength(JSON.stringify(entry)) + 1;
    if (room < 0 || sessions.length === MAX_LISTED) return { sessions, cut: true };
    sessions.push(entry);
  }
  return { sessions, cut: false };
}
