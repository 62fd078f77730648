/** Where a session's files are, and where the gateway keeps its own. */
import { readFileSync } from "node:fs";
import { dirname, join, posix, resolve } from "node:path";
import JSON5 from "json5";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { perConfig } from "../../policy/config/config.ts";
import { expandHome } from "../../policy/real-path.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Facts } from "./facts.ts";
import { kindOf } from "./keys.ts";

export interface SessionFolders {
  /** Its agent's workspace, which has the prompt files and memory notes. */
  workspace: string;
  /** Its agent's folder in the gateway's state, which has the skills that the agent made. */
  agentDir: string;
  /** The folder from which its relative paths start. */
  cwd: string;
  /** For a sandboxed session: the host's folders, and where its tools see them. The innermost comes first. */
  mounts: { inside: string; host: string }[];
}

const MAX_INCLUDE_DEPTH = 10;
const rememberFiles = perConfig<string[]>();

/**
 * Where several agents are declared, the system agent's turns from a chat run in the gateway's default workspace, and
 * its other turns in a workspace of its own. Both count as that agent's.
 */
export function defaultWorkspaceOf({ agents }: OpenClawConfig, agent: string, stateDir: string): string | undefined {
  const { ownership, defaults, entries = {} } = agents ?? {};
  const isSystemAgent = ownership === "explicit" && sdk.normalizeAgentId(defaults?.systemAgent?.agentId) === agent;
  if (!isSystemAgent || entries[agent]?.workspace || Object.keys(entries).length < 2) return undefined;
  return resolve(expandHome(defaults?.workspace?.trim() || join(stateDir, "workspace")));
}

export function sessionFoldersOf(
  facts: Facts,
  workspace: string,
  stateDir: string,
  sandboxed: boolean,
): SessionFolders {
  const { config, agent, key, entry } = facts;
  const { defaults, entries } = config.agents ?? {};
  const isScheduled = ["cron", "hook"].includes(kindOf(key));
  const configured = isScheduled ? undefined : (entries?.[agent]?.cwd ?? defaults?.cwd)?.trim();
  const root = entry.sessionRoot ?? entry.spawnedWorkspaceDir ?? workspace;
  const cwd = entry.spawnedCwd ?? (configured ? resolve(expandHome(configured)) : root);
  const agentDir = join(stateDir, "agents", agent, "agent");
  if (!sandboxed) return { workspace, agentDir, cwd, mounts: [] };

  const [shared, own] = [defaults?.sandbox?.docker, sdk.resolveAgentConfig(config, agent)?.sandbox?.docker];
  const binds = [...(shared?.binds ?? []), ...(own?.binds ?? [])].map((bind) => bind.split(/:(?=\/)|:\w+$/));
  const mounts = [[cwd, own?.workdir ?? shared?.workdir ?? "/workspace"], [workspace, "/agent"], ...binds]
    .map(([host = "", inside = host]) => ({ host, inside: posix.resolve(inside) }))
    .sort((a, b) => b.inside.length - a.inside.length);
  return { workspace, agentDir, cwd, mounts };
}

/** The gateway's config with the files that it includes, and each place in which it keeps state. */
export function gatewayFilesOf(config: OpenClawConfig, stateDir: string, configFile: string): string[] {
  return rememberFiles(config, configFile, () => {
    const elsewhere = sdk.listAgentIds(config).flatMap((agentId) => [
      sdk.resolveAgentConfig(config, agentId)?.agentDir ?? [],
      // eslint-disable-next-line no-restricted-properties -- This is the gateway's store of sessions.
      config.session?.store ? dirname(sdk.resolveStorePath(config.session.store, { agentId })) : [],
    ]);
    // The process's own folder shows its environment, which can hold the gateway's token.
    const environment = join("/proc", String(process.pid));
    return [
      stateDir,
      environment,
      ...withIncludes(configFile),
      ...elsewhere.flat().map((path) => resolve(expandHome(path))),
    ];
  });
}

/** The gateway's config does not say which files it was put together from. */
function withIncludes(file: string, depth = 0): string[] {
  const included: string[] = [];
  try {
    JSON5.parse(readFileSync(file, "utf8"), (key, value: string | string[]) => {
      if (key === "$include") included.push(...[value].flat().map((name) => resolve(dirname(file), name)));
      return value;
    });
  } catch {
    // The gateway cannot take includes from a file that is missing or broken either.
  }
  return [file, ...(depth < MAX_INCLUDE_DEPTH ? included.flatMap((other) => withIncludes(other, depth + 1)) : [])];
}
