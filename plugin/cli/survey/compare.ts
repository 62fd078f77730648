/** What a draft opens and closes, compared with an earlier config or policy. */
import type { Diagnostic } from "../../policy/document/diagnostic.ts";
import { isGatewayConfig } from "../other-files.ts";
import type { Graph, AgentPath } from "./graph.ts";
import { readGraph, type SurveyOptions } from "./survey.ts";

/** From the most open to the least. */
const REACHES = ["delivered", "answers only", "confined", "held", "closed"] as const;
type Reach = (typeof REACHES)[number];

export interface PairChange {
  from: string;
  to: string;
  was: Reach;
  now: Reach;
  opens: boolean;
}

export interface Comparison {
  /** There is no error, and no route opens. */
  ok: boolean;
  /** One shortest route for each pair of a sender and an agent with commands that gains or loses its route. */
  opened: AgentPath[];
  closed: AgentPath[];
  /** The pairs for which a direct message gets a different result. The pairs that open come first. */
  changed: PairChange[];
  errors: Diagnostic[];
  notes: string[];
}

/** `old` is a gateway's config, or a policy to try on the same config. */
export function compare(options: SurveyOptions, old: string): Comparison {
  const draft = readGraph(options);
  const { config, managed } = options;
  const before = readGraph(isGatewayConfig(old) ? { config: old, managed } : { config, managed, policy: old });
  // Ignore that the plugin was off in the old config. Otherwise the change that turns it on would fail the check.
  const earlier = before.errors.filter(({ path }) => !before.graph || !path?.startsWith("plugins."));
  const errors = [...new Map([...draft.errors, ...earlier].map((one) => [JSON.stringify(one), one])).values()];
  const { notes } = draft;
  if (!draft.graph || !before.graph) return { ok: false, opened: [], closed: [], changed: [], errors, notes };

  const [was, now] = [routesOf(before.graph), routesOf(draft.graph)];
  const opened = missingFrom(was, now);
  const changed = changesOf(reachesOf(before.graph), reachesOf(draft.graph));
  return { ok: errors.length + opened.length === 0, opened, closed: missingFrom(now, was), changed, errors, notes };
}

/** A route also counts as new if its sender could only answer before, or can now pass on a stranger's text. */
function routesOf(graph: Graph): Map<string, AgentPath> {
  const routes = new Map<string, AgentPath>();
  for (const name of graph.names) {
    for (const unasked of [true, false]) {
      for (const route of [...graph.routesFrom(name, { unasked }), ...graph.untrustedRoutesFrom(name, { unasked })])
        routes.set(JSON.stringify([endsOf(route), unasked, route[0]!.untrustedBy !== undefined]), route);
    }
  }
  return routes;
}

function endsOf(route: AgentPath): string {
  return JSON.stringify([route[0]!.from, route.at(-1)!.to]);
}

function missingFrom(known: Map<string, AgentPath>, all: Map<string, AgentPath>): AgentPath[] {
  const missing = [...all].flatMap(([key, route]) => (known.has(key) ? [] : [route]));
  return [...Map.groupBy(missing, endsOf).values()].map(([first]) => first!);
}

function reachesOf(graph: Graph): Map<string, Reach> {
  const reaches = new Map<string, Reach>();
  for (const name of graph.names) {
    const { held, confined, delivered, answersOnly } = graph.sender(name);
    const lists = { held, confined, delivered, "answers only": answersOnly };
    for (const [reach, others] of Object.entries(lists))
      for (const other of others) reaches.set(JSON.stringify([name, other]), reach as Reach);
  }
  return reaches;
}

function changesOf(before: Map<string, Reach>, after: Map<string, Reach>): PairChange[] {
  const changes = [...new Set([...before.keys(), ...after.keys()])].flatMap((pair) => {
    const [from, to] = JSON.parse(pair) as [string, string];
    const [was, now] = [before.get(pair) ?? "closed", after.get(pair) ?? "closed"];
    return was === now ? [] : [{ from, to, was, now, opens: REACHES.indexOf(now) < REACHES.indexOf(was) }];
  });
  return changes.sort((a, b) => Number(b.opens) - Number(a.opens));
}
