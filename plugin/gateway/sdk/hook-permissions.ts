/** Which hooks of a turn's start the gateway's config allows. They go by the config that the plugin was loaded with. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

export function turnHooksOf(api: OpenClawPluginApi): ("before_agent_run" | "before_prompt_build")[] {
  const hooks = api.config.plugins?.entries?.[api.id]?.hooks;
  if (!hooks?.allowConversationAccess) return [];
  return promptKeysTurnedOff(hooks).length > 0 ? ["before_agent_run"] : ["before_agent_run", "before_prompt_build"];
}

/** Whether the plugin is told who starts each turn, and can stop one. */
export function seesTurns(api: OpenClawPluginApi): boolean {
  return turnHooksOf(api).length > 0;
}

/**
 * The keys under the plugin's `hooks` that forbid it to change prompts. Later releases rename the first to the second,
 * and disable a plugin whose config has both with different values.
 */
export function promptKeysTurnedOff(hooks: object = {}): string[] {
  return ["allowPromptInjection", "allowPromptModification"].filter(
    (key) => (hooks as Record<string, unknown>)[key] === false,
  );
}
