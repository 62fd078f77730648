/** Finds a shortest route from a stand-in to one that is bypassing, with no person between. */
import { LRUCache } from "lru-cache";
import type { RuleDocument } from "../../../schemas/policy.generated.d.ts";
import { selects } from "../../policy/selector.ts";
import { isOpen, type Hop, type Hops } from "./hops.ts";
import type { Pairs } from "./pairs.ts";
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
  readonly #pairs: Pairs;
  readonly #marks: Map<StandIn, bigint>;
  /** The bits of the `via` rules that accept. */
  readonly #opening: bigint;
  readonly #known = new LRUCache<string, Map<StandIn, Hop | undefined>>({ max: MAX_REMEMBERED });
  /** The ways from which an earlier search found no route. */
  readonly #deadEnds = new Set<string>();

  constructor(hops: Hops, pairs: Pairs, rules: RuleDocument[]) {
    const viaRules = rules.flatMap(({ via, inbound }) => (via ? [{ matches: selects(via), inbound }] : []));
    const bits = (test: (rule: (typeof viaRules)[number]) => boolean): bigint =>
      viaRules.reduce((marks, rule) => (marks << 1n) | (test(rule) ? 1n : 0n), 0n);
    this.#hops = hops;
    this.#pairs = pairs;
    const standIns = [...pairs.families.values()].flat();
    this.#marks = new Map(standIns.map((standIn) => [standIn, bits(({ matches }) => matches(standIn.party))]));
    this.#opening = bits(({ inbound }) => inbound === "accept");
  }

  /** From any of these, which are the stand-ins of one agent. */
  shortestFrom(starts: StandIn[]): Step[] | undefined {
    let ways = starts.map((at): Way => ({ at, steps: [], marks: this.#marks.get(at)! }));
    const reached = new Map(ways.map(({ at, marks }) => [at, [marks]]));
    const tried: Way[] = [];
    const isGoal = (to: StandIn): boolean => to.receives === "bypassing" && to.name !== starts[0]?.name;
    const isNew = (to: StandIn, marks: bigint): boolean =>
      !reached.get(to)?.some((other) => this.#isAsOpen(other, marks));

    while (ways.length > 0) {
      ways = ways.filter((way) => !this.#deadEnds.has(keyOf(way)));
      const [route] = this.#onwardFrom(ways, isGoal);
      if (route) return route.steps;
      const next: Way[] = [];
      for (const way of this.#onwardFrom(ways, isNew)) {
        const before = reached.get(way.at) ?? [];
        if (before.length === MAX_WAYS)
          throw new Error(`via rules tell more than ${MAX_WAYS} ways to ${way.at.name} apart; join some of them`);
        reached.set(way.at, [...before, way.marks]);
        next.push(way);
      }
      for (const way of ways) tried.push(way);
      ways = next;
    }
    // A start that is bypassing is no goal for itself, but it is one for others.
    if (starts.every(({ receives }) => receives !== "bypassing"))
      for (const way of tried) this.#deadEnds.add(keyOf(way));
    return undefined;
  }

  /** These ways, one open hop further. A target that is not wanted with some marks must never be wanted with them again. */
  *#onwardFrom(ways: Way[], isWanted: (to: StandIn, marks: bigint) => boolean): Generator<Way> {
    const keys = new Set(ways.map(keyOf));
    const remaining = new Map<bigint, Map<StandIn[], StandIn[]>>();
    for (const way of ways) {
      const lists = remaining.get(way.marks) ?? new Map<StandIn[], StandIn[]>();
      remaining.set(way.marks, lists);
      const marksAt = (to: StandIn): bigint => way.marks | this.#marks.get(to)!;
      for (const list of this.#targetsOf(way, keys)) {
        const wanted = (lists.get(list) ?? list).filter((to) => isWanted(to, marksAt(to)));
        lists.set(list, wanted);
        for (const to of wanted) {
          const hop = this.#hop(way, to);
          if (hop) yield { at: to, steps: [...way.steps, { ...hop, from: way.at, to }], marks: marksAt(to) };
        }
      }
    }
  }

  /** Lists of all the stand-ins that may be open to this way, except those that another of these ways covers. */
  #targetsOf(way: Way, others: Set<string>): StandIn[][] {
    const partners = this.#pairs.partnersOf(way.at);
    if (way.at.general) {
      const general = { ...way, at: way.at.general };
      return others.has(keyOf(general)) ? partners : [...partners, ...this.#targetsOf(general, others)];
    }
    const open = [...this.#pairs.families].filter(([general]) => general === way.at || this.#hop(way, general));
    return [...open.map(([, family]) => family), ...partners];
  }

  /** Whether text with these marks gets wherever text with the others does. */
  #isAsOpen(marks: bigint, others: bigint): boolean {
    return (marks & ~others & ~this.#opening) === 0n && (others & ~marks & this.#opening) === 0n;
  }

  /** The hop, if it is open. Ways to one stand-in with the same marks fare alike, so they share what has been worked out. */
  #hop(way: Way, to: StandIn): Hop | undefined {
    const key = keyOf(way);
    let known = this.#known.get(key);
    if (!known) this.#known.set(key, (known = new Map()));
    if (!known.has(to)) {
      const via = way.steps.map((step) => step.from.party);
      known.set(to, [this.#hops.between(way.at, to, via)].find(isOpen));
    }
    return known.get(to);
  }
}

function keyOf({ at, marks }: Way): string {
  return `${at.session.id} ${marks.toString(32)}`;
}
