/** The gateway's own limits, as far as its config tells them. Where it does not, a tool counts as given. */
import { fold, matcher } from "../../policy/pattern.ts";
import type { HostSettings } from "../../policy/policy.ts";
import { agentsOf, type Agent, type GatewayConfig, type ToolList } from "./config.ts";

/** The gateway's names for several tools, as far as they hold `exec` or a session tool. */
const SHORTHANDS = new Map([
  ["bash", ["exec"]],
  ["group:runtime", ["exec"]],
  ["group:sessions", ["sessions_*", "session_status", "subagents"]],
  ["group:openclaw", ["sessions_*", "session_status", "subagents"]],
]);
const PROFILES = new Map([
  ["minimal", ["session_status"]],
  ["messaging", ["group:sessions"]],
  ["coding", ["group:sessions", "exec"]],
]);
const SANDBOX_ALLOWS = ["exec", "group:sessions"];

export function hostSettingsOf(config: GatewayConfig): HostSettings {
  const { enabled = true, allow = [] } = config.tools?.agentToAgent ?? {};
  const agents = new Map(agentsOf(config).map((agent) => [agent.id, agent]));
  return {
    visibility: config.tools?.sessions?.visibility,
    agentToAgent: enabled && (allow.length === 0 || allow),
    sendList: (agent) => agents.get(agent)?.tools?.agentToAgent?.send,
    withholds: ({ agent, powers }, tool) => !hasTool(config, agents.get(agent), powers.sandboxed, tool),
    names({ agent, powers }, tool) {
      const lists = listsOf(config, agents.get(agent), powers.sandboxed);
      const isNamed = lists.some(({ allow = [], alsoAllow = [] }) =>
        [...allow, ...alsoAllow].some((name) => fold(name).startsWith("peers")),
      );
      return isNamed && !lists.some(({ deny = [] }) => matcher(deny)(tool));
    },
  };
}

export function hasTool(config: GatewayConfig, agent: Agent | undefined, sandboxed: boolean, tool: string): boolean {
  const among = (names: string[]): boolean =>
    matcher(names.flatMap((name) => SHORTHANDS.get(fold(name)) ?? name))(tool);
  return listsOf(config, agent, sandboxed).every(
    ({ allow = [], alsoAllow = [], deny = [] }) =>
      !among(deny) && (allow.length === 0 || among([...allow, ...alsoAllow])),
  );
}

/** A tool must pass each of these. */
function listsOf({ tools: shared = {} }: GatewayConfig, agent: Agent | undefined, sandboxed: boolean): ToolList[] {
  const own = agent?.tools ?? {};
  const profile = {
    allow: PROFILES.get(own.profile ?? shared.profile ?? ""),
    alsoAllow: own.alsoAllow ?? shared.alsoAllow,
  };
  const sandbox = { allow: SANDBOX_ALLOWS, ...shared.sandbox?.tools, ...own.sandbox?.tools };
  return [profile, shared, own, sandboxed ? sandbox : {}];
}
