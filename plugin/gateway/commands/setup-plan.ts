/**
 * What `setup` would change in a gateway's config. It only adds, and never reverses a choice on an optional setting.
 */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { agentIdsOf, type GatewayConfig } from "../../policy/config/config.ts";
import { configuredOf } from "../../policy/config/configured.ts";
import { groupByLimit } from "../../policy/config/runtime-limits.ts";
import { listOf } from "../../policy/pattern.ts";
import { ownersOf } from "../channels/owners.ts";
import { traitsOf } from "../channels/traits.ts";
import { promptKeysTurnedOff } from "../sdk/hook-permissions.ts";

export interface Edit {
  path: string[];
  before: unknown;
  after: unknown;
}

export interface Offer {
  name: string;
  why: string;
  /** The plugin does not work properly without it. */
  needed?: boolean;
  /** What a person should know before choosing it. */
  notes?: string[];
  edits: Edit[];
}

export const PRESETS = {
  recommended: "Agents may message each other, and a person is asked about risky actions",
  strict: "As recommended, but a session that has ever read untrusted text reaches only side sessions",
  personal: "One person, several agents: sessions may message and read each other",
  team: "Several people: sessions may message any other, and read only what they spawned",
  "public-facing": "Strangers talk to agents named public or public-*, whose messages need a person",
  "locked-down": "A person approves every message",
  off: "No messages between sessions",
};

const ENTRY = ["plugins", "entries", "peers"];
const WRITE_FIRST = "Write to the bot once, because it may not be able to start a chat.";
const QUICKJS = "code-mode-quickjs";
export const POLICY = [...ENTRY, "config", "policy"];

/** The settings that the config still lacks. `launchers` is the folder that holds `openclaw-peers`. */
export function offersFor(config: OpenClawConfig, launchers: string): Offer[] {
  const { plugins, gateway, tools, agents } = config;
  const entry = plugins?.entries?.peers;
  const edit = (path: string[], before: unknown, after: unknown, when = before !== after): Edit[] =>
    when ? [{ path, before, after }] : [];
  const include = (path: string[], list: string[] = [], item: string): Edit[] =>
    edit(path, list.length > 0 ? list : undefined, [...list, item], !list.includes(item));
  // An agent's own list takes the place of the shared one.
  const ownPaths = Object.entries(agents?.entries ?? {}).filter(([, agent]) => agent.tools?.exec?.pathPrepend);

  const codeMode = typeof tools?.codeMode === "object" ? tools.codeMode : { enabled: tools?.codeMode ?? "auto" };
  const quickJsIsOff = plugins?.deny?.includes(QUICKJS) || plugins?.entries?.[QUICKJS]?.enabled === false;
  const offers: Offer[] = [
    {
      name: "hooks",
      why: "Let the plugin load, and check each turn that another session starts",
      needed: true,
      edits: [
        ...edit([...ENTRY, "enabled"], entry?.enabled, true),
        ...(plugins?.allow?.length ? include(["plugins", "allow"], plugins.allow, "peers") : []),
        ...edit([...ENTRY, "hooks", "allowConversationAccess"], entry?.hooks?.allowConversationAccess, true),
        ...promptKeysTurnedOff(entry?.hooks).flatMap((key) => edit([...ENTRY, "hooks", key], false, true)),
      ],
    },
    {
      name: "cards",
      why: "Show a held message's text in an owner's direct chat, and keep the channel from giving it to that chat's agent",
      edits: ownersOf(config).chats.flatMap(({ historySetting }) =>
        historySetting ? edit(historySetting, valueAt(config, historySetting), 0) : [],
      ),
    },
    {
      name: "scripts",
      why: "Run Code Mode's scripts in QuickJS. On the default executor, a session without a shell could still reach the host",
      edits: edit(
        ["tools", "codeMode"],
        tools?.codeMode,
        { ...codeMode, executor: "quickjs" },
        !("executor" in codeMode) && !quickJsIsOff,
      ),
    },
    {
      name: "page",
      why: "Show the Peers page in the Control UI. Any installed plugin can then run its own page there",
      edits: edit(
        ["gateway", "controlUi", "experimental", "customPlugins"],
        undefined,
        true,
        gateway?.controlUi?.experimental?.customPlugins === undefined,
      ),
    },
    {
      name: "path",
      why: "Put openclaw-peers on the PATH of each session's commands",
      edits: [
        ...include(["tools", "exec", "pathPrepend"], tools?.exec?.pathPrepend, launchers),
        ...ownPaths.flatMap(([id, agent]) =>
          include(["agents", "entries", id, "tools", "exec", "pathPrepend"], agent.tools?.exec?.pathPrepend, launchers),
        ),
      ],
    },
  ];
  return offers.filter(({ edits }) => edits.length > 0);
}

function valueAt(config: object, path: string[]): unknown {
  return path.reduce<unknown>((node, key) => (node as Record<string, unknown> | undefined)?.[key], config);
}

/** Says where holds will be put to a person, or what to set so that they are. */
export function describeOwners(config: OpenClawConfig): string[] {
  const { chats, obstacles } = ownersOf(config);
  const names = chats.map(({ owner }) => owner).join(", ");
  return [
    chats.length > 0
      ? `Held messages are posted to ${names}.`
      : "No owner can be reached in a chat, so held messages show only in the Control UI and in openclaw peers held.",
    ...new Set(chats.flatMap(({ route }) => traitsOf(config, route).toDo ?? WRITE_FIRST).map((line) => `  ${line}`)),
    ...obstacles.flatMap(({ text, fix }) => [`  Holds cannot be decided in chat, because ${text}.`, `  Fix: ${fix}`]),
  ];
}

/** Says which agents a runtime limits, and what would help. */
export function describeRuntimes(config: GatewayConfig): string[] {
  return groupByLimit(agentIdsOf(config), (agent) =>
    configuredOf(config, { agent, key: `agent:${agent}:main`, kind: "main" }),
  ).flatMap(({ text, fix, limited }) => [`For ${limited.join(", ")}, ${text}.`, `  Fix: ${fix}`]);
}

export function policyIn(config: OpenClawConfig): unknown {
  return config.plugins?.entries?.peers?.config?.policy;
}

/** The preset that a policy consists of, if it has nothing of its own. */
export function presetOf(policy: unknown): string | undefined {
  const document = (typeof policy === "string" ? { extends: policy } : (policy ?? {})) as { extends?: unknown };
  const [name, ...others] = listOf(document.extends);
  const isAlone = others.length === 0 && Object.keys(document).length === 1;
  return isAlone ? /^preset:([\w-]+)$/.exec(String(name))?.[1] : undefined;
}

export function offerPreset(config: OpenClawConfig, preset: string): Offer {
  const edit = { path: POLICY, before: policyIn(config), after: { extends: [`preset:${preset}`] } };
  return { name: "policy", why: `Use the ${preset} preset as the policy`, edits: [edit] };
}

export function applyEdit(config: object, { path, after }: Edit): void {
  type Node = Record<string, unknown>;
  const holder = path.slice(0, -1).reduce((node, key) => (node[key] ??= {}) as Node, config as Node);
  if (after === undefined) delete holder[path.at(-1)!];
  else holder[path.at(-1)!] = after;
}

export function describeOffer({ why, edits, notes = [] }: Offer): string[] {
  const lines = edits.flatMap(({ path, before, after }) => [
    ...(before === undefined ? [] : [`  - ${path.join(".")}: ${JSON.stringify(before)}`]),
    ...(after === undefined ? [] : [`  + ${path.join(".")}: ${JSON.stringify(after)}`]),
  ]);
  return [`${why}:`, ...lines, ...notes.map((note) => `  ${note}`)];
}
