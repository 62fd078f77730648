import type { SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { cluesOf, SelectorIndex } from "../../policy/selector-index.ts";
import { compileSelector, factsOf, type Facts } from "../../policy/selector.ts";
import type { Party } from "../../policy/session.ts";

/** Gives the positions of the selectors that match a party, in order, and tries only a few to find them. */
export function selectorsMatching(selectors: SelectorDocument[]): (party: Party) => number[] {
  const index = new SelectorIndex<{ position: number; matches: (facts: Facts) => boolean }[]>(() => []);
  for (const [position, selector] of selectors.entries()) {
    const entry = { position, matches: compileSelector(selector) };
    for (const bucket of index.bucketsFor(cluesOf(selector))) bucket.push(entry);
  }
  return (party) => {
    const facts = factsOf(party);
    const buckets: Parameters<typeof index.collect>[1] = [];
    index.collect(facts, buckets);
    const found = buckets.flatMap((bucket) => bucket.filter(({ matches }) => matches(facts)));
    return [...new Set(found.map(({ position }) => position))].sort((a, b) => a - b);
  };
}

/** Whether it picks out some of one agent's or one gateway's sessions by a name. */
export function singlesOut({ key, channel, gateway, agent }: SelectorDocument = {}): boolean {
  return (key ?? channel ?? (gateway && agent)) !== undefined;
}
