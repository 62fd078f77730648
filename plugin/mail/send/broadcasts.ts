/** One send to several sessions. Each copy is a message of its own, and all are stored together. */
import { fold, matcher } from "../../policy/pattern.ts";
import type { Policy } from "../../policy/policy.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Directory, Peer } from "../sessions/directory.ts";
import type { Barrier, Found } from "../sessions/lookup.ts";
import { nameOf, shortNameOf } from "../sessions/names.ts";
import type { Recipients } from "./recipients.ts";

/** One of the sessions that a send names, or why a name means none. */
export interface Target {
  typed: string;
  found: Found;
}

/** `several` is false if the send names one session in the ordinary way. */
export type Targets = { targets: Target[]; several: boolean } | { refusal: Ruling };

interface Ports {
  policy: Pick<Policy, "settings">;
  directory: Directory;
  recipients: Recipients;
}

export class Broadcasts {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Gathers the sessions that these names and patterns mean, once each. A session whose name is the pattern wins. */
  async find(to: string | string[], barrier: Barrier, caller?: Peer): Promise<Targets> {
    const { policy, recipients } = this.#ports;
    const { maxRecipients } = policy.settings();
    const names = [...new Set([to].flat())];
    if (names.length > maxRecipients) return tooMany(names.length, maxRecipients);

    const targets = new Map<string, Target>();
    let several = Array.isArray(to);
    for (const typed of names) {
      const exact = await recipients.locate(typed, barrier, caller);
      const isPattern = typed.includes("*") && "refusal" in exact && exact.refusal.reason === "unreachable";
      const matches = isPattern ? await this.#matching(typed, barrier, caller) : [];
      several ||= matches.length > 0;
      for (const found of matches.length > 0 ? matches : [exact]) {
        targets.set("session" in found ? found.session.id : ` ${typed}`, { typed, found });
      }
      if (targets.size > maxRecipients) return tooMany(targets.size, maxRecipients);
    }
    return { targets: [...targets.values()], several };
  }

  /** A pattern covers only the sessions that could be named one by one. */
  async #matching(pattern: string, barrier: Barrier, caller?: Peer): Promise<Found[]> {
    const { directory, recipients } = this.#ports;
    const matches = matcher([pattern]);
    return (await directory.all())
      .filter((session) => [session.id, nameOf(session), shortNameOf(session)].some((name) => matches(fold(name))))
      .map((session) => recipients.checkTarget({ session }, barrier, { caller }))
      .filter((found) => "session" in found);
  }
}

export function namesSeveral(to: string | string[] | Peer): to is string | string[] {
  return Array.isArray(to) || (typeof to === "string" && to.includes("*"));
}

function tooMany(count: number, limit: number): Targets {
  const detail = `it names at least ${count} sessions and the limit is ${limit}`;
  return { refusal: { status: "refused", reason: "too-many-recipients", detail } };
}
