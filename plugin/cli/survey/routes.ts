/** Finds a shortest route from a stand-in to one that is bypassing, with no person between. */
import type { RuleDocument } from "../../../schemas/policy.generated.d.ts";
import { selects } from "../../policy/selector.ts";
import { isOpen, type Hop, type Hops } from "./hops.ts";
import type { StandIn } from "./stand-ins.ts";

/** With many `via` rules, the ways to reach one agent can be too many to try. */
const MAX_WAYS = 200;
const MAX_REMEMBERED = 5000;

export interface Step extends Hop {
  from: StandIn;
  to: StandIn;
}

/** Text that has got as far as `at`. A `via` rule looks at all who handled it, so each that matches has a bit in `marks`. */
interface Way {
  at: StandIn;
  steps: Step[];
  marks: bigint;
}

export class RouteFinder {
  readonly #hops: Hops;
  readonly #marks: Map<StandIn, bigint>;
  /** The bits of the `via` rules that accept. */
  readonly #opening: bigint;
  readonly #known = new Map<string, Map<StandIn, Hop | undefined>>();

  constructor(hops: Hops, standIns: StandIn[], rules: RuleDocument[]) {
    const viaRules = rules.flatMap(({ via, inbound }) => (via ? [{ matches: selects(via), inbound }] : []));
    const bits = (test: (rule: (typeof viaRules)[number]) => boolean): bigint =>
      viaRules.reduce((marks, rule) => (marks << 1n) | (test(rule) ? 1n : 0n), 0n);
    this.#hops = hops;
    this.#marks = new Map(standIns.map((standIn) => [standIn, bits(({ matches }) => matches(standIn.party))]));
    this.#opening = bits(({ inbound }) => inbound === "accept");
  }

  /** From any of these, which are the stand-ins of one agent. */
  shortestFrom(starts: StandIn[]): Step[] | undefined {
    const ways = starts.map((at): Way => ({ at, steps: [], marks: this.#marks.get(at)! }));
    const reached = new Map(ways.map(({ at, marks }) => [at, [marks]]));
    // Once a stand-in is reached with the best marks that there can be, no other way to it matters.
    const best = ways.map(({ marks }) => marks).reduce((a, b) => a & b) | this.#opening;
    const worthTrying = new Map(this.#marks);
    for (const way of ways) {
      const hopTo = this.#hopsFrom(way);
      for (const [to, own] of worthTrying) {
        const hop = hopTo(to);
        if (!hop) continue;
        const step = { ...hop, from: way.at, to };
        if (to.receives === "bypassing" && to.name !== starts[0]?.name) return [...way.steps, step];
        const marks = way.marks | own;
        const before = reached.get(to) ?? [];
        if (marks === (best | own)) worthTrying.delete(to);
        if (before.some((earlier) => this.#isAsOpen(earlier, marks))) continue;
        if (before.length === MAX_WAYS)
          throw new Error(`via rules tell more than ${MAX_WAYS} ways to ${to.name} apart; join some of them`);
        reached.set(to, [...before, marks]);
        ways.push({ at: to, steps: [...way.steps, step], marks });
      }
    }
    return undefined;
  }

  /** Whether text with these marks gets wherever text with the others does. */
  #isAsOpen(marks: bigint, others: bigint): boolean {
    return (marks & ~others & ~this.#opening) === 0n && (others & ~marks & this.#opening) === 0n;
  }

  /** The open hops. Ways to one stand-in with the same marks fare alike, so they share what has been worked out. */
  #hopsFrom({ at: from, steps, marks }: Way): (to: StandIn) => Hop | undefined {
    const key = `${from.session.id} ${marks.toString(32)}`;
    const known = this.#known.get(key) ?? new Map<StandIn, Hop | undefined>();
    if (this.#known.size < MAX_REMEMBERED) this.#known.set(key, known);
    const via = steps.map((step) => step.from.party);
    return (to) => {
      if (!known.has(to)) known.set(to, [this.#hops.between(from, to, via)].find(isOpen));
      return known.get(to);
    };
  }
}
