/** The sessions that a list of names and patterns means. */
import { fold, matcher } from "../../policy/pattern.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Found } from "../sessions/lookup.ts";
import { nameOf, shortNameOf } from "../sessions/names.ts";
import { refused, findRecipient, mayName, type Lookup } from "./recipients.ts";
import type { Addressing } from "./request.ts";

/** One of the sessions that a send names, or why a name means none. */
export interface Target {
  typed: string | Peer;
  found: Found;
}

/** `several` is false if the send names one session in the ordinary way. */
export interface Targets {
  targets: Target[];
  several: boolean;
}

export function namesSeveral(to: string | string[] | Peer): to is string | string[] {
  return Array.isArray(to) || (typeof to === "string" && to.includes("*"));
}

/** Gathers each session once. A session whose name is the pattern wins. */
export async function findSeveral(
  ports: Lookup,
  request: Omit<Addressing, "to">,
  to: string | string[],
): Promise<Targets> {
  const { maxRecipients } = ports.policy.settings();
  const tooMany = (count: number): Targets => {
    const detail = `it names at least ${count} sessions and the limit is ${maxRecipients}`;
    const found = refused({ reason: "too-many-recipients", detail });
    return { targets: [{ typed: String(to), found }], several: false };
  };
  const names = [...new Set([to].flat())];
  if (names.length > maxRecipients) return tooMany(names.length);

  const targets = new Map<string, Target>();
  let several = Array.isArray(to);
  for (const typed of names) {
    const exact = await findRecipient(ports, { ...request, to: typed });
    const isPattern = typed.includes("*") && "refusal" in exact && exact.refusal.reason === "unreachable";
    // A pattern covers only the sessions that could be named one by one.
    const matches = isPattern ? matching(typed, await ports.directory.all()).filter(mayName(ports, request)) : [];
    several ||= matches.length > 0;
    for (const found of matches.length > 0 ? matches.map((session) => ({ session })) : [exact]) {
      targets.set("session" in found ? found.session.id : ` ${typed}`, { typed, found });
    }
    if (targets.size > maxRecipients) return tooMany(targets.size);
  }
  return { targets: [...targets.values()], several };
}

function matching(pattern: string, sessions: Peer[]): Peer[] {
  const matches = matcher([pattern]);
  return sessions.filter((one) => [one.id, nameOf(one), shortNameOf(one)].some((name) => matches(fold(name))));
}
