/** The inbound decision: accept, hold or refuse. */
import { byClassTable, classOf, projectOf } from "./classes.ts";
import { enforcing, firstValue, type Layer, type Layers } from "./layer.ts";
import { marksOfSession } from "./marks.ts";
import type { Decision, InboundQuery } from "./policy.ts";
import { powersOf } from "./powers.ts";
import { STRICTNESS, type Route } from "./rules.ts";
import { factsOf } from "./selector.ts";
import { ancestorsOf, rootOf, type PermissionClass, type Power, type Session } from "./session.ts";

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
  const observed = trials.filter((trial) => isStricter(trial, decision));
  return observed.length > 0 ? { ...decision, observed } : decision;
}

function judge(query: InboundQuery, layers: Layers, rootLayers: Layers | undefined, forceClasses = false): Decision {
  if (isFamily(query, layers)) return { inbound: "accept", reason: "family" };
  const own = judgeFor(query.to, query, layers, forceClasses);
  if (!rootLayers) return own;
  // A sub-agent's report will reach its root, so the root has a say.
  const root = judgeFor(rootOf(query.to), query, rootLayers, forceClasses);
  const winsTie = root.fault !== undefined || firmness(root) > firmness(own);
  return isStricter(root, own) || (root.inbound === own.inbound && winsTie) ? root : own;
}

function isFamily({ from, to }: InboundQuery, layers: Layers): boolean {
  if (from.gateway !== undefined || to.gateway !== undefined) return false;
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
  const decision =
    standingValue(layers, (layer) => valueOf(layer, receiver, route)) ??
    byClass(query, receives, forceClasses || !observesClasses(layers));
  return closedIfInvalid(decision, layers);
}

export function routeOf(query: InboundQuery, receiver: Session, receives: PermissionClass, layers: Layers): Route {
  const { agent, key, kind, channel, gateway } = receiver;
  const { project } = query.from;
  const from = factsOf(query.from);
  const to = factsOf({ agent, key, kind, channel, gateway, class: receives });
  let powers: Power[] | undefined;
  let marks: string[] | undefined;
  return {
    from,
    // Few rules ask for these two, so they are worked out on demand.
    to: {
      ...to,
      get powers() {
        return (powers ??= powersOf(receiver, layers).receives);
      },
      get marks() {
        return (marks ??= [...(query.toMarks ?? []), ...marksOfSession(to, layers)]);
      },
    },
    via: query.via ? [from, ...query.via.map((hop) => ({ ...factsOf(hop), hearsay: hop.hearsay }))] : [from],
    doubted: query.from.doubted || query.via?.some((hop) => hop.doubted),
    answer: query.answer === true,
    sameProject: () => from.gateway === undefined && project !== undefined && project === projectOf(receiver),
  };
}

/** One layer's value: its strictest matching rule, else its setting. */
export function valueOf(layer: Layer, receiver: Session, route: Route): Decision | undefined {
  const rule = layer.rules.size > 0 ? layer.rules.strictest(route) : undefined;
  if (!rule) return settingOf(layer, receiver);
  const decision: Decision = {
    inbound: rule.document.inbound,
    reason: "rule",
    layer: layer.name,
    rule: rule.document.id,
  };
  if (rule.expires !== Infinity) decision.expires = rule.expires;
  return decision;
}

export function settingOf(layer: Layer, receiver: Session): Decision | undefined {
  const inbound = layer.forAgent(receiver.agent).crossSessionInbound;
  return inbound && { inbound, reason: "setting", layer: layer.name };
}

/** The first trusted value stands, unless an untrusted one is stricter. */
export function standingValue(layers: Layers, valueIn: (layer: Layer) => Decision | undefined): Decision | undefined {
  let standing: Decision | undefined;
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
export function closedIfInvalid<D extends Decision | undefined>(decision: D, layers: Layers): Decision | D {
  const layer = layers.find((each) => each.invalid)?.name;
  if (!layer) return decision;
  const floor: Decision = { inbound: layer === "managed" ? "refuse" : "hold", reason: "policy-invalid", layer };
  const unread = layers.find((each) => each.unread);
  if (unread) floor.fault = `the ${unread.name} policy cannot be read from the store`;
  return decision && isStricter(decision, floor) ? decision : floor;
}

function isStricter(a: Pick<Decision, "inbound">, b: Pick<Decision, "inbound">): boolean {
  return STRICTNESS[a.inbound] > STRICTNESS[b.inbound];
}
