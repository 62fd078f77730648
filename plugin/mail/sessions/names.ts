/** What sessions are called, and which one is meant by what an agent or a person types. */
import { hash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import type { Address } from "../message.ts";
import type { Peer } from "./directory.ts";

/** A title like this would pass for another session's name, or for a word that has a meaning of its own. */
const MISLEADING = /\/|^agent:|^(main|current|script)$/;

/**
 * What a session is called on every surface: `ops` for an agent's main session, `ops/deploys` for one with a title,
 * and its key otherwise. The agent is left out only where it is `main` and the gateway has no other.
 */
export function nameOf(session: Peer): string {
  const { agent, main, amongAgents } = session;
  const title = session.name?.trim() ?? "";
  const folded = fold(title);
  // The gateway gives the title `main` to a main session that mail wakes for its first turn.
  if (!folded || (main && folded === "main")) return untitledName(session);
  const needsAgent = agent !== "main" || amongAgents || MISLEADING.test(folded);
  return atGateway(needsAgent ? `${agent}/${title}` : title, session);
}

/** A session's name without its agent, which is enough where no other agent has a session of that name. */
export function shortNameOf(session: Peer): string {
  const title = session.name?.trim();
  return title ? atGateway(title, session) : untitledName(session);
}

export function addressOf(session: Peer): Address {
  return { id: session.id, key: session.key, name: nameOf(session), gateway: session.gateway };
}

/** As `nameOf`, with a suffix for those of these sessions that have the same name even so. */
export function uniqueNames(sessions: Peer[]): (session: Peer) => string {
  const counts = new Map<string, number>();
  for (const { whole } of sessions.map(foldedNamesOf)) counts.set(whole, (counts.get(whole) ?? 0) + 1);
  return (session) => nameOf(session) + ((counts.get(foldedNamesOf(session).whole) ?? 0) > 1 ? suffixOf(session) : "");
}

/** A quick sieve for `match`: it keeps every session that `typed` can mean, and few others. */
export function candidatesFor(typed: string, sessions: readonly Peer[]): Peer[] {
  const wanted = fold(typed);
  if (wanted === "main") return sessions.filter(({ main }) => main);
  const withoutTag = wanted.replace(/ ?#[\da-f]{6}$/, "");
  return sessions.filter((session) =>
    foldedNamesOf(session).all.some((name) => name === wanted || name === withoutTag),
  );
}

/** Whether two readings of one session answer to the same names. */
export function hasSameNames(a: Peer, b: Peer): boolean {
  return isDeepStrictEqual(foldedNamesOf(a), foldedNamesOf(b));
}

/**
 * The sessions among these that `typed` means. A key, a session id, `main` and a whole name come before a title,
 * because an agent can give its session any title, and could otherwise draw another's mail.
 */
export function match(typed: string, sessions: Peer[], callerAgent?: string): Peer[] {
  const wanted = fold(typed);
  if (wanted === "main") {
    return sessions.filter(({ main, agent, gateway }) => main && !gateway && agent === (callerAgent ?? "main"));
  }
  const byHandle = sessions.filter((session) => handlesOf(session).includes(wanted));
  // The key `global` is shared by agents, and means the caller's own.
  const own = byHandle.filter(({ agent }) => agent === callerAgent);
  if (byHandle.length > 0) return own.length > 0 ? own : byHandle;

  for (const namesOf of [...(wanted.includes("#") ? [suffixedNamesOf] : []), wholeNamesOf, titlesOf, displayNamesOf]) {
    const found = sessions.filter((session) => namesOf(session).some((name) => fold(name) === wanted));
    if (found.length > 0) return found;
  }
  return [];
}

/** Gives a test of whether a session's name, its key or its agent's display name contains `typed`. */
export function searchFor(typed: string): (session: Peer) => boolean {
  const part = fold(typed);
  return (session) =>
    !part ||
    [nameOf(session), session.id, ...titlesOf(session), ...(session.agentNames ?? [])].some((text) =>
      fold(text).includes(part),
    );
}

/** Drops what people and models put around a name: spaces, `@`, quotes and letter case. */
export function fold(typed: string): string {
  const words = typed
    .normalize("NFC")
    .toLowerCase()
    .replace(/["'`“”‘’]/g, "");
  return words.replace(/\s+/g, " ").trim().replace(/^@ ?/, "");
}

interface FoldedNames extends Pick<Peer, "name" | "sessionId"> {
  whole: string;
  all: string[];
}

const foldedNames = new WeakMap<Peer, FoldedNames>();

/** Folding is most of the work of a search among thousands, so it is done once for each session of the index. */
function foldedNamesOf(session: Peer): FoldedNames {
  const { name, sessionId } = session;
  const known = foldedNames.get(session);
  if (known && known.name === name && known.sessionId === sessionId) return known;
  const whole = fold(nameOf(session));
  const all = [whole, ...handlesOf(session), ...[...titlesOf(session), ...displayNamesOf(session)].map(fold)];
  const names = { name, sessionId, whole, all };
  foldedNames.set(session, names);
  return names;
}

function handlesOf(session: Peer): string[] {
  const handles = [session.id.toLowerCase(), atGateway(session.key, session).toLowerCase()];
  return session.sessionId ? [...handles, session.sessionId.toLowerCase()] : handles;
}

function wholeNamesOf(session: Peer): string[] {
  return [nameOf(session)];
}

function titlesOf(session: Peer): string[] {
  const titles = [session.name, session.hostName, ...(session.main ? [session.agent, `${session.agent}/main`] : [])];
  return titles.flatMap((title) => (title ? atGateway(title.trim(), session) : []));
}

function displayNamesOf({ main, agentNames }: Peer): string[] {
  return (main && agentNames) || [];
}

function suffixedNamesOf(session: Peer): string[] {
  const suffix = suffixOf(session);
  return [nameOf(session), ...titlesOf(session), ...handlesOf(session)].map((name) => name + suffix);
}

function suffixOf({ id }: Peer): string {
  return `#${hash("sha256", id).slice(0, 6)}`;
}

/** `main` means the caller's own agent, so the agent `main` cannot go by it. The key `global` names no agent. */
function untitledName(session: Peer): string {
  const { main, agent, key } = session;
  if (main && agent !== "main") return atGateway(agent, session);
  return atGateway(key.startsWith("agent:") ? key : `agent:${agent}:${key}`, session);
}

function atGateway(name: string, { gateway }: Peer): string {
  return gateway ? `${name}@${gateway}` : name;
}
