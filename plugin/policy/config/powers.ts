/** What a session may run. Wherever the answer could be either, the session is `unsure` or `opaque`. */
import { fold } from "../pattern.ts";
import { toolAccessOf } from "../powers.ts";
import { isSubagentKey } from "../session-keys.ts";
import type { Powers, ToolAccess } from "../session.ts";
import { perConfig } from "./config.ts";
import { execHostOf, execModeOf, hasExecCeiling, mayElevate, NO_APPROVALS } from "./exec.ts";
import { mayRunCodeOnNode } from "./models.ts";
import { asksMore, hasOwnShell, ownToolWorks, whyUnseen } from "./runtimes.ts";
import { OWN_HARNESS, type ConfiguredSession } from "./session.ts";
import { allows, hasTool, hasUnreadGroupPolicy, listsOf } from "./tools.ts";

export function powersOf(session: ConfiguredSession, approvals = NO_APPROVALS): Powers {
  const { models, sandboxed } = session;
  const execByModel = (some: ConfiguredSession): boolean[] => models.map((model) => hasTool(some, "exec", model));
  const hasExec = execByModel(withoutDoubtfulLimits(session));
  const { mode: execMode, runsUnanswered } = execModeOf(session, approvals);
  const runtimes = [...new Set(models.map(({ harness }) => harness))].filter((harness) => harness !== OWN_HARNESS);
  const powers = {
    mode: session.entry.permissionMode,
    execMode,
    sandboxed,
    exec: hasExec.includes(true),
    allowlisted: approvals.allowlisted,
    capped: models.some((model) => hasExecCeiling(session, model) || asksMore(session, model, execMode)) || undefined,
    scriptsOnHost: models.some((model) => mayRunCodeOnNode(session, model)) || undefined,
    ...(runtimes.length > 0 && { runtimes }),
  };

  // The gateway lets the plugin stop a turn that falls back on a CLI backend, so only that turn cannot be confined.
  const unseen = models.filter((model) => whyUnseen(session, model));
  const always = unseen.find((model) => model === models[0] || !model.harness.endsWith("-cli"));
  if (always) return { ...powers, opaque: whyUnseen(session, always) };
  const isDenied = ["read-only", "deny"].includes(powers.mode ?? execMode);
  const beyond = models.find((model, n) => (sandboxed || !hasExec[n]) && !isDenied && hasOwnShell(session, model));
  const where = sandboxed ? "outside its sandbox" : "although it lacks exec";
  const unsure = unseen[0]
    ? whyUnseen(session, unseen[0])
    : beyond && `it can run on ${beyond.harness}, which has a shell ${where}`;
  if (unsure) return { ...powers, exec: true, unsure };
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
  const own = (tool: string): boolean[] => models.flatMap((model) => ownToolWorks(session, model, tool) ?? []);
  return rememberTools(config, JSON.stringify([readings, doubt, own("read"), own("web_fetch")]), () => {
    const named = readings.flat().flatMap(({ allow = [], alsoAllow = [] }) => [...allow, ...alsoAllow]);
    const passes = (tool: string): boolean[] => [
      ...readings.map((one) => allows(one, tool, expandGroups)),
      ...doubt,
      ...own(tool),
    ];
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
