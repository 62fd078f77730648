/** A config names agents, and policy judges sessions. So each agent gets one stand-in for each sort of session that policy tells apart. */
import type { RuleDocument, SelectorDocument } from "../../../schemas/policy.generated.d.ts";
import { agentIdsOf, type GatewayConfig } from "../../policy/config/config.ts";
import { factsOf } from "../../policy/config/configured.ts";
import { chatLists } from "../../policy/config/tools.ts";
import { fold, listOf } from "../../policy/pattern.ts";
import { selectorsOf } from "../../policy/rules.ts";
import type { Kind, Party, PermissionClass, Power, Session } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import type { SurveyMarks } from "./marks.ts";
import { selectorsMatching, singlesOut } from "./selectors.ts";

const KINDS: Kind[] = ["other", "main", "group", "cron", "hook", "node"];
const CLAIMS: PermissionClass[] = ["prompting", "bypassing", "unknown"];

export interface StandIn {
  /** Its agent, or `@gateway`; with its class, if that agent's sessions differ in class. */
  name: string;
  session: Session;
  party: Party;
  receives: PermissionClass;
  why: string;
  /** The powers that it may have. */
  powers: Power[];
  /** The sets of marks that the stand-in can get without any mail, the smallest first. */
  markSets: string[][];
  /** How a stranger's text gets into it, if any can. */
  untrustedBy?: string;
  /**
   * Set if this stand-in takes a key or channel from a rule. It is the same session without that key or channel, and
   * its results are at least as loose, except under a rule whose `from` or `to` singles this stand-in out.
   */
  general?: StandIn;
}

/** A stand-in, with the positions of the selectors that match it. */
interface Sample {
  standIn: StandIn;
  matched: number[];
}

type Unnamed = Omit<Session, "id">;
type Sort = Partial<Pick<Session, "key" | "agent" | "channel">>;

/** An agent or another gateway. */
interface Owner {
  name: string;
  /** The sessions that it could have, by kind and powers, whatever their key and channel. */
  sessions: Unnamed[];
}

export function standInsOf(
  config: GatewayConfig,
  policy: PolicyStack,
  rules: RuleDocument[],
  marks: SurveyMarks,
): StandIn[] {
  const publish = config.plugins?.entries?.peers?.config?.remote?.publish ?? [];
  const telling = (some: SelectorDocument[]): SelectorDocument[] =>
    [...some, ...publish].filter(({ key, kind, channel, gateway }) => key ?? kind ?? channel ?? gateway);
  const selectors = telling(rules.flatMap(selectorsOf));
  const matching = selectorsMatching(selectors);
  const sorts = telling([
    ...rules.filter(({ inbound }) => inbound !== "refuse").flatMap(selectorsOf),
    ...marks.openingSources.flatMap(({ sessions = [] }) => sessions),
  ]).flatMap(sortsMatching);
  const tellsKinds = marks.selected.length > 0 || selectors.some(({ kind }) => kind);
  const kinds = tellsKinds ? KINDS : [...KINDS.slice(0, 2), ...marks.publicKinds];
  // Matching one of these selectors can help a session with any partner, so no general stand-in can represent it.
  const helping = [...rules.flatMap(({ via, inbound }) => (via && inbound !== "refuse" ? via : [])), ...publish];
  const farReaching = new Set(helping.filter(singlesOut));
  const mainSeesMore = config.tools?.sessions?.visibility === "tree";

  return ownersOf(config, kinds).flatMap(({ name, sessions }) => {
    const distinct = new Map<string, Sample>();
    const add = (unnamed: Unnamed, general?: Sample): Sample => {
      const session = { ...unnamed, id: `${name} ${distinct.size}` };
      const party = policy.partyOf(session);
      const lasting = policy.lastingMarksOf(session);
      const untrustedBy = marks.untrustedBy(session, lasting);
      const own = (party.marks = lasting.filter((mark) => marks.selected.includes(mark)));
      const matched = matching(party);
      const powers = general?.standIn.powers ?? policy.powersOf(session).receives;
      const sort = [party.class, party.powers, powers, own, session.powers.sandboxed, !session.powers.opaque];
      const signature = [...sort, mainSeesMore && session.kind === "main", matched].join(" ");
      if (!distinct.has(signature)) {
        const isCovered =
          general?.matched.every((position) => matched.includes(position)) &&
          general.standIn.party.marks!.join() === own.join() &&
          !matched.some((position) => farReaching.has(selectors[position]!));
        const { receives, why } = policy.classOf(session);
        const standIn: StandIn = { name, session, party, receives, why, powers, markSets: marks.setsOf(session, own) };
        if (isCovered) standIn.general = general?.standIn;
        distinct.set(signature, { standIn, matched });
      }
      const sample = distinct.get(signature)!;
      sample.standIn.untrustedBy ??= untrustedBy;
      return sample;
    };
    const generals = sessions.map((session) => add(session));
    for (const sort of sorts) {
      for (const [index, session] of sessions.entries()) {
        const special = ofSort(session, sort);
        if (special) add(special, generals[index]);
      }
    }
    const standIns = [...distinct.values()].map(({ standIn }) => standIn);
    const differ = standIns.some(({ party }) => party.class !== standIns[0]?.party.class);
    if (differ) for (const standIn of standIns) standIn.name += ` (${standIn.party.class})`;
    return standIns;
  });
}

function ownersOf(config: GatewayConfig, kinds: Kind[]): Owner[] {
  // A group chat that has a tool list of its own can differ from the rest in class and powers.
  const chats = chatLists(config.channels).map(({ path }) => `${path[0]}:group:${path.at(-2)}`);
  const local = agentIdsOf(config).map((agent) => ({
    name: agent,
    sessions: [
      ...kinds.map((kind) => ({ agent, kind, key: anyKey(agent, kind) })),
      ...chats.map((chat) => ({ agent, kind: "group" as const, key: `agent:${agent}:${chat}` })),
    ].map((session) => ({ ...session, ...factsOf(config, session) })),
  }));
  const gateways = Object.entries(config.plugins?.entries?.peers?.config?.remote?.gateways ?? {});
  const remote = gateways.map(([gateway, { trustClass = false }]) => ({
    name: `@${gateway}`,
    sessions: kinds.flatMap((kind) =>
      CLAIMS.map((claimed) => ({
        agent: "*",
        kind,
        key: anyKey("*", kind),
        gateway,
        claim: { class: claimed, trusted: trustClass },
        powers: { sandboxed: false, exec: true },
      })),
    ),
  }));
  return [...local, ...remote];
}

function anyKey(agent: string, kind: Kind): string {
  return `agent:${agent}:${kind === "main" ? kind : "*"}`;
}

/** Returns nothing if the sort's key belongs to another agent. */
function ofSort(session: Unnamed, sort: Sort): Unnamed | undefined {
  const agent = (session.gateway && sort.agent) || session.agent;
  const key = sort.key?.replace(/^(agent:\*(?=:)|\*)/, `agent:${agent}`) ?? anyKey(agent, session.kind);
  const isAnothers = !session.gateway && !key.startsWith(`agent:${agent}:`) && /^agent:[^:*]+:/.test(key);
  return isAnothers ? undefined : { ...session, agent, key, channel: sort.channel };
}

/** A pattern matches its own text, so the pattern itself serves as the sample value. */
function sortsMatching({ agent, key, channel, gateway }: SelectorDocument): Sort[] {
  const each = (patterns?: string | string[]): (string | undefined)[] =>
    patterns ? listOf(patterns).map(fold) : [undefined];
  return each(gateway && agent).flatMap((agent) =>
    each(key).flatMap((key) => each(channel).map((channel) => ({ agent, key, channel }))),
  );
}
