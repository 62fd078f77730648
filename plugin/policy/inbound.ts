/** The inbound decision: accept, confine, hold or refuse. */
import { byClassTable, classOf, projectOf } from "./classes.ts";
import { allOf, inPlace, mayLeak, NOTHING_ALLOWED } from "./confinement.ts";
import { enforcing, firstValue, type Layer, type Layers } from "./layer.ts";
import type { Decision, Inbound, InboundQuery, LayerName } from "./policy.ts";
import { ReceiverFacts } from "./receiver-facts.ts";
import { STRICTNESS, yields, type Rule, type RuleInput } from "./rules.ts";
import { factsOf } from "./selector.ts";
import { ancestorsOf, isUntrusted, rootOf, type PermissionClass, type Session, type Terms } from "./session.ts";

/** Why what a side session starts, or says to an untrusted session, waits for a person. */
export const NOT_CONFINABLE = {
  work: "it comes from a side session, and could not be confined",
  answer: "the side session has read private text, and this receiver has read untrusted text",
  abroad: "its sender is confined, and nothing can be confined on another gateway",
};

export const NEEDS_REAL_SESSION = "its sender needs the real conversation, and policy would use a side session";

/** Agents can write some layers, so this limit keeps them from making every decision slow or its log entry long. */
export const MAX_OBSERVED_RULES = 10;

export type LayersOf = (session: Session) => Layers;

export function decide(query: InboundQuery, layersOf: LayersOf): Decision {
  const layers = layersOf(query.to);
  const rootLayers = query.to.parent && layersOf(rootOf(query.to));
  const decision = judge(query, layers, rootLayers);

  const trials: Decision[] = [];
  for (const { name, trial } of layers) {
    if (trial) trials.push(judge(query, enforcing(layers, name), rootLayers && enforcing(rootLayers, name)));
  }
  if (observesClasses(layers)) trials.push(judge(query, layers, rootLayers, true));
  const observed: Decision["observed"] = trials.filter((trial) => isStricter(trial, decision));
  for (const [name, tried] of observingRules(query, layers, rootLayers)) {
    const trying = (some: Layers): Layers => some.map((layer) => (layer.name === name ? { ...layer, tried } : layer));
    const trial = judge(query, trying(layers), rootLayers && trying(rootLayers));
    if (trial.inbound !== decision.inbound) observed.push({ ...trial, observingRule: tried.document.id });
  }
  return observed.length > 0 ? { ...decision, observed } : decision;
}

/** The rules that only observe, and match the message on its way to its receiver or to that one's root. */
function observingRules(query: InboundQuery, layers: Layers, rootLayers: Layers = []): [LayerName, Rule][] {
  if (!layers.some(hasObserver) && !rootLayers.some(hasObserver)) return [];
  const over = (receiver: Session, some: Layers): [Rule, LayerName][] => {
    const route = routeOf(query, receiver, classOf(receiver, some).receives, some);
    return some.flatMap(({ name, rules }) => rules.observing(route).map((rule): [Rule, LayerName] => [rule, name]));
  };
  const found = new Map([...over(query.to, layers), ...over(rootOf(query.to), rootLayers)]);
  return [...found].slice(0, MAX_OBSERVED_RULES).map(([rule, name]) => [name, rule]);
}

function hasObserver({ rules }: Layer): boolean {
  return rules.someObserve;
}

function judge(query: InboundQuery, layers: Layers, rootLayers: Layers | undefined, forceClasses = false): Decision {
  if (isFamily(query, layers)) return afterConfinedSender(query, inFamily(query, layers, forceClasses));
  const own = judgeFor(query.to, query, layers, forceClasses);
  // A sub-agent's report will reach its root, so the root has a say.
  const both = rootLayers ? stricterOf(own, judgeFor(rootOf(query.to), query, rootLayers, forceClasses)) : own;
  return heldUnlessConfinable(query, afterConfinedSender(query, afterSideSession(query, both)));
}

/**
 * Text between a session and its sub-agents always arrives. From a sub-agent in another agent it is judged as an
 * answer, and the turn that reads it is confined in place wherever an answer would not be accepted. So is a job's result.
 * Text for a sub-agent in another agent is confined in place wherever a message would be confined.
 */
function inFamily(query: InboundQuery, layers: Layers, forceClasses: boolean): Decision {
  const { from, to } = query;
  const isUpward = from.ancestors?.includes(to.id) === true;
  const isJudged = from.agent !== to.agent || (isUpward && (from.kind === "cron" || from.kind === "hook"));
  const asMail = isJudged
    ? judgeFor(to, { ...query, answer: isUpward, pass: "awaited" }, layers, forceClasses)
    : undefined;
  const isConfined = asMail && (isUpward ? asMail.inbound !== "accept" : asMail.inbound === "confine");
  if (!isConfined) return { inbound: "accept", reason: "family" };
  const { layer, rule, terms } = asMail;
  return { inbound: "confine", reason: "family", layer, rule, terms: inPlace(terms?.own ? terms : NOTHING_ALLOWED) };
}

/** Whatever a session starts or says while it is confined in place is confined on the same terms. */
function afterConfinedSender({ from }: InboundQuery, decision: Decision): Decision {
  if (!from.inPlace || isStricter(decision, { inbound: "confine" })) return decision;
  if (decision.terms && !decision.terms.own) {
    // A side session that is told what the sender knows must not carry it away.
    return mayLeak(decision.terms) ? { ...decision, terms: allOf(decision.terms, NOTHING_ALLOWED) } : decision;
  }
  const terms = allOf(from.inPlace, decision.terms ?? from.inPlace);
  return decision.terms ? { ...decision, terms } : { inbound: "confine", reason: decision.reason, terms };
}

function stricterOf(own: Decision, root: Decision): Decision {
  if (own.terms && root.terms) return { ...own, terms: allOf(own.terms, root.terms) };
  const winsTie = root.fault !== undefined || firmness(root) > firmness(own);
  return isStricter(root, own) || (root.inbound === own.inbound && winsTie) ? root : own;
}

/** Whatever a side session starts is confined too. Its answer is not, unless that could leak. */
function afterSideSession({ from, answer, handover, toMarks = [] }: InboundQuery, decision: Decision): Decision {
  if (!from.confined || isStricter(decision, { inbound: "confine" })) return decision;
  const { terms, exposed } = from.confined;
  if (handover) return { inbound: "hold", reason: "cannot-confine", detail: NOT_CONFINABLE.work };
  const couldLeak = exposed && isUntrusted(toMarks);
  if (couldLeak) return { inbound: "hold", reason: "cannot-confine", detail: NOT_CONFINABLE.answer };
  if (answer) return decision;
  const passedOn = exposed ? NOTHING_ALLOWED : { allow: terms.allow, copy: false };
  return { ...decision, inbound: "confine", terms: allOf(passedOn, decision.terms ?? passedOn) };
}

function heldUnlessConfinable(query: InboundQuery, decision: Decision): Decision {
  if (decision.inbound !== "confine") return decision;
  const [{ to, answer, handover, direct, unconfinable }, { reason, layer, rule, terms }] = [query, decision];
  if (!terms?.own && (answer || handover)) return { inbound: "hold", reason, layer, rule };
  if (!terms?.own && direct) return { inbound: "hold", reason: "rule", layer, rule, detail: NEEDS_REAL_SESSION };
  const detail = to.powers.opaque ?? unconfinable;
  return detail ? { inbound: "hold", reason: "cannot-confine", layer, rule, detail } : decision;
}

function isFamily({ from, to }: InboundQuery, layers: Layers): boolean {
  if (from.gateway !== undefined || to.gateway !== undefined || from.confined) return false;
  if (from.ancestors?.includes(to.id)) return true;
  if (!to.parent || !ancestorsOf(to).some((above) => above.id === from.id)) return false;
  return from.class === "bypassing" || classOf(to, layers).receives !== "bypassing";
}

/** Orders two holds: one that lasts longer is firmer, and a class hold, which always-allow lifts, is the least firm. */
function firmness({ inbound, reason, expires = Infinity }: Decision): number {
  return inbound === "hold" && reason !== "class" ? expires : -1;
}

function judgeFor(receiver: Session, query: InboundQuery, layers: Layers, forceClasses: boolean): Decision {
  const { receives } = classOf(receiver, layers);
  const route = routeOf(query, receiver, receives, layers);
  let tightening: Value | undefined;
  const counted = (layer: Layer): Value | undefined => {
    const value = valueOf(layer, receiver, route);
    // Agents can write an untrusted layer, so its `confine` must not replace a class hold.
    if (layer.trusted || value?.inbound !== "confine") return value;
    tightening ??= value;
    return undefined;
  };
  let decision: Value =
    standingValue(layers, counted) ?? byClass(query, receives, forceClasses || !observesClasses(layers));
  if (decision.yields) {
    const setting = standingValue(layers, (layer) => settingOf(layer, receiver));
    const { inbound, reason, layer, rule } = decision;
    decision = setting && isStricter(setting, decision) ? setting : { inbound, reason, layer, rule };
  }
  if (decision.inbound === "confine") decision.terms = termsFor(route, layers);
  if (tightening && (decision.inbound === "accept" || decision.terms?.own)) {
    decision = {
      inbound: "confine",
      reason: "rule",
      layer: tightening.layer,
      rule: tightening.rule,
      terms: NOTHING_ALLOWED,
    };
  }
  return closedIfInvalid(decision, layers);
}

function termsFor(route: RuleInput, layers: Layers): Decision["terms"] {
  const all: Terms[] = [];
  for (const { trusted, rules, tried } of layers)
    if (trusted && rules.size > 0) all.push(...rules.termsFor(route, tried));
  return allOf(...all);
}

export function routeOf(query: InboundQuery, receiver: Session, receives: PermissionClass, layers: Layers): RuleInput {
  const { project } = query.from;
  const from = factsOf(query.from);
  return {
    from,
    to: new ReceiverFacts(receiver, receives, query.toMarks, layers),
    via: query.via ? [from, ...query.via.map((hop) => ({ ...factsOf(hop), hearsay: hop.hearsay }))] : [from],
    doubted: query.from.doubted || query.via?.some((hop) => hop.doubted),
    answer: query.answer === true,
    task: query.task,
    sameProject: () => from.gateway === undefined && project !== undefined && project === projectOf(receiver),
  };
}

/** One layer's value. One that `yields` gives way to a stricter setting. */
type Value = Decision & { yields?: true };

/** A layer's strictest matching rule, else its setting. */
export function valueOf(layer: Layer, receiver: Session, route: RuleInput): Value | undefined {
  const rule = layer.rules.size > 0 ? layer.rules.strictest(route, layer.tried) : undefined;
  const setting = settingOf(layer, receiver);
  if (!rule || (setting && yields(rule.document) && isStricter(setting, rule.document))) return setting;
  const decision: Value = {
    inbound: rule.document.inbound,
    reason: "rule",
    layer: layer.name,
    rule: rule.document.id,
  };
  if (rule.expires !== Infinity) decision.expires = rule.expires;
  if (yields(rule.document)) decision.yields = true;
  return decision;
}

export function settingOf(layer: Layer, receiver: Session): (Decision & { inbound: Inbound }) | undefined {
  const inbound = layer.forAgent(receiver.agent).crossSessionInbound;
  return inbound && { inbound, reason: "setting", layer: layer.name };
}

/** A session's inbound value when rules are left aside, with the layer that sets it. */
export function inboundSettingOf(session: Session, layers: Layers): { inbound: Inbound; layer: LayerName } | undefined {
  const value = closedIfInvalid(
    standingValue(layers, (layer) => settingOf(layer, session)),
    layers,
  );
  return value?.layer && { inbound: value.inbound, layer: value.layer };
}

export function isolationOf(layers: Layers): LayerName | undefined {
  return layers.find((layer) => layer.invalid || layer.document.isolatePeerMachines)?.name;
}

/** The first trusted value stands, unless an untrusted one is stricter. */
export function standingValue<D extends Decision>(
  layers: Layers,
  valueIn: (layer: Layer) => D | undefined,
): D | undefined {
  let standing: D | undefined;
  for (const layer of layers) {
    if (layer.trusted) {
      standing ??= valueIn(layer);
    } else {
      const value = valueIn(layer);
      if (value && isStricter(value, standing ?? { inbound: "accept" })) standing = value;
    }
  }
  return standing;
}

function byClass({ from, pass, handover }: InboundQuery, receives: PermissionClass, enforced: boolean): Decision {
  if (pass) return { inbound: "accept", reason: pass };
  return { inbound: enforced ? byClassTable(from, receives, handover) : "accept", reason: "class" };
}

function observesClasses(layers: Layers): boolean {
  return firstValue(layers, (layer) => layer.document.classes) === "observe";
}

/** What an invalid layer imposes, unless the decision is stricter already. */
function closedIfInvalid<D extends Decision | undefined>(
  decision: D,
  layers: Layers,
): (Decision & { inbound: Inbound }) | D {
  const layer = layers.find((each) => each.invalid)?.name;
  if (!layer) return decision;
  const floor: Decision & { inbound: Inbound } = {
    inbound: layer === "managed" ? "refuse" : "hold",
    reason: "policy-invalid",
    layer,
  };
  const unread = layers.find((each) => each.unread);
  if (unread) floor.fault = `the ${unread.name} policy cannot be read from the store`;
  return decision && isStricter(decision, floor) ? decision : floor;
}

function isStricter(a: Pick<Decision, "inbound">, b: Pick<Decision, "inbound">): boolean {
  return STRICTNESS[a.inbound] > STRICTNESS[b.inbound];
}
