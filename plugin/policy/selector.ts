import type { SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { listOf, matcher } from "./pattern.ts";
import { ALL_MARKS, marksOfParty, type Party, type Power } from "./session.ts";

/** The fields of a selector, from the one that narrows most to the one that narrows least. */
export const FIELDS = ["key", "agent", "channel", "gateway", "kind", "class"] as const;
export type Field = (typeof FIELDS)[number];

/** A party's fields in lower case. A missing field matches no pattern, not even `*`. */
export type Facts = Partial<Record<Field, string>> & {
  powers?: readonly Power[];
  marks?: readonly string[];
  /** Its class is not that of whoever wrote the text: it is an unproved claim, or that of a side session's receiver. */
  borrowsClass?: boolean;
};

type Selectable = Pick<Party, Field | "powers" | "marks" | "doubted" | "confined">;

export function factsOf(party: Selectable): Facts {
  return {
    key: party.key?.toLowerCase(),
    agent: party.agent?.toLowerCase(),
    channel: party.channel?.toLowerCase(),
    gateway: party.gateway?.toLowerCase(),
    kind: party.kind,
    class: party.class,
    powers: party.powers,
    marks: marksOfParty(party),
    borrowsClass: party.doubted === true || party.confined !== undefined,
  };
}

/** Every decision reads many fields, and this is faster than `facts[field]`, whose key the engine cannot foresee. */
export function fieldOf(facts: Facts, field: Field): string | undefined {
  switch (field) {
    case "key":
      return facts.key;
    case "agent":
      return facts.agent;
    case "channel":
      return facts.channel;
    case "gateway":
      return facts.gateway;
    case "kind":
      return facts.kind;
    case "class":
      return facts.class;
  }
}

/** Another gateway chooses its own names, so a selector matches remote sessions only if it asks for them. */
export function isLocalOnly(selector: SelectorDocument): boolean {
  return selector.gateway === undefined && (selector.agent ?? selector.key) !== undefined;
}

/** Marks that cannot be read count as every mark, except in a rule that `accepts`. */
export function compileSelector(selector: SelectorDocument = {}, { accepts = false } = {}): (facts: Facts) => boolean {
  const powers = selector.power && listOf(selector.power);
  const isMark = selector.mark && markTest(selector.mark, accepts);
  // A doubt never lets a session out of a rule that restricts it, or into one that accepts.
  const exceptions = listOf(selector.not).map((one) => {
    const matches = compileSelector(one, { accepts: !accepts });
    return one.class && !accepts ? (facts: Facts): boolean => !facts.borrowsClass && matches(facts) : matches;
  });
  const localOnly = isLocalOnly(selector);
  const tests = FIELDS.filter((field) => selector[field]).map((field) => ({
    field,
    matches: matcher(listOf(selector[field])),
  }));
  return (facts) => {
    if (localOnly && facts.gateway !== undefined) return false;
    for (const { field, matches } of tests) {
      const value = fieldOf(facts, field);
      if (value === undefined || !matches(value)) return false;
    }
    if (isMark && !facts.marks?.some(isMark)) return false;
    if (powers && !powers.some((power) => facts.powers?.includes(power))) return false;
    return !exceptions.some((matches) => matches(facts));
  };
}

export function markTest(patterns: string | string[], accepts: boolean): (mark: string) => boolean {
  const named = matcher(listOf(patterns));
  return (mark) => (mark === ALL_MARKS ? !accepts : named(mark));
}

/** A test of parties, for selectors outside rules. */
export function selects(selector: SelectorDocument): (party: Selectable) => boolean {
  const matches = compileSelector(selector);
  return (party) => matches(factsOf(party));
}
