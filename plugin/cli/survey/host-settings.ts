/** The gateway's own limits, as far as its config shows them. In doubt, a session is assumed to have a tool. */
import table from "../../../policies/powers.json" with { type: "json" };
import { fold, matcher } from "../../policy/pattern.ts";
import type { HostSettings } from "../../policy/policy.ts";
import { toolAccessOf } from "../../policy/powers.ts";
import type { ToolAccess } from "../../policy/session.ts";
import { agentsOf, type Agent, type GatewayConfig, type ToolList } from "./config.ts";

/**
 * The gateway's names for groups of tools. Only groups with a session tool, or a tool that gives a power, are listed.
 */
const SHORTHANDS = new Map([...Object.entries(table.gatewayGroups), ["bash", ["exec"]], ["bundle-mcp", ["*__*"]]]);
const PROFILES = new Map(Object.entries(table.gatewayProfiles));

export function hostSettingsOf(config: GatewayConfig): HostSettings {
  const { enabled = true, allow = [] } = config.tools?.agentToAgent ?? {};
  const agents = new Map(agentsOf(config).map((agent) => [agent.id, agent]));
  return {
    visibility: config.tools?.sessions?.visibility,
    agentToAgent: enabled && (allow.length === 0 || allow),
    sendList: (agent) => agents.get(agent)?.tools?.agentToAgent?.send,
    toolLists: (agent) => ({ shared: config.tools, own: agents.get(agent)?.tools }),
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
  return passes(listsOf(config, agent, sandboxed), among);
}

/** Every profile but `minimal` has the plugin's tools. A list can name them by the plugin's id too. */
export function hasPluginTool(
  config: GatewayConfig,
  agent: Agent | undefined,
  sandboxed: boolean,
  tool: string,
): boolean {
  const among = (names: string[]): boolean =>
    matcher(names.map((name) => (["peers", "group:plugins"].includes(fold(name)) ? tool : name)))(tool);
  const isMinimal = (agent?.tools?.profile ?? config.tools?.profile) === "minimal";
  return passes(listsOf(config, agent, sandboxed).slice(isMinimal ? 0 : 1), among);
}

function passes(lists: ToolList[], isAmong: (names: string[]) => boolean): boolean {
  return lists.every(
    ({ allow = [], alsoAllow = [], deny = [] }) =>
      !isAmong(deny) && (allow.length === 0 || isAmong([...allow, ...alsoAllow])),
  );
}

export function toolsOf(config: GatewayConfig, agent: Agent, sandboxed: boolean): ToolAccess {
  const named = listsOf(config, agent, sandboxed).flatMap(({ allow = [], alsoAllow = [] }) => [...allow, ...alsoAllow]);
  return toolAccessOf(
    (tool) => [hasTool(config, agent, sandboxed, tool)],
    named,
    Object.keys(config.mcp?.servers ?? {}),
  );
}

/** A tool must pass each of these. */
function listsOf({ tools: shared = {} }: GatewayConfig, agent: Agent | undefined, sandboxed: boolean): ToolList[] {
  const own = agent?.tools ?? {};
  const profile = {
    allow: PROFILES.get(own.profile ?? shared.profile ?? ""),
    alsoAllow: own.alsoAllow ?? shared.alsoAllow,
  };
  const sandbox = { allow: table.gatewaySandbox, ...shared.sandbox?.tools, ...own.sandbox?.tools };
  return [profile, shared, own, sandboxed ? sandbox : {}];
}
