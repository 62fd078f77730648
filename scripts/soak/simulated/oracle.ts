/** The inbound decision, written a second time from docs/policy.md. It shares no code with the plugin. */

export const VALUES = ["accept", "hold", "refuse"] as const;
export type Value = (typeof VALUES)[number];
export type Class = "unknown" | "prompting" | "bypassing";

export interface Rule {
  id: string;
  from?: { agent?: string; class?: Class };
  to?: { agent: string };
  via?: { agent: string };
  inbound: Value;
  expires?: string;
}

export interface Layer {
  /** What is in force: while the layer is invalid, its last valid version. */
  document: { crossSessionInbound?: Value; rules?: Rule[] };
  invalid?: boolean;
}

export type Layers = Record<"managed" | "session" | "gateway" | "project", Layer>;

export interface Route {
  from: { agent?: string; class: Class };
  to: { agent: string; class: Class };
  /** The agents whose words led to the message. */
  via: readonly string[];
}

/** A `class hold` is the one kind that always-allow, an own child or an awaited reply gets past. */
export type Verdict = Value | "class hold";

export function decide(layers: Layers, route: Route): Verdict {
  const value = standing(layers, route);
  if (value) return value;
  return (route.from.class === "bypassing") === (route.to.class === "bypassing") ? "accept" : "class hold";
}

/** What the layers say, if anything. Without a route, only their settings count. */
export function standing({ managed, session, gateway, project }: Layers, route?: Route): Value | undefined {
  const valueOf = ({ document: { rules = [], crossSessionInbound } }: Layer) =>
    strictest(rules.filter((rule) => route && matches(rule, route)).map(({ inbound }) => inbound)) ??
    crossSessionInbound;
  return strictest([
    valueOf(managed) ?? valueOf(session) ?? valueOf(gateway),
    valueOf(project) === "accept" ? undefined : valueOf(project),
    gateway.invalid || project.invalid ? "hold" : undefined,
    managed.invalid ? "refuse" : undefined,
  ]);
}

export function firmest(verdicts: Verdict[]): Verdict {
  return (["refuse", "hold", "class hold", "accept"] as const).find((verdict) => verdicts.includes(verdict))!;
}

export function lower(one: Class, other: Class): Class {
  return (["unknown", "prompting", "bypassing"] as const).find((each) => each === one || each === other)!;
}

function matches({ from, to, via }: Rule, route: Route): boolean {
  const fits = (wanted?: string, actual?: string) => wanted === undefined || wanted === actual;
  return (
    fits(from?.agent, route.from.agent) &&
    fits(from?.class, route.from.class) &&
    fits(to?.agent, route.to.agent) &&
    (!via || via.agent === route.from.agent || route.via.includes(via.agent))
  );
}

function strictest(values: (Value | undefined)[]): Value | undefined {
  return VALUES.findLast((value) => values.includes(value));
}
