/** The ways in which one session's text can start or enter another's turn. */
import { matcher } from "../../policy/pattern.ts";
import type { Decision, InboundQuery } from "../../policy/policy.ts";
import { selects } from "../../policy/selector.ts";
import type { Party, Session } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { agentsOf, type GatewayConfig } from "./config.ts";
import { hostSettingsOf } from "./host-settings.ts";
import type { StandIn } from "./stand-ins.ts";

export interface Hop {
  how: "message" | "reply" | "spawn" | "report";
  decision: Decision;
  /** Set for a reply that gets this decision only as the answer to a question. */
  answer?: true;
}

type Test = (target: Session) => boolean;

/** Whom a session can aim each sort of call at. */
type Aims = Record<"message" | "reply" | "spawn", Test>;

const FAMILY: Decision = { inbound: "accept", reason: "family" };

export class Hops {
  readonly #policy: PolicyStack;
  readonly #workOutAims: (session: Session) => Aims;
  readonly #aims = new Map<StandIn, Aims>();

  constructor(config: GatewayConfig, policy: PolicyStack) {
    this.#policy = policy;
    this.#workOutAims = aimsIn(config, policy);
  }

  /** A way that no person stands in, else one that a person can open, else nothing. An answer is the last choice. */
  between(from: StandIn, to: StandIn, via: Party[] = []): Hop | undefined {
    if (from === to || to.session.gateway) return undefined;
    const message = this.#call("message", from, to, { via });
    if (isOpen(message)) return message;
    const spawn = this.#call("spawn", from, to, { via });
    const hops = [message, spawn, this.#report(from, to), this.#reply(from, to, via)];
    return hops.find(isOpen) ?? hops.find(isHeld);
  }

  #call(
    how: keyof Aims,
    from: StandIn,
    to: StandIn,
    query?: Pick<InboundQuery, "via" | "pass" | "answer">,
  ): Hop | undefined {
    if (!this.#aimsOf(from)[how](to.session)) return undefined;
    const handover = how === "spawn";
    return { how, decision: this.#policy.inbound({ from: from.party, to: to.session, handover, ...query }) };
  }

  /** A reply to a message that got through needs no reach. An answer also passes the class table while it is awaited. */
  #reply(from: StandIn, to: StandIn, earlier: Party[]): Hop | undefined {
    const question = this.#question(to, from);
    if (!question || question.inbound === "refuse") return undefined;
    const via = [...earlier, to.party];
    const plain = this.#call("reply", from, to, { via });
    const answer = isOpen(plain) ? undefined : this.#call("reply", from, to, { via, answer: true, pass: "awaited" });
    const hops = [plain, answer && ({ ...answer, answer: true } as const)];
    const reply = hops.find(isOpen) ?? hops.find(isHeld);
    return reply && question.inbound === "hold" ? { ...reply, decision: question } : reply;
  }

  /** What another gateway decides is not known here, so it is taken to accept. */
  #question(from: StandIn, to: StandIn): Decision | undefined {
    if (!to.session.gateway) return this.#call("message", from, to)?.decision;
    if (!this.#aimsOf(from).message(to.session)) return undefined;
    return { inbound: this.#policy.isolation(from.session) ? "hold" : "accept", reason: "setting" };
  }

  /** A sub-agent's report to the session that spawned it always passes. */
  #report(from: StandIn, to: StandIn): Hop | undefined {
    return isOpen(this.#call("spawn", to, from)) ? { how: "report", decision: FAMILY } : undefined;
  }

  #aimsOf(standIn: StandIn): Aims {
    if (!this.#aims.has(standIn)) this.#aims.set(standIn, this.#workOutAims(standIn.session));
    return this.#aims.get(standIn)!;
  }
}

export function isOpen(hop?: Hop): boolean {
  return hop?.decision.inbound === "accept";
}

function isHeld(hop?: Hop): boolean {
  return hop?.decision.inbound === "hold";
}

function aimsIn(config: GatewayConfig, policy: PolicyStack): (session: Session) => Aims {
  const host = hostSettingsOf(config);
  const agents = new Map(agentsOf(config).map((agent) => [agent.id, agent]));
  const publish = (config.plugins?.entries?.peers?.config?.remote?.publish ?? []).map(selects);
  const published: Test = (target) => publish.some((matches) => matches(policy.partyOf(target)));

  return (session) => {
    if (session.gateway) return { message: published, reply: published, spawn: () => false };
    const has = (tool: string): boolean =>
      !policy.toolDenial(session, tool) && (tool.startsWith("peers_") || !host.withholds?.(session, tool));
    const [plugin, native, spawns] = [has("peers_send"), has("sessions_send"), has("sessions_spawn")];
    const beyondReach = policy.outOfScope(session, "reach");
    const beyondNativeReach = policy.outOfScope(session, "native-reach");
    const beyondCaps = policy.outOfScope(session, "reply");
    const allowed =
      agents.get(session.agent)?.subagents?.allowAgents ?? config.agents?.defaults?.subagents?.allowAgents;
    const maySpawn = matcher(allowed ?? []);
    return {
      message: (target) => (plugin && !beyondReach(target)) || (native && !beyondNativeReach(target)),
      reply: (target) => plugin && !beyondCaps(target),
      spawn: ({ agent, kind, gateway }) =>
        spawns && !gateway && kind !== "main" && agent !== session.agent && maySpawn(agent),
    };
  };
}
