/** What sessions are called, and which one is meant by what an agent or a person types. */
import { hash } from "node:crypto";
import type { Peer } from "./directory.ts";
import type { Address } from "../message.ts";

/** A session's name before namesakes are told apart. */
export function nameOf(session: Peer): string {
  const name = session.name?.trim() || (session.main && session.agent !== "main" ? session.agent : session.key);
  return atGateway(name, session);
}

export function addressOf(session: Peer): Address {
  return { id: session.id, key: session.key, name: nameOf(session), gateway: session.gateway };
}

/** Gives each of these sessions a name that means it alone among them. */
export function uniqueNames(sessions: Peer[]): (session: Peer) => string {
  const counts = new Map<string, number>();
  for (const session of sessions) {
    for (const name of new Set([...namesOf(session), ...handlesOf(session)]))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  return (session) => {
    const name = fold(nameOf(session));
    const shared = (counts.get(name) ?? 0) > 1 || name === "main";
    return shared ? suffixed(session) : nameOf(session);
  };
}

/**
 * The sessions among these that `typed` means. A key, a session id and `main` come before any name, because an agent
 * can give its session any name, and could otherwise draw another's mail.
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
  const bySuffix = wanted.includes("#") ? sessions.filter((session) => fold(suffixed(session)) === wanted) : [];
  return bySuffix.length > 0 ? bySuffix : sessions.filter((session) => namesOf(session).includes(wanted));
}

/** Drops what people and models put around a name: spaces, `@`, quotes and letter case. */
export function fold(typed: string): string {
  const words = typed
    .normalize("NFC")
    .toLowerCase()
    .replace(/["'`“”‘’]/g, "");
  return words.replace(/\s+/g, " ").trim().replace(/^@ ?/, "");
}

function handlesOf(session: Peer): string[] {
  const handles = [session.id.toLowerCase(), atGateway(session.key, session).toLowerCase()];
  return session.sessionId ? [...handles, session.sessionId.toLowerCase()] : handles;
}

function namesOf(session: Peer): string[] {
  const names = [fold(nameOf(session))];
  return session.main ? [...names, fold(atGateway(session.agent, session))] : names;
}

function suffixed(session: Peer): string {
  return `${nameOf(session)}#${hash("sha256", session.id).slice(0, 6)}`;
}

function atGateway(name: string, { gateway }: Peer): string {
  return gateway ? `${name}@${gateway}` : name;
}
