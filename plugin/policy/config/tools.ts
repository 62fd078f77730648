/**
 * The gateway's tool policy for a session: lists, each of which a tool must pass. The SDK does not say which lists
 * apply, nor what its profiles and defaults hold. What stands for those in policies/powers.json is true only of the
 * session tools, the plugin's, and the tools that give a power.
 */
import table from "../../../policies/powers.json" with { type: "json" };
import { fold, matcher } from "../pattern.ts";
import { groupOf, isSubagentKey } from "../session-keys.ts";
import type { Session } from "../session.ts";
import { agentOf, perConfig, type GatewayConfig, type Tools } from "./config.ts";
import type { ConfiguredSession, Model } from "./session.ts";

const SHORTHANDS = new Map(Object.entries(table.gatewayGroups));
const PROFILES = new Map(Object.entries(table.gatewayProfiles));
const ORCHESTRATOR_LOSES = ["sessions_send", "session_status"];
const LEAF_LOSES = ["sessions_list", "sessions_history", "sessions_search", "sessions_spawn", "subagents"];
const DEFAULT_SPAWN_DEPTH = 5;

const rememberUnread = perConfig<boolean>();

export function hasTool(session: ConfiguredSession, tool: string, model?: Model): boolean {
  return allows(listsOf(session, model), tool, session.expandGroups);
}

/** An empty `allow` lets every tool pass, and one that has `write` has `apply_patch` too. */
export function allows(lists: Tools[], tool: string, expand = (names: string[]): string[] => names): boolean {
  const spelledOut = (names: string[]): string[] => names.flatMap((name) => SHORTHANDS.get(fold(name)) ?? fold(name));
  const [name = ""] = spelledOut([tool]);
  const allowing = name === "apply_patch" ? [name, "write"] : [name];
  return lists.every(({ allow = [], alsoAllow = [], deny = [] }) => {
    if (deny.length > 0 && matcher(spelledOut(expand(deny)))(name)) return false;
    return !allow.some(fold) || allowing.some(matcher(spelledOut(expand([...allow, ...alsoAllow]))));
  });
}

/** Whether some list gives one of the plugin's tools by name, and none denies it. A pattern counts only if it is about the plugin. */
export function names(lists: Tools[], tool: string): boolean {
  const given = lists.flatMap(({ allow = [], alsoAllow = [] }) => [...allow, ...alsoAllow]);
  const ours = given.filter((name) => fold(name).startsWith("peers"));
  return ours.length > 0 && allows([{ allow: ours, deny: lists.flatMap(({ deny = [] }) => deny) }], tool);
}

export function listsOf(session: ConfiguredSession, model: Model = session.models[0]!): Tools[] {
  const { config, agent, entry, sandboxed, groupTools } = session;
  const [shared, own] = [config.tools, agentOf(config, agent).tools];
  const role = roleOf(session);
  return [
    ...nestedLists(shared, own),
    ...nestedLists(forModel(shared?.byProvider, model), forModel(own?.byProvider, model)),
    hasUnreadGroupPolicy(session) ? undefined : groupTools,
    sandboxed ? sandboxList(config, agent) : undefined,
    role && shared?.subagents?.tools,
    role && { deny: role === "leaf" ? [...ORCHESTRATOR_LOSES, ...LEAF_LOSES] : ORCHESTRATOR_LOSES },
    { allow: entry.inheritedToolAllow, deny: entry.inheritedToolDeny },
  ].filter((list) => list !== undefined);
}

/** An agent's `profile` and `alsoAllow` take the place of the shared ones. Its `allow` and `deny` apply beside them. */
export function nestedLists(shared: Tools = {}, own: Tools = {}): Tools[] {
  const { profile = shared.profile, alsoAllow = shared.alsoAllow } = own;
  return [{ allow: PROFILES.get(profile ?? "full"), alsoAllow }, shared, own];
}

export function isProfile(allow?: string[]): boolean {
  return PROFILES.values().some((tools) => tools === allow);
}

export function sandboxList(config: GatewayConfig, agent: string): Tools {
  const own = agentOf(config, agent).tools;
  return { allow: table.gatewaySandbox, ...config.tools?.sandbox?.tools, ...own?.sandbox?.tools };
}

function forModel(byProvider: Record<string, Tools> = {}, { provider, model }: Model): Tools | undefined {
  const lists = new Map(Object.entries(byProvider).map(([name, list]) => [fold(name), list]));
  return lists.get(fold(`${provider}/${model}`)) ?? lists.get(fold(provider));
}

type Stored = Pick<ConfiguredSession, "config" | "key" | "entry">;

/** The gateway goes by depth and today's limit, not by the role that it stored at the spawn. */
export function roleOf({ config, key, entry }: Stored): Session["role"] {
  if (!isSubagentKey(key) && !entry.subagentRole && !(entry.spawnedBy && entry.spawnDepth)) return undefined;
  const maxDepth = config.agents?.defaults?.subagents?.maxSpawnDepth ?? DEFAULT_SPAWN_DEPTH;
  return (entry.spawnDepth ?? 1) < maxDepth ? "orchestrator" : "leaf";
}

/** The group chat whose policy binds the session: its own, else its parent's. The config may list it under any of `ids`. */
export function chatOf({ key, entry }: Stored): { channel: string; ids: string[] } | undefined {
  const { channel, id = "" } = groupOf(key) ?? groupOf(entry.spawnedBy ?? "") ?? {};
  const ids = [id, id.replace(/:sender:[^:]+$/, ""), id.replace(/:(topic|sender):.+$/, "")];
  return channel ? { channel, ids } : undefined;
}

/** Whether the session's group chat may have a tool policy that depends on who speaks, or that only its channel reads. */
export function hasUnreadGroupPolicy(session: Stored): boolean {
  const channel = chatOf(session)?.channel;
  if (!channel) return false;
  return rememberUnread(session.config, channel, () =>
    chatLists(session.config.channels?.[channel]).some(
      ({ path }) => path.at(-1) !== "tools" || !path.includes("groups"),
    ),
  );
}

/** Each channel nests its group chats in its own way, but all call a chat's lists `tools` and `toolsBySender`. */
export function chatLists(node: unknown, path: string[] = []): { path: string[]; list: Tools }[] {
  if (typeof node !== "object" || node === null) return [];
  if (path.at(-1) === "tools" || path.at(-1) === "toolsBySender") return [{ path, list: node }];
  return Object.entries(node).flatMap(([key, child]) => chatLists(child, [...path, key]));
}
