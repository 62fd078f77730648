/** Finds the smallest change that gets a message through, or stops it. Each is tried on the real decision first. */
import { isDeepStrictEqual } from "node:util";
import { explain } from "../explain.ts";
import { hostCap, sendCap } from "../host-caps.ts";
import { firstValue, type Layer } from "../layer.ts";
import type { Decision, Scope } from "../policy.ts";
import { SCOPES } from "../scopes.ts";
import type { Stop } from "../send-checks.ts";
import { ALL_MARKS, rootOf, type Session } from "../session.ts";
import { inConfig, liftingCap, namingTool } from "./config-edits.ts";
import { describeEdits, type Edit } from "./edit.ts";
import { addingRule, forAgent, givingTool, inLayer, keepingDefault, removingRule } from "./policy-edits.ts";
import { Trial, type Attempt, type Setting } from "./trial.ts";

/** Each trial compiles a layer again. */
const MAX_TRIALS = 40;

export interface Remedy {
  /** What the message then meets. `forwarded` leaves for another gateway. */
  result: "delivered" | "forwarded" | "held" | "refused";
  /** All of them are needed. */
  edits: Edit[];
}

/** The edits for one obstacle. */
type Step = Edit[];

/**
 * Returns nothing if a layer is invalid or policy does not decide the message. For a confined message, the remedy
 * delivers it unconfined.
 */
export function remedyFor(attempt: Attempt, setting: Setting): Remedy | undefined {
  const { from, query } = attempt;
  const start = new Trial(setting);
  const layers = [from?.gateway ? undefined : from, query.to, rootOf(query.to)].flatMap((session) =>
    start.layersOf(session),
  );
  if (layers.some(({ invalid }) => invalid)) return undefined;
  const now = resultOf(attempt, start);
  const [through, stopped] = query.to.gateway ? (["forwarded", "held"] as const) : (["delivered", "refused"] as const);
  const result = isThrough(now) ? stopped : through;
  const works = (trial: Trial): boolean => resultOf(attempt, trial) === result;

  let trials = 0;
  const search = (steps: Step[]): Step[] | undefined => {
    const trial = start.with(steps.flat());
    if (trials++ > MAX_TRIALS || !trial.testsToRemove()) return undefined;
    if (works(trial)) return steps;
    const options = isThrough(now) ? (steps.length > 0 ? [] : stopping(attempt, trial)) : clearing(attempt, trial);
    for (const step of options) {
      const isNew = step.some((edit) => !trial.edits.some((other) => isDeepStrictEqual(edit, other)));
      const found = isNew ? search([...steps, step]) : undefined;
      if (found) return found;
    }
    return undefined;
  };
  let steps = search([]);
  if (!steps) return undefined;
  // A later step can make an earlier one needless.
  for (const step of steps.slice(0, -1)) {
    const fewer: Step[] = steps.filter((other) => other !== step);
    const trial = start.with(fewer.flat());
    if (works(trial) && trial.testsToRemove()) steps = fewer;
  }
  const edits = [...steps.flat(), ...start.with(steps.flat()).testsToRemove()!];
  return { result, edits: keepingDefault(edits, start.layersOf()) };
}

export function describeRemedy({ result, edits }: Remedy, config?: string): string {
  const aim = isThrough(result) ? "get it through" : "stop it";
  const cautions = [
    result === "delivered" &&
      edits.some(({ layer, action }) => layer === "managed" && action === "add") &&
      " Take care: a managed rule overrides the gateway's own rules, even those that confine.",
    edits.some(({ layer, value }) => layer === "session" && value === "accept") &&
      " Take care: that session then takes mail from every sender that can reach it.",
  ];
  return `To ${aim}: ${describeEdits(edits, config)}. It is then ${result}.${cautions.filter(Boolean).join("")}`;
}

export function isThrough(result?: string): boolean {
  return result === "delivered" || result === "forwarded";
}

function resultOf(attempt: Attempt, trial: Trial): Remedy["result"] | undefined {
  const outcome = trial.outcomeOf(attempt);
  if ("stop" in outcome) return undefined;
  const accept = !attempt.query.to.gateway ? "delivered" : outcome.isolating ? "held" : "forwarded";
  return ({ accept, confine: undefined, hold: "held", refuse: "refused" } as const)[outcome.decision.inbound];
}

/** The layers that may loosen and are enforced, the gateway's own first. */
function ownLayers(trial: Trial): Layer[] {
  return trial
    .layersOf()
    .filter((layer) => !layer.trial)
    .reverse();
}

function stopping(attempt: Attempt, trial: Trial): Step[] {
  const { to } = attempt.query;
  return ownLayers(trial).map((layer) => [
    to.gateway ? inLayer(layer, "set", ["isolatePeerMachines"], true) : addingRule(layer, attempt, to, "refuse"),
  ]);
}

/** The ways past the first obstacle, the best first. */
function clearing(attempt: Attempt, trial: Trial): Step[] {
  const outcome = trial.outcomeOf(attempt);
  if ("stop" in outcome) return passing(attempt, trial, outcome.stop);
  const { decision, isolating } = outcome;
  if (isolating) return [[inLayer(isolating, "set", ["isolatePeerMachines"], false)]];
  const layer = trial.layersOf(attempt.from).find(({ name }) => name === decision.layer);
  const inPolicy = attempt.query.to.gateway
    ? [removingRule(layer!, decision.rule!)]
    : accepting(attempt, trial, decision);
  return [...unmarking(attempt, trial), ...inPolicy];
}

function passing({ from, query: { to, answer } }: Attempt, trial: Trial, { reason, layer }: Stop): Step[] {
  if (reason === "thread-target") {
    const refusing = trial.layersOf(to).filter((each) => each.forAgent(to.agent).threads === "refuse");
    return [...refusing, ...ownLayers(trial)].map((each) => [forAgent(each, to.agent, ["threads"], "allow")]);
  }
  if (!from || reason === "self") return [];
  if (reason === "tool-denied") return givingSendTool(from, trial, layer);
  if (from.gateway)
    return [[inConfig("add", ["plugins", "entries", "peers", "config", "remote", "publish"], { agent: to.agent })]];
  const isCapped = hostCap(from, trial.host)(to) ?? (answer ? undefined : sendCap(from, trial.host)(to));
  return isCapped ? [liftingCap(from, to, trial.host)] : widening(from, to, trial);
}

/** Clears each mark that either session has got, if nothing else is in the message's way. Needless ones drop out later. */
function unmarking(attempt: Attempt, trial: Trial): Step[] {
  const { from, query } = attempt;
  const clear = (session: Session | undefined, marks: readonly string[] = []): Edit[] => {
    // A sub-agent's marks can be its root's.
    if (!session || session.gateway || session.parent) return [];
    const lasting = [ALL_MARKS, ...trial.base.policy.lastingMarksOf(session)];
    const got = marks.filter((mark) => !lasting.includes(mark));
    return got.map((value) => ({ layer: "marks", file: session.key, key: [], action: "remove", value }));
  };
  const edits = [...clear(from, query.from.marks), ...clear(query.to, query.toMarks)];
  return isThrough(resultOf(attempt, trial.with([...trial.edits, ...edits]))) ? edits.map((edit) => [edit]) : [];
}

function givingSendTool(from: Session, trial: Trial, denier?: string): Step[] {
  const layers = trial.layersOf(from);
  const layer = layers.find(({ name }) => name === denier);
  if (layer) return [givingTool(layer, from.agent)];
  const forRole = ownLayers(trial).filter(({ subagentTools }) => from.role && !subagentTools.includes("peers_send"));
  const inPolicy = forRole.map((own) =>
    inLayer(own, "set", ["subagents", "alsoAllow"], [...own.subagentTools, "peers_send"]),
  );
  return [...inPolicy, ...namingTool(from, trial.host)].map((edit) => [edit]);
}

/** Outside its family, a sub-agent has the reach of its root. */
function widening(from: Session, to: Session, trial: Trial): Step[] {
  const root = rootOf(from);
  const needed: Scope = root.agent === to.agent && !to.gateway ? "agent" : "all";
  const setting = (
    layers: readonly Layer[],
    agent: string,
    key: "reach" | "reachFromSandbox",
    value: unknown,
  ): Step[] => layers.map((layer) => [forAgent(layer, agent, [key], value)]);
  const boxed = [from, root].find(
    ({ agent, powers }) =>
      powers.sandboxed && !firstValue(trial.layersOf(), (layer) => layer.forAgent(agent).reachFromSandbox),
  );
  if (boxed) return setting(ownLayers(trial), boxed.agent, "reachFromSandbox", true);
  const narrowing = trial.layersOf(root).filter((layer) => {
    const { reach = "all" } = layer.forAgent(root.agent);
    return SCOPES.indexOf(reach) < SCOPES.indexOf(needed);
  });
  return setting(narrowing.length > 0 ? narrowing.slice(0, 1) : ownLayers(trial), root.agent, "reach", needed);
}

/** A message for a sub-agent is judged for its root too, and either can be the one that stops it. */
function accepting(attempt: Attempt, trial: Trial, { layer: name, rule }: Decision): Step[] {
  const { to } = attempt.query;
  const isAdded = (receiver: Session, layer: Layer): boolean => {
    const { to: selector } = addingRule(layer, attempt, receiver, "accept").value as { to: object };
    const isSame = ({ value }: Edit): boolean => isDeepStrictEqual((value as { to?: object }).to, selector);
    return trial.edits.some((edit) => edit.layer === layer.name && edit.action === "add" && isSame(edit));
  };
  const adding = (receiver: Session, layers: Layer[]): Step[] =>
    layers
      .filter((layer) => !isAdded(receiver, layer))
      .map((layer) => [addingRule(layer, attempt, receiver, "accept")]);

  return [...new Set([to, rootOf(to)])].flatMap((receiver): Step[] => {
    const layer = trial.layersOf(receiver).find((each) => each.name === name);
    if (!name) return adding(receiver, ownLayers(trial));
    if (!layer) return [];
    const setting = (value: string): Step[] => [
      [{ layer: "session", file: receiver.key, key: ["crossSessionInbound"], action: "set", value }],
    ];
    if (name === "session") return setting("unset");
    // Within one layer the strictest rule wins, so only a higher layer can overrule a preset's rule.
    const above = name !== "managed" ? ownLayers(trial).filter((each) => each.name === "managed") : [];
    const here = rule
      ? [removingRule(layer, rule)]
      : [...adding(receiver, [layer]), ...unconfining(attempt, trial, receiver)];
    // Where only a mark that cannot be cleared is in the way, an operator needs no access to the managed layer.
    const unmarked = { ...attempt, query: { ...attempt.query, from: { ...attempt.query.from, marks: [] } } };
    const isForMark = name === "gateway" && isThrough(resultOf(unmarked, trial));
    return [...here, ...(isForMark ? setting("accept") : []), ...adding(receiver, above)];
  });
}

/**
 * Removes the matching confine rules. Such a rule gives way to a stricter setting, and so keeps an accepting rule from
 * overriding that setting.
 */
function unconfining({ query }: Attempt, trial: Trial, receiver: Session): Step[] {
  const layers = trial.layersOf(receiver);
  return explain({ ...query, to: receiver }, trial.layersOf).receiver.layers.flatMap(({ rules }, index) =>
    rules.filter(({ inbound }) => inbound === "confine").map(({ id }) => removingRule(layers[index]!, id)),
  );
}
