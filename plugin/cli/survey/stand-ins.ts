/** A config names agents, and policy judges sessions. So each agent gets one stand-in for each sort of session that policy tells apart. */
import type { RuleDocument, SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { fold, listOf } from "../../policy/pattern.ts";
import { compileSelector, factsOf } from "../../policy/selector.ts";
import type { Kind, Party, PermissionClass, Session } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { agentsOf, type GatewayConfig } from "./config.ts";
import { powersOf } from "./powers.ts";

const KINDS: Kind[] = ["other", "main", "group", "cron", "hook", "node"];
const CLAIMS: PermissionClass[] = ["prompting", "bypassing", "unknown"];

export interface StandIn {
  /** Its agent, or `@gateway`; with its class, if that agent's sessions differ in class. */
  name: string;
  session: Session;
  party: Party;
  receives: PermissionClass;
  why: string;
}

type Unnamed = Omit<Session, "id">;
type Sort = Pick<Session, "kind" | "channel"> & Partial<Pick<Session, "key" | "agent">>;

export function standInsOf(config: GatewayConfig, policy: PolicyStack, rules: RuleDocument[]): StandIn[] {
  const selectors = (some: RuleDocument[]): SelectorDocument[] =>
    some
      .flatMap(({ from, to, via }) => [from ?? {}, to ?? {}, via ?? {}])
      .filter(({ key, kind, channel, gateway }) => key ?? kind ?? channel ?? gateway);
  const sorts = [{}, ...selectors(rules.filter(({ inbound }) => inbound === "accept"))].flatMap(sortsMatching);
  const tests = selectors(rules).map(compileSelector);
  const mainSeesMore = config.tools?.sessions?.visibility === "tree";

  return sessionsByOwner(config, sorts).flatMap(([owner, sessions]) => {
    const distinct = new Map<string, Omit<StandIn, "name">>();
    for (const [index, unnamed] of sessions.entries()) {
      const session = { ...unnamed, id: `${owner} ${index}` };
      const party = policy.partyOf(session);
      const facts = factsOf(party);
      const matched = tests.flatMap((matches, index) => (matches(facts) ? index : []));
      const signature = [
        party.class,
        session.powers.sandboxed,
        mainSeesMore && session.kind === "main",
        matched,
      ].join();
      if (!distinct.has(signature)) distinct.set(signature, { session, party, ...policy.classOf(session) });
    }
    const standIns = [...distinct.values()];
    const differ = standIns.some(({ party }) => party.class !== standIns[0]?.party.class);
    return standIns.map((one) => ({ ...one, name: differ ? `${owner} (${one.party.class})` : owner }));
  });
}

function sessionsByOwner(config: GatewayConfig, sorts: Sort[]): [string, Unnamed[]][] {
  const sessionOf = (agent: string, { kind, channel, key }: Sort): Omit<Session, "id" | "powers"> => {
    const ownKey =
      key?.replace(/^(agent:\*(?=:)|\*)/, `agent:${agent}`) ?? `agent:${agent}:${kind === "main" ? kind : "*"}`;
    return { agent, kind, channel, key: ownKey };
  };
  const local = agentsOf(config).map((agent): [string, Unnamed[]] => [
    agent.id,
    sorts
      .map((sort) => sessionOf(agent.id, sort))
      .filter(({ key }) => !/^agent:[^:*]+:/.test(key) || key.startsWith(`agent:${agent.id}:`))
      .flatMap((base) =>
        powersOf(config, agent, base.kind).map((powers) => ({ ...base, project: agent.workspace, powers })),
      ),
  ]);
  const gateways = Object.entries(config.plugins?.entries?.peers?.config?.remote?.gateways ?? {});
  const remote = gateways.map(([gateway, { trustClass = false }]): [string, Unnamed[]] => [
    `@${gateway}`,
    sorts.flatMap((sort) =>
      CLAIMS.map((claimed) => ({
        ...sessionOf(sort.agent ?? "*", sort),
        gateway,
        claim: { class: claimed, trusted: trustClass },
        powers: { sandboxed: false, exec: true },
      })),
    ),
  ]);
  return [...local, ...remote];
}

/** A pattern matches its own text, so that serves as the value. */
function sortsMatching({ agent, key, channel, gateway }: SelectorDocument): Sort[] {
  const each = (patterns?: string | string[]): (string | undefined)[] =>
    patterns ? listOf(patterns).map(fold) : [undefined];
  return each(gateway && agent).flatMap((agent) =>
    each(key).flatMap((key) =>
      each(channel).flatMap((channel) => KINDS.map((kind) => ({ agent, key, channel, kind }))),
    ),
  );
}
