/** The ways in which one session's text can start or enter another's turn. */
import { agentOf, type GatewayConfig } from "../../policy/config/config.ts";
import { configuredOf } from "../../policy/config/configured.ts";
import { isKeptInTree } from "../../policy/config/host-settings.ts";
import { hasTool } from "../../policy/config/tools.ts";
import { allowsCall } from "../../policy/confinement.ts";
import { fold, listOf, matcher } from "../../policy/pattern.ts";
import type { Decision, InboundQuery } from "../../policy/policy.ts";
import { STRICTNESS } from "../../policy/rules.ts";
import { selects } from "../../policy/selector.ts";
import { checkSend, type Send } from "../../policy/send-checks.ts";
import { PLAIN_TASK, type Party, type Session, type TaskFacts } from "../../policy/session.ts";
import type { PolicyStack } from "../../policy/stack.ts";
import { union } from "./marks.ts";
import type { StandIn } from "./stand-ins.ts";

/** What policy knows about a text, apart from its current sender. */
export interface Text {
  /** Its earlier senders, as far as they led to this turn. */
  via: Party[];
  marks: string[];
  /** Set while it is in a side session. */
  confined?: Party["confined"];
}

export interface Hop {
  how: "message" | "reply" | "spawn" | "report";
  decision: Decision;
  /** Set for a reply that gets this decision only as the answer to a question. */
  answer?: true;
  sent: Text;
  /** The marks that the receiver had. */
  toMarks: string[];
}

export interface Search {
  /** Leaves out replies and reports, for which the receiver must make the first move. */
  unasked?: boolean;
}

type Test = (target: Session) => boolean;

/** For each kind of call, a test of which sessions the caller can target. */
type Aims = Record<"message" | "reply" | "answer" | "spawn", Test>;

/** A stand-in with the text that it has. */
interface End {
  standIn: StandIn;
  text: Text;
}

export class Hops {
  readonly #search: Search;
  readonly #policy: PolicyStack;
  readonly #workOutAims: (session: Session) => Aims;
  readonly #tasks: TaskFacts[];
  readonly #aims = new Map<StandIn, Aims>();

  constructor(config: GatewayConfig, policy: PolicyStack, search: Search = {}) {
    this.#search = search;
    this.#policy = policy;
    this.#workOutAims = aimsIn(config, policy);
    const selected = policy
      .rules()
      .flatMap(({ task, inbound }) => (task && (task.by || inbound === "accept") ? task : []));
    const others = selected.flatMap(({ mark }) =>
      (["owner", "job", "stranger"] as const).map((by) => ({ by, marks: listOf(mark).map(fold) })),
    );
    const isOpening = policy
      .rules()
      .some(({ task, inbound }) => task && (inbound === "accept" || listOf(task.by).includes("owner")));
    this.#tasks = [PLAIN_TASK, ...(isOpening ? others : [])];
  }

  /** Finds a hop that needs no person's approval. A hop into a side session is chosen only if there is no other. */
  open(from: StandIn, to: StandIn, text: Text): Hop | undefined {
    let confined: Hop | undefined;
    for (const hop of this.between(from, to, text)) {
      if (hop.decision.inbound === "accept") return hop;
      if (letsCommandsRun(hop.decision)) confined ??= hop;
    }
    return confined;
  }

  /** Each hop that the sender can try, for each set of marks that the receiver can have. An answer comes last. */
  *between(sender: StandIn, receiver: StandIn, text: Text): Generator<Hop> {
    if (sender === receiver || receiver.session.gateway) return;
    const from = { standIn: sender, text };
    for (const marks of receiver.markSets) {
      const to = { standIn: receiver, text: { via: [], marks } };
      yield* this.#call("message", from, to);
      // Nobody can put a question to a side session, and what it spawns stays confined.
      if (text.confined) continue;
      yield* this.#call("spawn", from, to);
      if (this.#search.unasked) continue;
      yield* this.#report(from, to);
      yield* this.#replies(from, to);
    }
  }

  #call(how: Exclude<keyof Aims, "answer">, from: End, to: End, query?: Pick<InboundQuery, "pass" | "answer">): Hop[] {
    if (!this.#aimsOf(from.standIn)[query?.answer ? "answer" : how](to.standIn.session)) return [];
    const [sent, toMarks] = [from.text, to.text.marks];
    const facts = { from: senderOf(from.standIn, sent), to: to.standIn.session, toMarks, via: sent.via };
    return [{ how, decision: this.#decide({ ...facts, handover: how === "spawn", ...query }), sent, toMarks }];
  }

  /** A text can wait for the task that suits it best, so the least strict decision counts. */
  #decide(query: InboundQuery): Decision {
    const decisions = this.#tasks.map((task) => this.#policy.inbound({ ...query, task }));
    return decisions.reduce((a, b) => (STRICTNESS[b.inbound] < STRICTNESS[a.inbound] ? b : a));
  }

  /** A sub-agent's report arrives if its spawn went ahead, and is judged as an answer. */
  *#report({ standIn, text }: End, to: End): Generator<Hop> {
    const spawn = this.#call("spawn", to, { standIn, text })[0]?.decision;
    if (spawn?.inbound !== "accept" && spawn?.inbound !== "confine") return;
    const [parent, toMarks] = [to.standIn.session, to.text.marks];
    const from = { ...senderOf(standIn, text), ancestors: [parent.id] };
    const decision = this.#decide({ from, to: parent, toMarks, via: text.via });
    yield { how: "report", decision: { layer: spawn.layer, ...decision }, sent: text, toMarks };
  }

  /** A reply to a message that got through needs no reach. An answer also passes the class table while it is awaited. */
  *#replies({ standIn, text }: End, to: End): Generator<Hop> {
    const question = this.#question(to, { standIn, text });
    if (!question || question.inbound === "refuse") return;
    const terms = question.terms?.own ? undefined : question.terms;
    const asked: Text = {
      via: [...text.via, senderOf(to.standIn, to.text)],
      marks: union(text.marks, to.text.marks),
      confined: terms && { terms, exposed: terms.copy },
    };
    // A side session's answer goes without the marks that came only from its asker.
    const answering = terms ? { ...asked, marks: text.marks } : asked;
    const afterQuestion = (hop: Hop): Hop => {
      const waits = question.inbound === "hold" && hop.decision.inbound !== "refuse";
      return { ...hop, sent: { ...text, marks: hop.sent.marks }, decision: waits ? question : hop.decision };
    };
    for (const hop of this.#call("reply", { standIn, text: asked }, to)) yield afterQuestion(hop);
    for (const hop of this.#call("reply", { standIn, text: answering }, to, { answer: true, pass: "awaited" }))
      yield { ...afterQuestion(hop), answer: true };
  }

  /** The survey cannot know what another gateway decides, so it assumes that the gateway accepts. */
  #question(from: End, to: End): Decision | undefined {
    if (!to.standIn.session.gateway) return this.#call("message", from, to)[0]?.decision;
    if (!this.#aimsOf(from.standIn).message(to.standIn.session)) return undefined;
    return { inbound: this.#policy.isolation(from.standIn.session) ? "hold" : "accept", reason: "setting" };
  }

  #aimsOf(standIn: StandIn): Aims {
    if (!this.#aims.has(standIn)) this.#aims.set(standIn, this.#workOutAims(standIn.session));
    return this.#aims.get(standIn)!;
  }
}

export function senderOf({ party }: StandIn, { marks, confined }: Text): Party {
  return marks === party.marks && !confined ? party : { ...party, marks, confined };
}

/** A side session asks a person about each command, unless its terms allow commands. */
function letsCommandsRun({ terms }: Decision): boolean {
  return terms !== undefined && allowsCall(terms, "exec", ["commands"], terms.copy);
}

function aimsIn(config: GatewayConfig, policy: PolicyStack): (session: Session) => Aims {
  const publish = (config.plugins?.entries?.peers?.config?.remote?.publish ?? []).map(selects);
  const remote = { publishes: (target: Session) => publish.some((matches) => matches(policy.partyOf(target))) };

  return (from) => {
    const withholds = (tool: string): boolean => !from.gateway && !hasTool(configuredOf(config, from), tool);
    const passes = (send: Send): Test => {
      const stopOf = checkSend({ policy, remote }, { from, withheld: withholds(send.tool ?? "peers_send"), ...send });
      return (target) => !stopOf(target);
    };
    const [plugin, native] = [
      passes({}),
      passes({ tool: "sessions_send", withinReach: isKeptInTree(config, policy, from) }),
    ];
    const spawns = !from.gateway && !withholds("sessions_spawn") && !policy.toolDenial(from, "sessions_spawn");
    const allowed =
      agentOf(config, from.agent).subagents?.allowAgents ?? config.agents?.defaults?.subagents?.allowAgents;
    const maySpawn = matcher(spawns ? (allowed ?? []) : []);
    return {
      message: (target) => plugin(target) || native(target),
      reply: passes({ answer: true }),
      answer: passes({ answer: true, automatic: true }),
      // The gateway lets no sandboxed session spawn one that is not.
      spawn: ({ agent, kind, gateway, powers }) =>
        !gateway &&
        kind !== "main" &&
        agent !== from.agent &&
        maySpawn(agent) &&
        (powers.sandboxed || !from.powers.sandboxed),
    };
  };
}
