/** The rules that a message meets as it leaves for another gateway: those with both `from.mark` and `to.gateway`. */
import { MAX_OBSERVED_RULES, standingValue } from "./inbound.ts";
import { enforcing, type Layer, type Layers } from "./layer.ts";
import type { Decision, DepartureQuery } from "./policy.ts";
import { POWERS } from "./powers.ts";
import { STRICTNESS, type Rule, type RuleInput } from "./rules.ts";
import { factsOf } from "./selector.ts";

/** `layers` are the sender's. Nothing can be confined on another gateway, so `confine` holds. */
export function decideDeparture(query: DepartureQuery, layers: Layers): Decision {
  const judge = (stack: Layers): Decision =>
    standingValue(stack, (layer) => valueOf(layer, query)) ?? { inbound: "accept", reason: "rule" };
  const decision = judge(layers);
  const observed: Decision["observed"] = layers
    .flatMap(({ name, trial }) => (trial ? judge(enforcing(layers, name)) : []))
    .filter(({ inbound }) => STRICTNESS[inbound] > STRICTNESS[decision.inbound]);
  for (const layer of layers) {
    for (const tried of layer.rules.observing(routeOf(query)).filter(meetsDepartures).slice(0, MAX_OBSERVED_RULES)) {
      const trial = judge(layers.map((each) => (each === layer ? { ...layer, tried } : each)));
      if (trial.inbound !== decision.inbound) observed.push({ ...trial, observingRule: tried.document.id });
    }
  }
  return observed.length > 0 ? { ...decision, observed } : decision;
}

export function departureRuleOf({ rules, tried }: Layer, query: DepartureQuery): Rule | undefined {
  return rules.matching(routeOf(query), tried).find(meetsDepartures);
}

function valueOf(layer: Layer, query: DepartureQuery): Decision | undefined {
  const rule = departureRuleOf(layer, query);
  if (!rule) return undefined;
  const { id, inbound } = rule.document;
  const expires = rule.expires === Infinity ? undefined : rule.expires;
  return { inbound: inbound === "confine" ? "hold" : inbound, reason: "rule", layer: layer.name, rule: id, expires };
}

function meetsDepartures({ document: { from, to } }: Rule): boolean {
  return Boolean(from?.mark && to?.gateway);
}

function routeOf({ sender, receiver, via, answer = false, task }: DepartureQuery): RuleInput {
  return {
    from: factsOf(sender),
    to: factsOf({ ...receiver, powers: POWERS }),
    via: [sender, ...via].map((hop) => ({ ...factsOf(hop), hearsay: hop.hearsay })),
    answer,
    task,
    sameProject: () => false,
  };
}
