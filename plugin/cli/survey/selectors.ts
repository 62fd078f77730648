import type { RuleDocument, SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { selectorsOf } from "../../policy/rules.ts";
import { cluesOf, SelectorIndex } from "../../policy/selector-index.ts";
import { compileSelector, factsOf, type Facts } from "../../policy/selector.ts";
import type { Party } from "../../policy/session.ts";

/**
 * Gives the positions of the selectors that could match a party, in order, and tries only a few to find them.
 * Powers and marks are left aside, because they depend on the direction of a message and on its past.
 */
export function selectorsMatching(selectors: SelectorDocument[]): (party: Party) => number[] {
  const index = new SelectorIndex<{ position: number; matches: (facts: Facts) => boolean }[]>(() => []);
  for (const [position, whole] of selectors.entries()) {
    const selector = { ...whole, power: undefined, mark: undefined, not: undefined };
    const entry = { position, matches: compileSelector(selector) };
    for (const bucket of index.bucketsFor(cluesOf(selector))) bucket.push(entry);
  }
  return (party) => {
    // A party that sends as `unknown` receives as `bypassing`.
    const found = [party.class, ...(party.class === "unknown" ? ["bypassing"] : [])].flatMap((name) => {
      const facts = { ...factsOf(party), class: name };
      const buckets: Parameters<typeof index.collect>[1] = [];
      index.collect(facts, buckets);
      return buckets.flatMap((bucket) => bucket.filter(({ matches }) => matches(facts)));
    });
    return [...new Set(found.map(({ position }) => position))].sort((a, b) => a - b);
  };
}

/** Whether it picks out some of one agent's or one gateway's sessions by a name. */
export function singlesOut({ key, channel, gateway, agent }: SelectorDocument = {}): boolean {
  return (key ?? channel ?? (gateway && agent)) !== undefined;
}

/** Whether text can get further because this rule matches it, or leaves it out. A confined question is answered. */
export function canOpen(rule: RuleDocument): boolean {
  return rule.inbound === "accept" || rule.inbound === "confine" || selectorsOf(rule).some(({ not }) => not);
}
