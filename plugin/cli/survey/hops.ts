/** The ways in which one session's text can start or enter another's turn. */
import { matcher } from "../../policy/pattern.ts";
import type { Decision, Pass } from "../../policy/policy.ts";
import { selects } from "../../policy/selector.ts";
import type { Party, Session } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { agentsOf, type GatewayConfig } from "./config.ts";
import { hostSettingsOf } from "./host-settings.ts";
import type { StandIn } from "./stand-ins.ts";

export interface Hop {
  how: "message" | "reply" | "spawn" | "report";
  decision: Decision;
}

type Test = (target: Session) => boolean;

/** Whom a session can aim each sort of call at. */
type Aims = Record<"message" | "reply" | "spawn", Test>;

const FAMILY: Decision = { inbound: "accept", reason: "family" };

export class Hops {
  readonly #policy: PolicyStack;
  readonly #aims: Map<StandIn, Aims>;

  constructor(config: GatewayConfig, policy: PolicyStack, standIns: StandIn[]) {
    this.#policy = policy;
    const aimsOf = aimsIn(config, policy);
    this.#aims = new Map(standIns.map((standIn) => [standIn, aimsOf(standIn.session)]));
  }

  /** A way that no person stands in, else one that a person can open, else nothing. */
  between(from: StandIn, to: StandIn, via: Party[] = []): Hop | undefined {
    if (from === to || to.session.gateway) return undefined;
    const message = this.#call("message", from, to, via);
    if (isOpen(message)) return message;
    const others = [this.#call("spawn", from, to, via), this.#reply(from, to, via), this.#report(from, to)];
    return others.find(isOpen) ?? [message, ...others].find((hop) => hop?.decision.inbound === "hold");
  }

  #call(how: keyof Aims, from: StandIn, to: StandIn, via: Party[], pass?: Pass): Hop | undefined {
    if (!this.#aims.get(from)?.[how](to.session)) return undefined;
    const handover = how === "spawn";
    return { how, decision: this.#policy.inbound({ from: from.party, to: to.session, via, pass, handover }) };
  }

  /** An answer to a question that got through needs no reach, and passes the class table while it is awaited. */
  #reply(from: StandIn, to: StandIn, via: Party[]): Hop | undefined {
    const asked = from.session.gateway
      ? this.#aims.get(to)?.message(from.session) && !this.#policy.isolation(to.session)
      : isOpen(this.#call("message", to, from, []));
    return asked ? this.#call("reply", from, to, [...via, to.party], "awaited") : undefined;
  }

  /** A sub-agent's report to the session that spawned it always passes. */
  #report(from: StandIn, to: StandIn): Hop | undefined {
    return isOpen(this.#call("spawn", to, from, [])) ? { how: "report", decision: FAMILY } : undefined;
  }
}

export function isOpen(hop?: Hop): boolean {
  return hop?.decision.inbound === "accept";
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
