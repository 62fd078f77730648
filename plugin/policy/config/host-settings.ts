/** The limits that a gateway's config sets on every policy. */
import type { HostSettings, Policy } from "../policy.ts";
import type { Session } from "../session.ts";
import { agentOf, type GatewayConfig } from "./config.ts";
import { searchesUnseen } from "./models.ts";
import type { ConfiguredSession } from "./session.ts";
import { hasTool, listsOf, names } from "./tools.ts";

export function hostSettingsOf(config: GatewayConfig, resolve: (session: Session) => ConfiguredSession): HostSettings {
  const configured = (session: Session): ConfiguredSession => ({ ...resolve(session), config });
  // The gateway has `agentToAgent` on by default, and takes an empty list for every agent.
  const { enabled = true, allow = [] } = config.tools?.agentToAgent ?? {};
  return {
    config,
    under: (other) => hostSettingsOf(other, resolve),
    visibility: config.tools?.sessions?.visibility,
    agentToAgent: enabled && (allow.length === 0 || allow.map((pattern) => pattern.trim())),
    sendList: (agent) => agentOf(config, agent).tools?.agentToAgent?.send,
    withholds: (session, tool) => !hasTool(configured(session), tool),
    names: (session, tool) => names(listsOf(configured(session)), tool),
    searchesUnseen: (session) => searchesUnseen(configured(session), resolve(session).models[0]!.provider),
  };
}

/** Whether the gateway keeps the session's `sessions_send` within its tree. With `reachFromSandbox`, policy has lifted that limit. */
export function isKeptInTree(config: GatewayConfig, policy: Pick<Policy, "scopes">, session: Session): boolean {
  if (!session.powers.sandboxed || session.role) return false;
  return config.agents?.defaults?.sandbox?.sessionToolsVisibility !== "all" && policy.scopes(session).reach === "tree";
}
