/** An account of one inbound decision, for an operator. */
import { classOf } from "./classes.ts";
import { decide, routeOf, settingOf, valueOf, type LayersOf } from "./inbound.ts";
import type { Layers } from "./layer.ts";
import type { Decision, Inbound, InboundQuery, LayerName, Result } from "./policy.ts";
import {
  marksOfParty,
  PLAIN_TASK,
  rootOf,
  UNTRUSTED,
  type PermissionClass,
  type Power,
  type Session,
  type TaskFacts,
  type Terms,
} from "./session.ts";

export interface LayerAccount {
  layer: LayerName;
  /** The layer's value for this message. An observing layer gives the value that it would have if it were enforced. */
  value?: Result;
  setting?: Inbound;
  /** Those that matched, strictest first. */
  rules: { id: string; inbound: Result; expires?: string; description?: string }[];
  observing: boolean;
  invalid: boolean;
}

export interface ReceiverAccount {
  key: string;
  class: PermissionClass;
  why: string;
  powers: readonly Power[];
  marks: string[];
  layers: LayerAccount[];
}

export interface Explanation {
  sender: { class: PermissionClass; why: string; powers: Power[]; marks: string[] };
  receiver: ReceiverAccount;
  /** For mail to a sub-agent: its root session, for which the message is judged too. */
  root?: ReceiverAccount;
  decision: Decision;
  /** Sentences that say what, beside an edit, would change the decision. */
  changes: string[];
}

/** `senderWhy` is the reason for the sender's class, which the query does not carry. */
export function explain(query: InboundQuery, layersOf: LayersOf, senderWhy?: string): Explanation {
  const { from, to } = query;
  const decision = decide(query, layersOf);
  const why =
    senderWhy ?? (from.kind === "script" ? "a script cannot prove its class" : "that was its class when it sent");
  const judgedForRoot = to.parent && decision.reason !== "family";
  return {
    sender: {
      class: from.class,
      why: from.doubted ? `${why}, but that gateway is not marked trustClass` : why,
      powers: from.powers ?? [],
      marks: marksOfParty(from),
    },
    receiver: accountFor(to, query, layersOf(to)),
    root: judgedForRoot ? accountFor(rootOf(to), query, layersOf(rootOf(to))) : undefined,
    decision,
    changes: [
      ...(decision.inbound === "hold" ? ["A person can approve the message."] : []),
      ...(decision.terms ? ["To let more calls run without asking, add to the allow list of each confine rule."] : []),
      ...changesTo(decision),
      ...asAnswer(query, decision, layersOf),
      ...inOtherTasks(query, decision, layersOf),
    ],
  };
}

function accountFor(receiver: Session, query: InboundQuery, layers: Layers): ReceiverAccount {
  const { receives, why } = classOf(receiver, layers);
  const route = routeOf(query, receiver, receives, layers);
  const accounts = layers.map((layer): LayerAccount => {
    const written = layer.trial ?? layer;
    return {
      layer: layer.name,
      value: valueOf(written, receiver, route)?.inbound,
      setting: settingOf(written, receiver)?.inbound,
      rules: written.rules
        .matching(route)
        .map(({ document: { id, inbound, expires, description } }) => ({ id, inbound, expires, description })),
      observing: layer.trial !== undefined,
      invalid: layer.invalid === true,
    };
  });
  return {
    key: receiver.key,
    class: receives,
    why,
    powers: route.to.powers!,
    marks: [...new Set(route.to.marks)],
    layers: accounts,
  };
}

/** Says how the result would change if the message were an answer, were not one, or came while the asker waits. */
function asAnswer(query: InboundQuery, { inbound }: Decision, layersOf: LayersOf): string[] {
  if (query.from.kind === "script") return [];
  const differing = (condition: string, change: Partial<InboundQuery>): string[] => {
    const other = decide({ ...query, ...change }, layersOf).inbound;
    return other === inbound ? [] : [`${condition}, the result is ${other}.`];
  };
  if (!query.answer) return differing("If the message answers the receiver's question", { answer: true });
  return [
    ...differing("While the asker still waits", { pass: "awaited" }),
    ...differing("If the message is not an answer", { answer: false }),
  ];
}

/** For a message whose task is an owner's with no mark: says how the result would differ in other tasks. */
function inOtherTasks(query: InboundQuery, decision: Decision, layersOf: LayersOf): string[] {
  const { by, marks } = query.task ?? PLAIN_TASK;
  if (by !== "owner" || marks.length > 0) return [];
  const resultOf = ({ inbound, terms }: Decision): string => (terms?.own ? "confine, in place" : inbound);
  const others: [string, TaskFacts][] = [
    ["In a task that has read untrusted text", { by, marks: [UNTRUSTED] }],
    ["In a stranger's task", { by: "stranger", marks }],
  ];
  return others.flatMap(([condition, task]) => {
    const other = resultOf(decide({ ...query, task }, layersOf));
    return other === resultOf(decision) ? [] : `${condition}, the result is ${other}.`;
  });
}

export function describeTerms({ allow, copy, own }: Terms): string {
  const unasked = allow.map((list) => list.join(", ")).join(", and also by one of: ");
  const start = own
    ? "It goes to the receiver itself, where for the rest of the task"
    : `It goes to a side session${copy ? " that starts as a copy of the receiver" : ""}, where`;
  return `${start} a call that uses a power asks a person${unasked ? `, unless it is allowed by one of: ${unasked}` : ""}.`;
}

function changesTo({ inbound, reason, layer, detail, observed = [] }: Decision): string[] {
  const onceEnforced = observed.map(
    (trial) =>
      `Once ${trial.observingRule ? `the rule ${JSON.stringify(trial.observingRule)}` : trial.layer ? `the ${trial.layer} layer` : "the class table"} is enforced, the result is ${trial.inbound}.`,
  );
  if (reason === "family" && inbound === "accept")
    return ["No policy can change this: messages between a session and its own sub-agents skip the decision."];
  if (reason === "policy-invalid") return [`Mend the ${layer} policy. Held messages are then judged again.`];
  if (reason === "cannot-confine") return [`It would be confined, but ${detail}.`];
  if (!layer && inbound === "confine") return ["No policy can change this: what a side session sends is confined too."];
  if (!layer && inbound === "hold") return ["A person can always allow this sender.", ...onceEnforced];
  return [...(layer ? [OVERRULED_BY[layer]] : []), ...onceEnforced];
}

const OVERRULED_BY: Record<LayerName, string> = {
  managed: "No other layer can loosen it; a project or local file can tighten it.",
  session: "A value in the managed layer would take its place; a project or local file can tighten it.",
  gateway: "A value in the managed or session layer would take its place; a project or local file can tighten it.",
  project: "No other layer can loosen it.",
  local: "No other layer can loosen it.",
};
