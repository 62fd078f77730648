import type { RuleDocument, SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { termsOf } from "./confinement.ts";
import { milliseconds } from "./duration.ts";
import { listOf } from "./pattern.ts";
import type { Result } from "./policy.ts";
import { cluesOf, SelectorIndex } from "./selector-index.ts";
import { compileSelector, markTest, type Facts } from "./selector.ts";
import { PLAIN_TASK, type TaskFacts, type Terms } from "./session.ts";

export const STRICTNESS: Record<Result, number> = { accept: 0, confine: 1, hold: 2, refuse: 3 };

/** A message as rules see it. */
export interface RuleInput {
  from: Facts;
  to: Facts;
  /** The sender, and the senders of the messages that led to this one. */
  via: (Facts & { hearsay?: boolean })[];
  /** Whether the sender's class is only a claim. */
  doubted?: boolean;
  answer: boolean;
  task?: TaskFacts;
  sameProject(): boolean;
}

export interface Rule {
  document: RuleDocument;
  /** How long its hold lasts. */
  expires: number;
  /** Of two rules that match, the one with the lower rank decides. */
  rank: number;
  observes: boolean;
  /** For a rule that confines. */
  terms?: Terms;
  matches(route: RuleInput): boolean;
}

/** A rule with more pairs of sender and receiver than this is filed by sender alone, so memory stays linear. */
const MAX_PAIRS = 64;

/** The observing rules that count as enforced: one, or all of them. */
export type Tried = Rule | "all";

/** A layer's rules, filed by sender and then by receiver, so that a decision tries only a few. */
export class RuleSet {
  readonly #bySender = new SelectorIndex(byReceiver);
  readonly #byVia = new SelectorIndex(byReceiver);
  /** The last lookup, cached because a decision to confine looks up its route twice. */
  #last?: { route: RuleInput; buckets: Rule[][] };
  readonly size: number;
  readonly someObserve: boolean;

  constructor(documents: RuleDocument[]) {
    this.size = documents.length;
    this.someObserve = documents.some(observes);
    const ranked = documents.map((document) => ({ document, expires: expiryOf(document) })).sort(strictestFirst);
    ranked.forEach(({ document, expires }, rank) => {
      const terms = document.inbound === "confine" ? termsOf(document) : undefined;
      this.#file({ document, expires, rank, observes: observes(document), terms, matches: compileRule(document) });
    });
  }

  strictest(route: RuleInput, tried?: Tried): Rule | undefined {
    let best: Rule | undefined;
    for (const bucket of this.#candidates(route)) {
      for (const rule of bucket) {
        if (best && rule.rank >= best.rank) break;
        if (counts(rule, tried) && rule.matches(route)) best = rule;
      }
    }
    return best;
  }

  /** A rule that is stricter than `inbound`, may match the route, and passes the test. */
  findStricter(inbound: Result, route: RuleInput, passes: (rule: Rule) => boolean): Rule | undefined {
    for (const bucket of this.#candidates(route)) {
      for (const rule of bucket) {
        if (STRICTNESS[rule.document.inbound] <= STRICTNESS[inbound]) break;
        if (counts(rule) && passes(rule)) return rule;
      }
    }
    return undefined;
  }

  /** The rules that match and only observe, strictest first. */
  observing(route: RuleInput): Rule[] {
    return this.someObserve ? this.matching(route, "all").filter((rule) => rule.observes) : [];
  }

  /** Every enforced rule that matches, strictest first. */
  matching(route: RuleInput, tried?: Tried): Rule[] {
    return [...new Set(this.#candidates(route).flat())]
      .filter((rule) => counts(rule, tried) && rule.matches(route))
      .sort((a, b) => a.rank - b.rank);
  }

  /** The terms of every matching rule that confines. */
  termsFor(route: RuleInput, tried?: Tried): Terms[] {
    const found: Terms[] = [];
    for (const bucket of this.#candidates(route)) {
      for (const rule of bucket) if (rule.terms && counts(rule, tried) && rule.matches(route)) found.push(rule.terms);
    }
    return found;
  }

  #file(rule: Rule): void {
    const from = cluesOf(rule.document.from);
    const [index, senders] =
      from.length > 0 || !rule.document.via ? [this.#bySender, from] : [this.#byVia, cluesOf(rule.document.via)];
    const to = cluesOf(rule.document.to);
    const receivers = senders.length > 1 && senders.length * to.length > MAX_PAIRS ? [] : to;
    for (const inner of index.bucketsFor(senders)) for (const bucket of inner.bucketsFor(receivers)) bucket.push(rule);
  }

  #candidates(route: RuleInput): Rule[][] {
    if (this.#last?.route === route) return this.#last.buckets;
    const indexes: SelectorIndex<Rule[]>[] = [];
    this.#bySender.collect(route.from, indexes);
    for (const sender of route.via) this.#byVia.collect(sender, indexes);
    const buckets: Rule[][] = [];
    for (const index of indexes) index.collect(route.to, buckets);
    this.#last = { route, buckets };
    return buckets;
  }
}

/** Whether a stricter `crossSessionInbound` comes before this rule. */
export function yields(rule: RuleDocument): boolean {
  return rule.inbound === "confine" || (rule.inbound === "accept" && rule.yields === true);
}

export function observes(rule: RuleDocument): boolean {
  return rule.enforcement === "observe";
}

function counts(rule: Rule, tried?: Tried): boolean {
  return !rule.observes || tried === rule || tried === "all";
}

function byReceiver(): SelectorIndex<Rule[]> {
  return new SelectorIndex<Rule[]>(() => []);
}

function expiryOf({ inbound, expires }: RuleDocument): number {
  return inbound === "hold" && expires ? milliseconds(expires) : Infinity;
}

/** The longer hold is the stricter, and ids settle what is left, so that the order in a file never matters. */
function strictestFirst(a: Pick<Rule, "document" | "expires">, b: Pick<Rule, "document" | "expires">): number {
  if (a.document.inbound !== b.document.inbound) return STRICTNESS[b.document.inbound] - STRICTNESS[a.document.inbound];
  if (a.expires !== b.expires) return a.expires > b.expires ? -1 : 1;
  // The rule that is named is one of those that decide where the message goes.
  const [aOwn, bOwn] = [a, b].map(({ document }) => document.context === "own");
  if (aOwn !== bOwn) return aOwn ? 1 : -1;
  if (yields(a.document) !== yields(b.document)) return yields(a.document) ? 1 : -1;
  return a.document.id < b.document.id ? -1 : 1;
}

function compileRule(rule: RuleDocument): Rule["matches"] {
  const accepts = rule.inbound === "accept";
  const from = rule.from && compileSelector(rule.from, { accepts });
  const to = rule.to && compileSelector(rule.to, { accepts });
  const via = rule.via && compileSelector(rule.via, { accepts });
  const task = rule.task && compileTask(rule.task, accepts);
  const gains = rule.gains && listOf(rule.gains);
  const { answer, sameProject } = rule;
  const trustsClass = accepts && (rule.from?.class ?? rule.via?.class) !== undefined;
  return (route) =>
    (answer === undefined || answer === route.answer) &&
    (!task || task(route.task ?? PLAIN_TASK)) &&
    (!from || from(route.from)) &&
    (!to || to(route.to)) &&
    (!gains || gains.some((power) => !route.from.powers?.includes(power) && route.to.powers?.includes(power))) &&
    (!via || route.via.some((hop) => via(hop) && !(hop.hearsay && accepts))) &&
    (sameProject === undefined || sameProject === route.sameProject()) &&
    !(trustsClass && route.doubted);
}

function compileTask({ by, mark }: NonNullable<RuleDocument["task"]>, accepts: boolean): (task: TaskFacts) => boolean {
  const [origins, isMark] = [by && listOf(by), mark && markTest(mark, accepts)];
  return (task) =>
    task.unknown ? !accepts : (!origins || origins.includes(task.by)) && (!isMark || task.marks.some(isMark));
}

/** A rule's selectors of sessions, with those that they leave out. */
export function selectorsOf({ from, to, via }: RuleDocument): SelectorDocument[] {
  return [from, to, via].flatMap((selector) => (selector ? [selector, ...listOf(selector.not)] : []));
}

export function marksSelectedBy(rule: RuleDocument): string[] {
  return [...selectorsOf(rule), rule.task ?? {}].flatMap(({ mark }) => listOf(mark));
}
