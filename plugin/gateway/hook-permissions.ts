/** Which hooks of a turn's start the gateway's config allows. They go by the config that the plugin was loaded with. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export function turnHooksOf(api: OpenClawPluginApi): ("before_agent_run" | "before_prompt_build")[] {
  const { allowConversationAccess, allowPromptInjection } = api.config.plugins?.entries?.[api.id]?.hooks ?? {};
  if (!allowConversationAccess) return [];
  return allowPromptInjection === false ? ["before_agent_run"] : ["before_agent_run", "before_prompt_build"];
}

/** Whether the plugin is told who starts each turn, and can stop one. */
export function seesTurns(api: OpenClawPluginApi): boolean {
  return turnHooksOf(api).length > 0;
}
