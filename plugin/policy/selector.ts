import type { SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { listOf, matcher } from "./pattern.ts";
import type { Party } from "./session.ts";

/** The fields of a selector, from the one that narrows most to the one that narrows least. */
export const FIELDS = ["key", "agent", "channel", "gateway", "kind", "class"] as const;
export type Field = (typeof FIELDS)[number];

/** A party's fields in lower case. One that it lacks matches no pattern, not even `*`. */
export type Facts = Partial<Record<Field, string>>;

export function factsOf(party: Pick<Party, Field>): Facts {
  return {
    key: party.key?.toLowerCase(),
    agent: party.agent?.toLowerCase(),
    channel: party.channel?.toLowerCase(),
    gateway: party.gateway?.toLowerCase(),
    kind: party.kind,
    class: party.class,
  };
}

/** Another gateway chooses its own names, so a selector means them only if it says so. */
export function isLocalOnly(selector: SelectorDocument): boolean {
  return selector.gateway === undefined && (selector.agent ?? selector.key) !== undefined;
}

export function compileSelector(selector: SelectorDocument = {}): (facts: Facts) => boolean {
  const localOnly = isLocalOnly(selector);
  const tests = FIELDS.filter((field) => selector[field]).map((field) => ({
    field,
    matches: matcher(listOf(selector[field])),
  }));
  return (facts) => {
    if (localOnly && facts.gateway !== undefined) return false;
    for (const { field, matches } of tests) {
      const value = facts[field];
      if (value === undefined || !matches(value)) return false;
    }
    return true;
  };
}

/** A test of parties, for selectors outside rules. */
export function selects(selector: SelectorDocument): (party: Pick<Party, Field>) => boolean {
  const matches = compileSelector(selector);
  return (party) => matches(factsOf(party));
}
