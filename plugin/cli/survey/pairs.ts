/** Which pairs of stand-ins are worth judging. With many `key` rules, each agent has many stand-ins, and few pairs matter. */
import type { RuleDocument } from "../../../schemas/policy.generated.d.ts";
import { selectorsMatching, singlesOut } from "./selectors.ts";
import type { StandIn } from "./stand-ins.ts";

export class Pairs {
  /** For each general stand-in: that stand-in itself, and the more specific ones that it represents. */
  readonly families: Map<StandIn, StandIn[]>;
  readonly #partners: Map<StandIn, StandIn[][]>;

  constructor(standIns: StandIn[], rules: RuleDocument[]) {
    this.families = Map.groupBy(standIns, (standIn) => standIn.general ?? standIn);
    this.#partners = new Map(standIns.map((standIn) => [standIn, []]));

    const singling = rules.filter(({ from, to, inbound }) => inbound !== "refuse" && [from, to].some(singlesOut));
    // A rule's two ends stand side by side, and equal selectors share one list of members.
    const ends = singling.flatMap(({ from = {}, to = {} }) => [from, to]);
    const distinct = [...new Map(ends.map((end) => [JSON.stringify(end), end]))];
    const members = new Map(distinct.map(([text]) => [text, [] as StandIn[]]));
    const matching = selectorsMatching(distinct.map(([, end]) => end));
    for (const standIn of standIns) {
      for (const position of matching(standIn.party)) members.get(distinct[position]![0])!.push(standIn);
    }
    for (const [index, end] of ends.entries()) {
      const others = members.get(JSON.stringify(ends[index ^ 1]))!;
      const isSingled = singlesOut(end);
      for (const standIn of members.get(JSON.stringify(end))!) {
        if (isSingled || !standIn.general) this.#partners.get(standIn)!.push(others);
      }
    }
  }

  /**
   * The stand-ins that a rule pairs with this one. Such a pair may get a looser result than its general stand-ins do.
   */
  partnersOf(standIn: StandIn): StandIn[][] {
    return this.#partners.get(standIn) ?? [];
  }
}
