/** What a session may run. Wherever the answer could be either, the session is `opaque`. */
import { fold } from "../pattern.ts";
import { toolAccessOf } from "../powers.ts";
import { isSubagentKey } from "../session-keys.ts";
import type { Powers, ToolAccess } from "../session.ts";
import { perConfig } from "./config.ts";
import { execHostOf, execModeOf, hasExecCeiling, mayElevate, NO_APPROVALS } from "./exec.ts";
import { mayRunCodeOnNode } from "./models.ts";
import { OWN_HARNESS, type ConfiguredSession } from "./session.ts";
import { allows, hasTool, hasUnreadGroupPolicy, listsOf } from "./tools.ts";

export function powersOf(session: ConfiguredSession, approvals = NO_APPROVALS): Powers {
  const { models, sandboxed } = session;
  const execByModel = (some: ConfiguredSession): boolean[] => models.map((model) => hasTool(some, "exec", model));
  const hasExec = execByModel(withoutDoubtfulLimits(session));
  const { mode: execMode, runsUnanswered } = execModeOf(session, approvals);
  const powers = {
    mode: session.entry.permissionMode,
    execMode,
    sandboxed,
    exec: hasExec.includes(true),
    allowlisted: approvals.allowlisted,
    capped: models.some((model) => hasExecCeiling(session, model)) || undefined,
    scriptsOnHost: models.some((model) => mayRunCodeOnNode(session, model)) || undefined,
  };

  const harness = models.find((model) => model.harness !== OWN_HARNESS)?.harness;
  if (harness) return { ...powers, opaque: `it can run on ${harness}, which has a shell of its own` };
  if (!powers.exec) return powers;

  const asks = (powers.mode ?? execMode) !== "full";
  if (asks && (powers.mode || !runsUnanswered)) return powers;

  const host = execHostOf(session);
  if (host === "sandbox" && !mayElevate(session)) return { ...powers, exec: sandboxed };

  const doubts = [
    host === "sandbox" && "elevated commands leave its sandbox",
    host === "node" && "its commands run on a node, under that node's approvals",
    sandboxed && "its commands run outside its sandbox",
    asks && "its commands run when nobody answers the prompt",
    hasExec.includes(false) && "only some of its models have exec",
    execByModel(session).includes(false) &&
      "it lacks exec only as a sub-agent, and not every gateway keeps it from such a child",
    hasUnreadGroupPolicy(session) && "its channel decides which tools it has",
  ];
  const opaque = doubts.find((doubt) => doubt !== false);
  return opaque ? { ...powers, opaque } : powers;
}

const rememberTools = perConfig<ToolAccess>();

/** Where the group's own tool policy cannot be read, the session is sure of no tool. */
export function toolsOf(session: ConfiguredSession): ToolAccess {
  const { config, models, expandGroups } = session;
  const readings = [session, withoutDoubtfulLimits(session)].flatMap((some) =>
    models.map((model) => listsOf(some, model)),
  );
  const doubt = hasUnreadGroupPolicy(session) ? [false] : [];
  return rememberTools(config, JSON.stringify([readings, doubt]), () => {
    const named = readings.flat().flatMap(({ allow = [], alsoAllow = [] }) => [...allow, ...alsoAllow]);
    const passes = (tool: string): boolean[] => [...readings.map((one) => allows(one, tool, expandGroups)), ...doubt];
    return toolAccessOf(passes, named, Object.keys(config.mcp?.servers ?? {}));
  });
}

/**
 * Some releases bind a child in another agent by its parent's tool limits, and a visible child by those of sub-agents.
 * Others do not, and nothing tells which.
 */
function withoutDoubtfulLimits(session: ConfiguredSession): ConfiguredSession {
  const { agent, key, entry } = session;
  if (!entry.spawnedBy) return session;
  const isAnothers = !fold(entry.spawnedBy).startsWith(`agent:${agent}:`);
  const inherited = isAnothers && { inheritedToolAllow: [], inheritedToolDeny: [] };
  const role = !isSubagentKey(key) && { spawnDepth: undefined, subagentRole: undefined };
  return { ...session, entry: { ...entry, ...inherited, ...role } };
}
