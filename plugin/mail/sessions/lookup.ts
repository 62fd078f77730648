/** Finds the session that a caller means, among those that it may know of. */
import type { Ruling } from "../decision/decide.ts";
import type { Directory, Peer } from "./directory.ts";
import { candidatesFor, fold, hasSameNames, match, nameOf, uniqueNames } from "./names.ts";

const MAX_CANDIDATES = 10;

/**
 * For a thread, `around` is the session of the conversation around it, if that was looked for and exists. `hidden` is
 * the session that was meant, if the caller may not know of it. It is for the log alone.
 */
export type Found = { session: Peer; around?: Peer } | { refusal: Ruling; hidden?: Peer };

export async function findSession(
  { directory }: { directory: Directory },
  typed: string,
  barrier: (session: Peer) => string | undefined,
  caller?: Peer,
): Promise<Found> {
  const byId = await directory.get(fold(typed));
  // A local key may hold an `@`, and so read like another gateway's.
  if (byId && !barrier(byId) && (byId.gateway || !directory.remote || !byId.id.includes("@"))) return { session: byId };

  // The index only suggests a session. Whatever is not one sure match is looked for among all sessions, read afresh.
  const reachable = candidatesFor(typed, await directory.indexed()).filter((session) => !barrier(session));
  const suggested = match(typed, reachable, caller?.agent);
  const chosen = suggested.length === 1 ? await directory.get(suggested[0]!.id) : undefined;
  if (chosen && !barrier(chosen) && hasSameNames(chosen, suggested[0]!)) return { session: chosen };

  const everyone = await directory.all();
  const known = everyone.filter((session) => !barrier(session));
  const [session, ...namesakes] = match(typed, known, caller?.agent);
  if (!session) {
    const [hidden, another] = match(typed, everyone, caller?.agent);
    const cause = hidden ? `${nameOf(hidden)} exists, but ${barrier(hidden)}` : "no session answers to that name";
    return { refusal: { status: "refused", reason: "unreachable", cause }, hidden: another ? undefined : hidden };
  }
  if (namesakes.length === 0) return { session };

  const name = uniqueNames(known);
  const candidates = [session, ...namesakes].slice(0, MAX_CANDIDATES).map((one) => `${name(one)} (${one.key})`);
  const detail = `${namesakes.length + 1} sessions answer to it: ${candidates.join(", ")}`;
  return { refusal: { status: "refused", reason: "ambiguous", detail } };
}
