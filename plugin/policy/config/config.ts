/** The parts of a gateway's config that say what a session may do and whom it can reach. */
import { fold } from "../pattern.ts";

export interface ToolList {
  profile?: string;
  allow?: string[];
  alsoAllow?: string[];
  deny?: string[];
}

export interface Tools extends ToolList {
  exec?: { mode?: string; security?: string; ask?: string; host?: string };
  elevated?: { enabled?: boolean; allowFrom?: Record<string, unknown[] | undefined> };
  sandbox?: { tools?: ToolList };
  byProvider?: Record<string, ToolList & Pick<Tools, "exec">>;
  gatewayPolicy?: ToolList;
  subagents?: { tools?: ToolList };
  codeMode?: boolean | string | { enabled?: boolean | string; executor?: string };
  web?: { search?: { enabled?: boolean; provider?: string; openaiCodex?: { enabled?: boolean } } };
  sessions?: { visibility?: "self" | "tree" | "agent" | "all" };
  agentToAgent?: { enabled?: boolean; allow?: string[]; send?: string[] };
}

/** What a provider, or one of its models, can be given. */
export interface ModelSettings {
  api?: string;
  baseUrl?: string;
  agentRuntime?: { id?: string };
  compat?: { codeMode?: string };
}

export interface Agent {
  workspace?: string;
  tools?: Tools;
  sandbox?: { mode?: string; sessionToolsVisibility?: string };
  subagents?: { allowAgents?: string[]; maxSpawnDepth?: number };
  runtime?: { type?: string };
  model?: string | { primary?: string; fallbacks?: string[] };
  models?: Record<string, { alias?: string; codeMode?: boolean | string; agentRuntime?: { id?: string } }>;
  params?: object;
}

export interface HostConfig {
  agents?: { defaults?: Agent; entries?: Record<string, Agent>; list?: (Agent & { id: string })[] };
  tools?: Tools;
  models?: {
    mode?: string;
    providers?: Record<string, ModelSettings & { models?: (ModelSettings & { id: string })[] }>;
  };
  mcp?: { servers?: object };
  channels?: Record<string, unknown>;
}

/** Remembers answers for as long as a config lives. The gateway replaces its config object on every change. */
export function perConfig<T>(): (config: object, question: string, answer: () => T) => T {
  const memories = new WeakMap<object, Map<string, T>>();
  return (config, question, answer) => {
    const memory = memories.get(config) ?? new Map<string, T>();
    memories.set(config, memory);
    if (!memory.has(question)) memory.set(question, answer());
    return memory.get(question) as T;
  };
}

/** Each agent that the config lists, with the path to its entry. Older configs keep their agents in `list`. */
export function agentsOf({ agents }: HostConfig): (Agent & { id: string; path: string[] })[] {
  const roster = agents?.entries ? "entries" : "list";
  return Object.entries<Agent & { id?: string }>(agents?.[roster] ?? {}).map(([name, entry]) => ({
    ...entry,
    id: fold(agents?.entries ? name : entry.id!),
    path: ["agents", roster, name],
  }));
}

const rememberAgent = perConfig<Agent & { path: string[] }>();

/** An agent that the config does not list has an empty entry. */
export function agentOf(config: HostConfig, agent: string): Agent & { path: string[] } {
  const find = () =>
    agentsOf(config).find(({ id }) => normalizeAgentId(id) === normalizeAgentId(agent)) ?? {
      path: ["agents", "entries", agent],
    };
  return rememberAgent(config, agent, find);
}

function normalizeAgentId(written: string): string {
  const id = fold(written);
  return /^[a-z0-9][\w-]*$/.test(id) ? id : id.replace(/[^\w-]+/g, "-").replace(/^-+|-+$/g, "");
}
