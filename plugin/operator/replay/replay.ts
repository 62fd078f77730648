/** Judges logged decisions again under a draft of one layer. It reads nothing but the entries that it is given. */
import { LRUCache } from "lru-cache";
import type { PolicyDocument } from "../../../schemas/policy.generated.d.ts";
import { decide } from "../../mail/decision/decide.ts";
import type { DecisionInput } from "../../mail/decision/input.ts";
import type { AuditRow } from "../../mail/ledger/ledger.ts";
import { REASONS, type Reason, type Verdict } from "../../mail/message.ts";
import { compileLayer, type Layer } from "../../policy/layer.ts";
import type { Excerpts, LayerName, Result } from "../../policy/policy.ts";
import { STRICTNESS } from "../../policy/rules.ts";
import { keyOf, type Ends } from "../lookup.ts";
import { groupOf, type Change } from "./change.ts";
import { Scenario } from "./scenario.ts";

const MAX_LISTED = 1000;
const MAX_SCENARIOS = 5000;

/** If a message's first reason is one of these, policy judged it and no earlier check stopped it. */
const BY_POLICY = new Set<Reason | undefined>([...REASONS.held, ...REASONS.queued, "unreachable"]);
/** These events repeat an earlier decision, and log every result except an accept as a refusal. */
const REPEATS = ["show-again", "announce-step"];
/** Keys whose checks come before or after the decision, and leave no inputs in the log. */
const UNJUDGED_KEYS = ["tools", "subagents", "threads", "limits", "allow", "context"];

export type Skip = "no-input" | "untracked-mark" | "changed-facts";

/** What replay reads of a log entry. */
export type Logged = Omit<AuditRow, "from" | "to">;

/** The changes that share a sender, a receiver, a rule and both results. `id` and `at` are those of the latest. */
export interface ChangeGroup extends Change {
  count: number;
}

export interface Replayed {
  total: number;
  skipped: number;
  skippedBy: Partial<Record<Skip, number>>;
  totalChanged: number;
  totalOpened: number;
  /** In both lists, what would newly get through comes first. */
  changed: Change[];
  groups: ChangeGroup[];
  totalGroups: number;
  /** On a gateway: how many calls that a person was asked about would run unasked, and how many of those they denied. */
  calls?: { unasked: number; denied: number };
  /** The draft's keys that replay leaves aside. */
  unjudged: string[];
}

export class Replay {
  readonly #draft: Layer;
  readonly #scenarios = new LRUCache<string, Scenario>({ max: MAX_SCENARIOS });
  readonly #seen = new Set<string>();
  readonly #groups = new Map<string, ChangeGroup>();
  readonly #opened: Change[] = [];
  readonly #closed: Change[] = [];
  readonly #skippedBy: Replayed["skippedBy"] = {};
  #total = 0;

  /** `document` is a whole layer, checked and merged. */
  constructor(layer: LayerName, document: PolicyDocument) {
    this.#draft = compileLayer(layer, document);
  }

  /** Takes the entries oldest first. A message counts once, by its first decision. */
  add<Entry extends Logged>(entry: Entry, endsOf: (entry: Entry) => Ends): void {
    const { id, at, event, status, input } = entry;
    if (event === "flood") return BY_POLICY.has(entry.reason) ? this.#skip("no-input", entry.count) : undefined;
    if (!status || REPEATS.includes(event) || (id !== undefined && this.#seen.has(id))) return;
    if (id !== undefined) this.#seen.add(id);
    const wasJudged = event === "message" && status !== "delivered" && BY_POLICY.has(entry.reason);
    if (input ? input.kind === "no-receiver" : !wasJudged || entry.by) return;

    const verdict = input?.layers ? this.#judge(input, input.layers) : "no-input";
    if (typeof verdict === "string") return this.#skip(verdict);
    this.#total++;
    const [was, now] = [resultOf(entry), resultOf(verdict)];
    if (was === now) return;
    const { reason, layer, rule } = verdict;
    // A send that was out of reach is logged under the name that the sender typed.
    const ends = { ...endsOf(entry), ...(input?.reach && { to: keyOf(input.reach.to) }) };
    this.#note({ id, at, ...ends, was, now, reason, layer, rule, opens: STRICTNESS[now] < STRICTNESS[was] });
  }

  result(): Replayed {
    const groups = [...this.#groups.values()].sort((a, b) => Number(b.opens) - Number(a.opens) || b.count - a.count);
    const sum = (counts: number[]): number => counts.reduce((a, b) => a + b, 0);
    const { document } = this.#draft;
    const keys = [document, ...Object.values(document.agents ?? {}), ...(document.rules ?? [])].flatMap((values) =>
      Object.keys(values),
    );
    return {
      total: this.#total,
      skipped: sum(Object.values(this.#skippedBy)),
      skippedBy: this.#skippedBy,
      totalChanged: sum(groups.map(({ count }) => count)),
      totalOpened: sum(groups.map(({ count, opens }) => (opens ? count : 0))),
      changed: [...this.#opened, ...this.#closed].slice(0, MAX_LISTED),
      groups: groups.slice(0, MAX_LISTED),
      totalGroups: groups.length,
      unjudged: UNJUDGED_KEYS.filter((key) => keys.includes(key)),
    };
  }

  /**
   * If the log does not settle a fact, the decision counts only when every value of that fact gives the same result.
   */
  #judge(input: DecisionInput, layers: Excerpts): Verdict | Skip {
    const scenario = this.#scenarioOf(layers);
    const { reach } = input;
    const unreachable: Verdict = { status: "refused", reason: "unreachable", layer: this.#draft.name };
    if (reach && !this.#scenarioOf(reach.layers).reaches(reach)) return unreachable;
    if (input.kind === "departure" && scenario.changesDepartureMarks) return "untracked-mark";
    if (input.kind !== "arrival") return decide(scenario.policy, input);
    if (!reach && scenario.putsOutOfReach(input)) return unreachable;
    const verdicts: Verdict[] = [];
    for (const classed of scenario.withClasses(input) ?? []) {
      const verdict = agreed(scenario.withMarks(classed)?.map((marked) => decide(scenario.policy, marked)));
      if (!verdict) return "untracked-mark";
      verdicts.push(verdict);
    }
    return agreed(verdicts) ?? "changed-facts";
  }

  #skip(why: Skip, count = 1): void {
    this.#total += count;
    this.#skippedBy[why] = (this.#skippedBy[why] ?? 0) + count;
  }

  #scenarioOf(layers: Excerpts): Scenario {
    const key = JSON.stringify(layers);
    let scenario = this.#scenarios.get(key);
    if (!scenario) this.#scenarios.set(key, (scenario = new Scenario(layers, this.#draft)));
    return scenario;
  }

  #note(change: Change): void {
    const listed = change.opens ? this.#opened : this.#closed;
    if (listed.length < MAX_LISTED) listed.push(change);
    const key = groupOf(change);
    this.#groups.set(key, { ...change, count: (this.#groups.get(key)?.count ?? 0) + 1 });
  }
}

function agreed(verdicts: Verdict[] = []): Verdict | undefined {
  const [first] = verdicts;
  return verdicts.every((other) => resultOf(other) === resultOf(first!) && other.rule === first!.rule)
    ? first
    : undefined;
}

function resultOf({ status, confined, inPlace }: Partial<Verdict>): Result {
  if (status === "held") return "hold";
  return status === "refused" ? "refuse" : (confined ?? inPlace) ? "confine" : "accept";
}
