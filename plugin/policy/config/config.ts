/** A gateway's config and its agents. schemas/gateway-config.schema.json has the keys that are read. */
import type { Agent, GatewayConfig } from "../../../schemas/gateway-config.generated.d.ts";
import { fold } from "../pattern.ts";

export type { GatewayConfig, Provider, Tools } from "../../../schemas/gateway-config.generated.d.ts";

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
export function agentsOf({ agents }: GatewayConfig): (Agent & { id: string; path: string[] })[] {
  const roster = agents?.entries ? "entries" : "list";
  return Object.entries<Agent & { id?: string }>(agents?.[roster] ?? {}).map(([name, entry]) => ({
    ...entry,
    id: fold(agents?.entries ? name : entry.id!),
    path: ["agents", roster, name],
  }));
}

const rememberAgent = perConfig<Agent & { path: string[] }>();

/** An agent that the config does not list has an empty entry. */
export function agentOf(config: GatewayConfig, agent: string): Agent & { path: string[] } {
  const find = () =>
    agentsOf(config).find(({ id }) => normalizeAgentId(id) === normalizeAgentId(agent)) ?? {
      path: ["agents", "entries", agent],
    };
  return rememberAgent(config, agent, find);
}

/** A gateway whose config lists no agent has one. */
export function agentIdsOf(config: GatewayConfig): string[] {
  const ids = agentsOf(config).map(({ id }) => id);
  return ids.length > 0 ? ids : ["main"];
}

function normalizeAgentId(written: string): string {
  const id = fold(written);
  return /^[a-z0-9][\w-]*$/.test(id) ? id : id.replace(/[^\w-]+/g, "-").replace(/^-+|-+$/g, "");
}
