/**
 * The gateway's tool policy for a session: layers, each of which a tool must pass. The SDK matches names
 * against one layer, but does not say which layers apply, nor what its profiles and defaults hold.
 * What stands here for those is true only of the session tools and of the tools that give a power.
 */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import table from "../../../policies/powers.json" with { type: "json" };
import { fold } from "../../policy/pattern.ts";
import type { Session } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import { type Facts, perConfig } from "./facts.ts";
import { groupOf } from "./keys.ts";
import type { Model } from "./models.ts";

export interface Layer {
  allow?: string[];
  alsoAllow?: string[];
  deny?: string[];
  /** Set for a profile that the manifest puts the plugin's tools in. */
  withPluginTools?: boolean;
}

type ProfiledLayer = Layer & { profile?: string };

const PROFILES: Record<string, string[]> = table.gatewayProfiles;
const ORCHESTRATOR_LOSES = ["sessions_send", "session_status"];
const LEAF_LOSES = ["sessions_list", "sessions_history", "sessions_search", "sessions_spawn", "subagents"];
const DEFAULT_SPAWN_DEPTH = 5;

const rememberUnread = perConfig<boolean>();

export function allows(layers: Layer[], tool: string): boolean {
  return layers.every(({ allow, alsoAllow = [], deny }) =>
    sdk.toolPolicy.createToolPolicyMatcher({ allow: allow?.length ? [...allow, ...alsoAllow] : [], deny })(tool),
  );
}

/** A list can also name a plugin's tool by the plugin's id, or by `group:plugins`. */
export function allowsPluginTool(layers: Layer[], tool: string, pluginId: string): boolean {
  const spelledOut = (list?: string[]): string[] | undefined =>
    list?.map((name) => ([pluginId, "group:plugins"].includes(name.trim().toLowerCase()) ? tool : name));
  const lists = layers
    .filter(({ withPluginTools }) => !withPluginTools)
    .map(({ allow, alsoAllow, deny }) => ({
      allow: spelledOut(allow),
      alsoAllow: spelledOut(alsoAllow),
      deny: spelledOut(deny),
    }));
  return allows(lists, tool);
}

export function layersOf(facts: Facts, model: Model, sandboxed: boolean): Layer[] {
  const shared = facts.config.tools;
  const own = sdk.resolveAgentConfig(facts.config, facts.agent)?.tools;
  const sharedByModel = forModel(shared?.byProvider, model);
  const ownByModel = forModel(own?.byProvider, model);
  const role = roleOf(facts);
  return [
    profileLayer(own, shared),
    profileLayer(ownByModel, sharedByModel),
    shared,
    sharedByModel,
    own,
    ownByModel,
    groupLayer(facts),
    sandboxed ? sandboxLayer(facts.config, facts.agent) : undefined,
    role && shared?.subagents?.tools,
    role && { deny: role === "leaf" ? [...ORCHESTRATOR_LOSES, ...LEAF_LOSES] : ORCHESTRATOR_LOSES },
    { allow: facts.entry.inheritedToolAllow, deny: facts.entry.inheritedToolDeny },
  ].filter((layer) => layer !== undefined);
}

/**
 * Later releases let `byProvider` cap the commands of a provider's models, or of one model, whatever a session's mode.
 * They also have a last list of tools, `gatewayPolicy`, which may not be in force until a restart.
 */
export function hasExecCeiling({ config, agent }: Facts, { provider, model }: Model): boolean {
  const { allow } = (config.tools as { gatewayPolicy?: Layer } | undefined)?.gatewayPolicy ?? {};
  if (allow && !allow.includes("exec")) return true;
  const names = [provider, `${provider}/${model}`].map(fold);
  return [config.tools, sdk.resolveAgentConfig(config, agent)?.tools]
    .flatMap((tools) => Object.entries<Layer & { exec?: { mode?: string } }>(tools?.byProvider ?? {}))
    .some(([name, { exec }]) => names.includes(fold(name)) && (exec?.mode ?? "full") !== "full");
}

export function sandboxLayer(config: OpenClawConfig, agent: string): Layer {
  const own = sdk.resolveAgentConfig(config, agent)?.tools;
  return { allow: table.gatewaySandbox, ...config.tools?.sandbox?.tools, ...own?.sandbox?.tools };
}

/** Whether some layer gives a plugin's tool by name, and none denies it. A pattern counts only if it is about the plugin. */
export function names(layers: Layer[], tool: string, pluginId: string): boolean {
  const isNamedIn = ({ allow = [], alsoAllow = [] }: Layer): boolean => {
    const ours = sdk.toolPolicy.expandToolGroups([...allow, ...alsoAllow]).filter((name) => name.startsWith(pluginId));
    return ours.includes(pluginId) || (ours.length > 0 && allows([{ allow: ours }], tool));
  };
  return layers.some(isNamedIn) && layers.every(({ deny }) => allows([{ deny }], tool));
}

/** The gateway goes by depth and today's limit, not by the role that it stored at the spawn. */
export function roleOf({ config, key, entry }: Facts): Session["role"] {
  if (!sdk.isSubagentSessionKey(key) && !entry.subagentRole && !(entry.spawnedBy && entry.spawnDepth)) return undefined;
  const maxDepth = config.agents?.defaults?.subagents?.maxSpawnDepth ?? DEFAULT_SPAWN_DEPTH;
  return (entry.spawnDepth ?? 1) < maxDepth ? "orchestrator" : "leaf";
}

/** Whether the session's group chat may have a tool policy that depends on who speaks, or that only its channel reads. */
export function hasUnreadGroupPolicy(facts: Facts): boolean {
  const channel = chatOf(facts)?.channel;
  if (!channel) return false;
  return rememberUnread(facts.config, channel, () => {
    const settings: unknown = facts.config.channels?.[channel] ?? {};
    const outsideGroups = JSON.stringify(settings, (name, value: unknown) => (name === "groups" ? undefined : value));
    return outsideGroups.includes('"tools":{') || JSON.stringify(settings).includes('"toolsBySender":{');
  });
}

function profileLayer(own?: ProfiledLayer, shared?: ProfiledLayer): Layer {
  const profile = own?.profile ?? shared?.profile ?? "full";
  const alsoAllow = own?.alsoAllow ?? shared?.alsoAllow;
  return { allow: PROFILES[profile], alsoAllow, withPluginTools: profile !== "minimal" };
}

function forModel(byProvider: Record<string, ProfiledLayer> = {}, { provider, model }: Model) {
  const layers = new Map(Object.entries(byProvider).map(([name, layer]) => [name.trim().toLowerCase(), layer]));
  return layers.get(`${provider}/${model}`.toLowerCase()) ?? layers.get(provider.toLowerCase());
}

/** The group chat whose policy binds the session: its own, else its parent's. */
function chatOf({ key, entry }: Facts) {
  return groupOf(key) ?? groupOf(entry.spawnedBy ?? "");
}

function groupLayer(facts: Facts): Layer | undefined {
  const chat = chatOf(facts);
  if (!chat || hasUnreadGroupPolicy(facts)) return undefined;
  return sdk.resolveChannelGroupToolsPolicy({
    cfg: facts.config,
    channel: chat.channel,
    groupId: chat.id,
    groupIdCandidates: [chat.id.replace(/:sender:[^:]+$/, ""), chat.id.replace(/:(topic|sender):.+$/, "")],
    accountId: sdk.deliveryContextFromSession(facts.entry)?.accountId,
  });
}
