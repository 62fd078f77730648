/** What a session may run. Wherever the answer could be either, the session is `opaque`. */
import { toolAccessOf } from "../../policy/powers.ts";
import type { Powers, ToolAccess } from "../../policy/session.ts";
import type { Approvals } from "../sdk/modules.ts";
import { sdk } from "../sdk/sdk.ts";
import { mayRunCodeOnNode } from "./code-mode.ts";
import { execHostOf, execModeOf, mayElevate } from "./exec-mode.ts";
import { perConfig, type Facts } from "./facts.ts";
import { addressOfId } from "./keys.ts";
import { harnessOf, modelOf, OWN_HARNESS, standInsOf } from "./models.ts";
import { allows, hasExecCeiling, hasUnreadGroupPolicy, layersOf, type Layer } from "./tool-policy.ts";

export function powersOf(facts: Facts, sandboxed: boolean, approvals: Approvals): Powers {
  const models = [modelOf(facts), ...standInsOf(facts)];
  const execByModel = (some: Facts): boolean[] =>
    models.map((model) => allows(layersOf(some, model, sandboxed), "exec"));
  const hasExec = execByModel(withoutDoubtfulLimits(facts));
  const { mode: execMode, runsUnanswered } = execModeOf(facts, approvals);
  const powers = {
    mode: facts.entry.permissionMode,
    execMode,
    sandboxed,
    exec: hasExec.includes(true),
    allowlisted: approvals.allowlisted,
    capped: models.some((model) => hasExecCeiling(facts, model)) || undefined,
    scriptsOnHost: models.some((model) => mayRunCodeOnNode(facts.config, facts.agent, model)) || undefined,
  };

  const harness = models.map((model) => harnessOf(facts, model)).find((name) => name !== OWN_HARNESS);
  if (harness) return { ...powers, opaque: `it can run on ${harness}, which has a shell of its own` };
  if (!powers.exec) return powers;

  const asks = (powers.mode ?? execMode) !== "full";
  if (asks && (powers.mode || !runsUnanswered)) return powers;

  const host = execHostOf(facts, sandboxed);
  if (host === "sandbox" && !mayElevate(facts)) return { ...powers, exec: sandboxed };

  const doubts = [
    host === "sandbox" && "elevated commands leave its sandbox",
    host === "node" && "its commands run on a node, under that node's approvals",
    sandboxed && "its commands run outside its sandbox",
    asks && "its commands run when nobody answers the prompt",
    hasExec.includes(false) && "only some of its models have exec",
    execByModel(facts).includes(false) &&
      "it lacks exec only as a sub-agent, and not every gateway keeps it from such a child",
    hasUnreadGroupPolicy(facts) && "its channel decides which tools it has",
  ];
  const opaque = doubts.find((doubt) => doubt !== false);
  return opaque ? { ...powers, opaque } : powers;
}

const rememberTools = perConfig<ToolAccess>();

/** Where the group's own tool policy cannot be read, the session is sure of no tool. */
export function toolsOf(facts: Facts, sandboxed: boolean): ToolAccess {
  const models = [modelOf(facts), ...standInsOf(facts)];
  const readings = [facts, withoutDoubtfulLimits(facts)].flatMap((some) =>
    models.map((model) => layersOf(some, model, sandboxed)),
  );
  const doubt = hasUnreadGroupPolicy(facts) ? [false] : [];
  return rememberTools(facts.config, JSON.stringify([readings, doubt]), () => {
    const named = readings.flat().flatMap(({ allow = [], alsoAllow = [] }) => [...allow, ...alsoAllow]);
    const passes = (tool: string): boolean[] => [...readings.map((layers) => allows(withMcp(layers), tool)), ...doubt];
    return toolAccessOf(passes, named, Object.keys(facts.config.mcp?.servers ?? {}));
  });
}

/** An allow list can give every MCP tool under two further names. */
function withMcp(layers: Layer[]): Layer[] {
  const spelledOut = (list?: string[]): string[] | undefined =>
    list?.map((name) => (["bundle-mcp", "group:plugins"].includes(name.trim().toLowerCase()) ? "*__*" : name));
  return layers.map(({ allow, alsoAllow, deny }) => ({
    allow: spelledOut(allow),
    alsoAllow: spelledOut(alsoAllow),
    deny: spelledOut(deny),
  }));
}

/**
 * Some releases bind a child in another agent by its parent's tool limits, and a visible child by those of sub-agents.
 * Others do not, and nothing tells which.
 */
function withoutDoubtfulLimits(facts: Facts): Facts {
  const { agent, key, entry } = facts;
  if (!entry.spawnedBy) return facts;
  const inherited = addressOfId(entry.spawnedBy)?.agent !== agent && { inheritedToolAllow: [], inheritedToolDeny: [] };
  const role = !sdk.isSubagentSessionKey(key) && { spawnDepth: undefined, subagentRole: undefined };
  return { ...facts, entry: { ...entry, ...inherited, ...role } };
}
