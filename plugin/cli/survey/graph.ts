/** A config's agents under one policy: whom each can reach in one hop, and by which routes it gets to commands. */
import type { PolicyDocument } from "../../../schemas/policy.generated.d.ts";
import type { GatewayConfig } from "../../policy/config/config.ts";
import type { Decision } from "../../policy/policy.ts";
import type { Edit } from "../../policy/remedy/edit.ts";
import { UNTRUSTED, type PermissionClass, type Power } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { Hops, type Hop, type Search } from "./hops.ts";
import { SurveyMarks } from "./marks.ts";
import { Pairs } from "./pairs.ts";
import { RouteFinder, type Goal, type Step } from "./routes.ts";
import { standInsOf, type StandIn } from "./stand-ins.ts";

export interface Sender {
  name: string;
  class: PermissionClass;
  why: string;
  /** The powers that its sessions may have. */
  powers: Power[];
  /** Whom this agent's text reaches directly, in a side session, and only after a person approves. */
  delivered: string[];
  confined: string[];
  held: string[];
  /** Those of `delivered` that its text reaches only as the answer to their question. */
  answersOnly: string[];
}

export interface RouteHop extends Pick<Step, "how" | "answer" | "later"> {
  from: string;
  to: string;
  grounds: string;
  /** It goes to a side session whose terms allow commands. */
  confined?: true;
  /** Set if the managed layer lets it through, so that no other layer can close it. */
  managed?: true;
  /** Those of the text's marks that a rule selects. */
  marks?: string[];
  /** Set on the first hop of a stranger's text. It says how that text gets into the sender. */
  untrustedBy?: string;
}

export type AgentPath = RouteHop[];

const isBypassing: Goal = ({ receives }) => receives === "bypassing";
const runsCommands: Goal = (standIn) => isBypassing(standIn) || standIn.powers.includes("commands");

export class Graph {
  readonly marks: SurveyMarks;
  readonly #byName: Map<string, StandIn[]>;
  readonly #policy: PolicyStack;
  readonly #hops: Hops;
  readonly #pairs: Pairs;
  readonly #finders: Record<"any" | "unasked", RouteFinder>;

  /** `documents` are the policy's gateway-wide layers. */
  constructor(config: GatewayConfig, policy: PolicyStack, documents: PolicyDocument[]) {
    const rules = documents.flatMap((document) => document.rules ?? []);
    this.marks = new SurveyMarks(config, policy, documents);
    const standIns = standInsOf(config, policy, rules, this.marks);
    this.#byName = Map.groupBy(standIns, ({ name }) => name);
    this.#policy = policy;
    this.#hops = new Hops(config, policy);
    this.#pairs = new Pairs(standIns, rules);
    const finderOver = (hops: Hops): RouteFinder => new RouteFinder(hops, this.#pairs, rules, this.marks);
    this.#finders = { any: finderOver(this.#hops), unasked: finderOver(new Hops(config, policy, { unasked: true })) };
  }

  get names(): string[] {
    return [...this.#byName.keys()];
  }

  /**
   * Routes by which an agent gains power: to a bypassing agent if it is not one itself, and to an agent with commands
   * if it has none.
   */
  *routesFrom(name: string, { unasked }: Search = {}): Generator<AgentPath> {
    const group = this.#byName.get(name)!;
    if (group.every(({ party }) => party.class === "bypassing" && !party.doubted)) return;
    const hasCommands = group.every(({ session, powers }) => !session.gateway && powers.includes("commands"));
    for (const steps of this.#finders[unasked ? "unasked" : "any"].routesFrom(
      group,
      hasCommands ? isBypassing : runsCommands,
    ))
      yield steps.map(hopOf);
  }

  /** Routes by which a stranger's text that the agent has read gets to another agent's commands. */
  *untrustedRoutesFrom(name: string, { unasked }: Search = {}): Generator<AgentPath> {
    const starts = this.#byName.get(name)!.filter(({ untrustedBy }) => untrustedBy);
    const marks = this.marks.selected.filter((mark) => mark === UNTRUSTED);
    for (const [first, ...rest] of this.#finders[unasked ? "unasked" : "any"].routesFrom(starts, runsCommands, marks))
      yield [{ ...hopOf(first!), untrustedBy: first!.from.untrustedBy }, ...rest.map(hopOf)];
  }

  /** The edits that hold a route's last hop. A report always passes, so for that they hold the spawn. */
  closing(route: AgentPath): Edit[] {
    const { from, to, how, answer, managed } = route.at(-1)!;
    const [sender, receiver] = (how === "report" ? [to, from] : [from, to]).map((name) => {
      const { agent, gateway } = this.#byName.get(name)![0]!.session;
      return gateway ? { gateway } : { agent };
    });
    const mark = route[0]!.untrustedBy && how !== "report" ? UNTRUSTED : undefined;
    const id = `hold-${sender!.gateway ?? sender!.agent}-to-${receiver!.agent}${answer ? "-answers" : ""}`;
    const rule = { id, from: { ...sender, mark }, to: receiver, answer, inbound: "hold" } as const;
    return this.#policy.addingRule(managed ? "managed" : "gateway", rule);
  }

  sender(name: string): Sender {
    const group = this.#byName.get(name)!;
    const found = new Map<string, Set<string>>();
    const reachedBy = (way: string): Set<string> => found.get(way) ?? found.set(way, new Set()).get(way)!;
    const open = reachedBy("accept");
    for (const from of group) {
      for (const targets of [from.general ? [] : this.#pairs.families.keys(), ...this.#pairs.partnersOf(from)]) {
        for (const to of targets) {
          for (const marks of from.markSets) {
            if (to.name === name || open.has(to.name)) break;
            for (const hop of this.#hops.between(from, to, { via: [], marks })) {
              if (reachedBy(wayOf(hop)).add(to.name) === open) break;
            }
          }
        }
      }
    }
    const delivered = open.union(reachedBy("answer"));
    const inOrder = (some: Set<string>): string[] => this.names.filter((other) => some.has(other));
    return {
      name,
      class: group[0]!.party.class,
      why: group[0]!.why,
      powers: [...new Set(group.flatMap(({ powers, party }) => (party.gateway ? [] : powers)))],
      delivered: inOrder(delivered),
      confined: inOrder(reachedBy("confine").difference(open)),
      held: inOrder(reachedBy("hold").difference(delivered).difference(reachedBy("confine"))),
      answersOnly: inOrder(delivered.difference(open)),
    };
  }
}

function wayOf({ decision: { inbound }, answer }: Hop): string {
  return answer && inbound === "accept" ? "answer" : inbound;
}

function hopOf({ from, to, how, answer, later, decision, sent: { marks } }: Step): RouteHop {
  return {
    from: from.name,
    to: to.name,
    how,
    answer,
    grounds: groundsOf(decision),
    ...(later && { later }),
    ...(decision.layer === "managed" && { managed: true }),
    ...(decision.terms && { confined: true }),
    ...(marks.length > 0 && { marks }),
  };
}

function groundsOf({ reason, layer, rule }: Decision): string {
  if (reason === "rule") return `the rule ${rule} in the ${layer} layer`;
  if (reason === "setting") return `crossSessionInbound in the ${layer} layer`;
  if (reason === "awaited") return "an awaited reply passes the class table";
  return reason === "family" ? "a sub-agent's report passes as an answer would" : "the class table";
}
