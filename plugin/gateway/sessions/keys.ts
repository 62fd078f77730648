/** What a session's key says, as the gateway reads it. */
import { LRUCache } from "lru-cache";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { sdk } from "../sdk/sdk.ts";

export { cronJobOf, groupOf, kindOf } from "../../policy/session-keys.ts";

/** Where the gateway keeps a session. */
export interface Address {
  agent: string;
  key: string;
}

/** The keys that name no agent, and that each agent has for itself. */
const BARE_KEY = /^(global|unknown)$/i;

export function idOf({ agent, key }: Address): string {
  return BARE_KEY.test(key) ? `agent:${agent}:${key}` : key;
}

export function addressOfId(id: string): Address | undefined {
  const parsed = sdk.parseAgentSessionKey(id);
  return parsed ? { agent: parsed.agentId, key: BARE_KEY.test(parsed.rest) ? parsed.rest : id } : undefined;
}

/** A session stored as `agent:<agent>:global` would share the id of that agent's `global`, and so its powers. */
export function isLookalike(key: string): boolean {
  return /^agent:[^:]+:(global|unknown)$/.test(key);
}

/** Throws if the key names no agent, none is given, and the config has no default. */
export function addressOf(config: OpenClawConfig, spelling: string, agentId?: string): Address {
  const sessionKey = spelling.trim();
  const parsed = sdk.parseAgentSessionKey(sessionKey);
  const agent = sdk.normalizeAgentId(parsed?.agentId ?? agentId ?? defaultAgentOf(config, sessionKey));
  if (BARE_KEY.test(sessionKey)) return { agent, key: sessionKey.toLowerCase() };
  const rest = (parsed ?? sdk.parseAgentSessionKey(`agent:${agent}:${sessionKey}`))?.rest ?? "main";
  const key = sdk.canonicalizeMainSessionAlias({ cfg: config, agentId: agent, sessionKey: `agent:${agent}:${rest}` });
  return { agent, key };
}

/** With several agents and no default among them, the gateway gives such a key to its system agent. */
function defaultAgentOf(config: OpenClawConfig, sessionKey: string): string {
  try {
    return sdk.resolveSessionAgentIdStrict({ config, sessionKey });
  } catch (error) {
    const fallbackAgentId = config.agents?.defaults?.systemAgent?.agentId;
    if (!fallbackAgentId) throw error;
    return sdk.resolveSessionAgentIdStrict({ config, sessionKey, fallbackAgentId });
  }
}

const MAX_KNOWN = 1000;
const known = { config: {}, ids: new LRUCache<string, string>({ max: MAX_KNOWN }) };

/** Every turn asks this, so the answers are kept while the config stays the same. */
export function sessionIdOf(config: OpenClawConfig, spelling: string, agentId?: string): string {
  if (known.config !== config) known.ids.clear();
  known.config = config;
  const asked = `${agentId ?? ""} ${spelling}`;
  const id = known.ids.get(asked) ?? idOf(addressOf(config, spelling, agentId));
  known.ids.set(asked, id);
  return id;
}

/** For a thread or a forum's topic: the key of the conversation around it. */
export function threadParentOf(key: string): string | undefined {
  const { baseSessionKey, threadId } = sdk.parseThreadSessionSuffix(key);
  return threadId ? baseSessionKey : /^(agent:[^:]+:telegram:group:.+):topic:\d+$/.exec(key)?.[1];
}

/** The chat channel that the key of a group or a direct chat names. */
export function channelOf(key: string): string | undefined {
  return /^agent:[^:]+:(?!cron:|hook:|subagent:|acp:)([^:]+):(?:[^:]+:)?(?:group|channel|direct|dm):/.exec(key)?.[1];
}
