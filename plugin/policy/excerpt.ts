/** What each layer said of one message. The log keeps it, so that a replay needs none of that time's files or settings. */
import { hash } from "node:crypto";
import type { RuleDocument } from "../../schemas/policy.generated.d.ts";
import { classOf } from "./classes.ts";
import { departureRuleOf } from "./departure.ts";
import { routeOf, type LayersOf } from "./inbound.ts";
import { compileLayer, type Layer, type Layers } from "./layer.ts";
import { fold } from "./pattern.ts";
import type {
  Access,
  DepartureQuery,
  Excerpt,
  Excerpts,
  Fact,
  HostSettings,
  InboundQuery,
  ReachQuery,
  Scope,
} from "./policy.ts";
import { observes, selectorsOf } from "./rules.ts";
import { scopeTest } from "./scopes.ts";
import { rootOf, type Session } from "./session.ts";

/** Agents can write some layers, so this limit keeps them from making every log entry long. */
const MAX_MARKS = 20;

const ANY_DEPARTURE = { from: { mark: "*" }, to: { gateway: "*" } };

/** Without `query` or `leaving`, no rule is asked. It gives nothing if the store could not give a layer. */
export function excerptsOf(
  layersOf: (session?: Session) => Layers,
  session?: Session,
  query?: InboundQuery,
  leaving?: DepartureQuery,
): Excerpts | undefined {
  const root = query && session?.parent && rootOf(session);
  const [own, above] = [layersOf(session), root ? layersOf(root) : []];
  if ([...own, ...above].some(({ unread }) => unread)) return undefined;
  return { own: excerpts(own, session, query, leaving), ...(root && { root: excerpts(above, root, query) }) };
}

function excerpts(layers: Layers, session?: Session, query?: InboundQuery, leaving?: DepartureQuery): Excerpt[] {
  const route = session && query && routeOf(query, session, classOf(session, layers).receives, layers);
  const agents = [session, query?.to, query?.from, ...(query?.via ?? [])].flatMap((party) => party?.agent ?? []);
  return layers.flatMap((layer) => {
    const rule = (leaving ? departureRuleOf(layer, leaving) : route && layer.rules.strictest(route))?.document;
    const classed = agents.filter((id) => layer.forAgent(id).class);
    const { classes, powers, isolatePeerMachines } = layer.document;
    const document = defined({
      crossSessionInbound: session && layer.forAgent(session.agent).crossSessionInbound,
      reach: query?.from.agent ? reachIn(layer, query.from.agent) : undefined,
      rules: rule && [
        defined({
          id: rule.id,
          inbound: rule.inbound,
          expires: rule.expires,
          yields: rule.yields,
          context: rule.context === "own" ? rule.context : undefined,
          ...(leaving && ANY_DEPARTURE),
        }),
      ],
      agents: mapping(classed.map((id) => [fold(id), { class: layer.forAgent(id).class }])),
      classes,
      powers,
      isolatePeerMachines,
    });
    const { marks, selects } = traitsOf(layer);
    const more = defined({ invalid: layer.invalid, marks, selects });
    return Object.keys({ ...document, ...more }).length > 0 ? { name: layer.name, document, ...more } : [];
  });
}

/** It gives nothing if even the widest reach leaves the target out. */
export function reachQueryOf(
  from: Session,
  access: Access,
  to: Session,
  layersOf: LayersOf,
  host: HostSettings,
): ReachQuery | undefined {
  const widest = ({ agent }: Session): Layers => [
    compileLayer("managed", { reach: "all", agents: { [fold(agent)]: { reachFromSandbox: true } } }),
  ];
  if (scopeTest(from, access, widest, host)(to)) return undefined;
  const said = (session: Session): Excerpt[] =>
    layersOf(session).map((layer) => {
      const { reach, visibility, reachFromSandbox } = layer.forAgent(session.agent);
      const agents = { [fold(session.agent)]: defined({ reach, visibility, reachFromSandbox }) };
      return { name: layer.name, document: { agents } };
    });
  const layers = { own: said(from), root: from.parent && said(rootOf(from)) };
  return { from, to, access, visibility: host.visibility, layers };
}

export function reachIn(layer: Layer, agent: string): Scope | undefined {
  const { reach, visibility } = layer.forAgent(agent);
  return reach ?? (layer.trusted ? visibility : undefined);
}

type Traits = Pick<Excerpt, "marks" | "selects">;
const traits = new WeakMap<Layer, Traits>();

export function traitsOf(layer: Layer): Traits {
  let known = traits.get(layer);
  if (!known) {
    const marks = Object.entries((layer.trial ?? layer).document.marks ?? {}).slice(0, MAX_MARKS);
    const selects = [...new Set(layer.document.rules?.flatMap(factsSelectedBy))];
    known = {
      marks: mapping(marks.map(([name, sources]) => [fold(name), digestOf(sources)])),
      selects: selects.length > 0 ? selects : undefined,
    };
    traits.set(layer, known);
  }
  return known;
}

export function digestOf(sources: object): string {
  return hash("sha256", JSON.stringify(Object.entries(sources).sort())).slice(0, 8);
}

function factsSelectedBy(rule: RuleDocument): Fact[] {
  if (observes(rule)) return [];
  const others = { class: undefined, power: rule.gains, mark: rule.task?.mark };
  const isSelected = (fact: Fact): unknown => selectorsOf(rule).some((selector) => selector[fact]) || others[fact];
  return (["class", "power", "mark"] as const).filter(isSelected);
}

function mapping<T>(entries: [string, T][]): Record<string, T> | undefined {
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function defined<T extends object>(values: T): T {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as T;
}
