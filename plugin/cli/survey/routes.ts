/** Finds the shortest routes by which text gets from one agent to others, with no person between. */
import { LRUCache } from "lru-cache";
import type { RuleDocument } from "../../../schemas/policy.generated.d.ts";
import { yields } from "../../policy/rules.ts";
import { selects } from "../../policy/selector.ts";
import { senderOf, type Hop, type Hops, type Text } from "./hops.ts";
import { union, type SurveyMarks } from "./marks.ts";
import type { Pairs } from "./pairs.ts";
import { canOpen } from "./selectors.ts";
import type { StandIn } from "./stand-ins.ts";

/** With many marks or `via` rules, the ways to reach one agent can be too many to try. */
const MAX_WAYS = 200;
const MAX_REMEMBERED = 5000;

export interface Step extends Hop {
  from: StandIn;
  to: StandIn;
  /** It is open only in a later turn than the one that brought the text, when `via` has forgotten the earlier senders. */
  later?: true;
}

export type Goal = (standIn: StandIn) => boolean;

/**
 * A text that has reached the stand-in `at`. `bits` has one bit for each fact about the text that a rule can select.
 */
interface Way {
  at: StandIn;
  text: Text;
  bits: bigint;
  steps: Step[];
}

interface Fact {
  isTrue(text: Text): boolean;
  /** Whether this fact can help a text get further, and whether it can get a text stopped. */
  opens: boolean;
  closes: boolean;
}

export class RouteFinder {
  readonly #hops: Hops;
  readonly #pairs: Pairs;
  readonly #facts: Fact[];
  readonly #opening: bigint;
  readonly #closing: bigint;
  /** For each stand-in, the bits of each set of marks that it can have. */
  readonly #markBits: Map<StandIn, bigint[]>;
  readonly #known = new LRUCache<string, Map<StandIn, Hop | undefined>>({ max: MAX_REMEMBERED });
  /** By goal, the ways from which an earlier search found no route. */
  readonly #deadEnds = new Map<Goal, Set<string>>();

  constructor(hops: Hops, pairs: Pairs, rules: RuleDocument[], marks: SurveyMarks) {
    this.#hops = hops;
    this.#pairs = pairs;
    this.#facts = factsOf(rules, marks);
    this.#opening = this.#bitsWhere(({ opens }) => opens);
    this.#closing = this.#bitsWhere(({ closes }) => closes);
    const standIns = [...pairs.families.values()].flat();
    this.#markBits = new Map(
      standIns.map((one) => [one, one.markSets.map((set) => this.#bitsOf({ via: [], marks: set }))]),
    );
  }

  /** One shortest route to each other agent that is a goal, the shortest first. `starts` are stand-ins of one agent. */
  *routesFrom(starts: StandIn[], isGoal: Goal, marks: string[] = []): Generator<Step[]> {
    const deadEnds = this.#deadEnds.get(isGoal) ?? new Set();
    this.#deadEnds.set(isGoal, deadEnds);
    let ways = starts.flatMap((at) => this.#waysAt(at, [{ via: [], marks }], []));
    const reached = new Map(
      [...Map.groupBy(ways, ({ at }) => at)].map(([at, all]) => [at, all.map(({ bits }) => bits)]),
    );
    const isNew = (at: StandIn, bits: bigint): boolean =>
      !reached.get(at)?.some((other) => this.#isAsOpen(other, bits));
    const isHome = (at: StandIn): boolean => at.name === starts[0]!.name && isGoal(at);
    const found = new Set<string>();
    const tried: Way[] = [];

    while (ways.length > 0) {
      ways = ways.filter((way) => !deadEnds.has(keyOf(way)));
      for (const [way, step] of this.#onwardFrom(ways, (to) => isGoal(to) && !found.has(to.name))) {
        if (found.has(step.to.name) || (isHome(step.to) && isHome(way.at))) continue;
        found.add(step.to.name);
        // A route back to the starting agent does not count, though that agent is a goal for other senders.
        if (!isHome(step.to)) yield this.#withTurns([...way.steps, step]);
      }
      const next: Way[] = [];
      const mayBeNew = (to: StandIn, passed: bigint[]): boolean =>
        this.#markBits.get(to)!.some((own) => passed.some((bits) => isNew(to, bits | own)));
      for (const [way, step] of this.#onwardFrom(ways, mayBeNew)) {
        for (const onward of this.#waysAt(step.to, textsAfter(way, step), [...way.steps, step])) {
          if (!isNew(onward.at, onward.bits)) continue;
          const before = reached.get(onward.at) ?? [];
          if (before.length === MAX_WAYS)
            throw new Error(
              `the rules distinguish more than ${MAX_WAYS} ways to reach ${onward.at.name}; merge some rules`,
            );
          reached.set(onward.at, [...before, onward.bits]);
          next.push(onward);
        }
      }
      for (const way of ways) tried.push(way);
      ways = next;
    }
    if (found.size === 0) for (const way of tried) if (!isHome(way.at)) deadEnds.add(keyOf(way));
  }

  #waysAt(at: StandIn, texts: Text[], steps: Step[]): Way[] {
    return texts
      .flatMap((text) => at.markSets.map((own) => ({ ...text, marks: union(text.marks, own) })))
      .map((text) => ({ at, text, bits: this.#bitsOf(text), steps }));
  }

  /** Yields the open hops from these ways. Once `isWanted` rejects a target for some bits, it must always do so. */
  *#onwardFrom(ways: Way[], isWanted: (to: StandIn, passed: bigint[]) => boolean): Generator<[Way, Step]> {
    const keys = new Set(ways.map(keyOf));
    const remaining = new Map<string, Map<StandIn[], StandIn[]>>();
    for (const way of ways) {
      const passed = textsAfter(way).map((text) => this.#bitsOf(text));
      const lists = remaining.get(passed.join()) ?? new Map<StandIn[], StandIn[]>();
      remaining.set(passed.join(), lists);
      const hopTo = this.#hopsFrom(way);
      for (const list of this.#targetsOf(way, keys)) {
        const wanted = (lists.get(list) ?? list).filter((to) => isWanted(to, passed));
        lists.set(list, wanted);
        for (const to of wanted) {
          const hop = hopTo(to);
          if (hop) yield [way, { ...hop, from: way.at, to }];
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
    const hopTo = this.#hopsFrom(way);
    const open = [...this.#pairs.families].filter(([general]) => general === way.at || hopTo(general));
    return [...open.map(([, family]) => family), ...partners];
  }

  /** Whether text with these bits gets wherever text with the others does. */
  #isAsOpen(bits: bigint, others: bigint): boolean {
    return (bits & ~others & this.#closing) === 0n && (others & ~bits & this.#opening) === 0n;
  }

  /**
   * Returns a function that finds the open hop to a stand-in. Ways that reach one stand-in with the same bits get the
   * same results, so they share a cache.
   */
  #hopsFrom(way: Way): (to: StandIn) => Hop | undefined {
    const known = this.#known.get(keyOf(way)) ?? new Map<StandIn, Hop | undefined>();
    this.#known.set(keyOf(way), known);
    return (to) => {
      if (!known.has(to)) known.set(to, this.#hops.open(way.at, to, way.text));
      return known.get(to);
    };
  }

  /** Notes the steps that could not be taken in the turn that brought the text. */
  #withTurns(steps: Step[]): Step[] {
    let via: Text["via"] = [];
    return steps.map((step) => {
      const { from, to, sent } = step;
      const later = via.length > 0 && !this.#hops.open(from, to, { ...sent, via });
      via = [...(later ? [] : via), senderOf(from, sent)];
      return later ? { ...step, later } : step;
    });
  }

  #bitsOf(text: Text): bigint {
    return this.#bitsWhere((fact) => fact.isTrue(text));
  }

  #bitsWhere(test: (fact: Fact) => boolean): bigint {
    return this.#facts.reduce((bits, fact) => (bits << 1n) | (test(fact) ? 1n : 0n), 0n);
  }
}

function factsOf(rules: RuleDocument[], { selected, opening }: SurveyMarks): Fact[] {
  const cameVia = rules.flatMap((rule): Fact[] => {
    if (!rule.via) return [];
    const matches = selects(rule.via);
    const closes = rule.inbound !== "accept" || yields(rule);
    return [{ isTrue: ({ via }) => via.some(matches), opens: canOpen(rule), closes }];
  });
  return [
    ...cameVia,
    ...selected.map((name): Fact => {
      return { isTrue: ({ marks }) => marks.includes(name), opens: opening.includes(name), closes: true };
    }),
    { isTrue: ({ confined }) => confined !== undefined, opens: false, closes: true },
    { isTrue: ({ confined }) => confined?.exposed === true, opens: false, closes: true },
  ];
}

/** The text as its receiver can pass it on: in a later turn, which keeps only the marks, or in the same turn. */
function textsAfter({ at, text }: Way, step?: Step): Text[] {
  const terms = step?.decision.terms?.own ? undefined : step?.decision.terms;
  const later: Text = {
    via: [],
    marks: step ? union(step.sent.marks, step.toMarks) : text.marks,
    confined: terms ? { terms, exposed: terms.copy } : text.confined,
  };
  return [later, { ...later, via: [...text.via, senderOf(at, text)] }];
}

function keyOf({ at, bits }: Way): string {
  return `${at.session.id} ${bits.toString(32)}`;
}
