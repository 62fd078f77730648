/** Hands the gateway's tool calls to the guard. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { expectAfresh, expectCall, noteCall } from "../sdk/callbacks.ts";
import { turnHooksOf } from "../sdk/hook-permissions.ts";
import { whenFirstStarted, whenRunning } from "../service/current-service.ts";
import { hasCalledModel } from "../service/run-hooks.ts";
import type { CallContext, CallResult, ToolEvent } from "./call.ts";
import { judgeOnce } from "./codex.ts";
import { guardCall, ROUTES, unjudged } from "./guard.ts";
import { LATER_OWNER_ONLY_TOOLS, OWNER_ONLY_TOOLS } from "./owner-tools.ts";

const GUARDED = [...new Set([...Object.keys(ROUTES), ...OWNER_ONLY_TOOLS, ...LATER_OWNER_ONLY_TOOLS])];

/** `peers_send` needs no guard, but its calls show whether the gateway calls the plugin back. */
const WATCHED: [string, ...string[]] = ["peers_send", ...GUARDED];

export function registerGuard(api: OpenClawPluginApi): void {
  if (api.registrationMode === "full") expectAfresh();
  api.registerTrustedToolPolicy({
    id: "peers-guard",
    description: "Holds the gateway's session tools to the peers policy",
    matcher: WATCHED,
    async evaluate(event, context) {
      noteCall("registerTrustedToolPolicy");
      // Again afterwards, since the plugin can be registered anew while a call waits here.
      return judgeOnce("session tools", event, context, () => evaluate(api, event, context)).finally(() =>
        noteCall("registerTrustedToolPolicy"),
      );
    },
  });
}

/**
 * The gateway calls this hook after its trusted policies. If it has skipped the guard, this closes the plugin and blocks
 * the call. It cannot take the guard's place, because other plugins can change a call after an ordinary hook.
 */
export function registerGuardCheck(api: OpenClawPluginApi): void {
  api.on(
    "before_tool_call",
    async (event, context) => {
      if (!WATCHED.includes(event.toolName) || expectCall("registerTrustedToolPolicy")) return undefined;
      return (await evaluate(api, event, context)) as never;
    },
    { matcher: WATCHED },
  );
}

async function evaluate(
  api: OpenClawPluginApi,
  { toolName, params }: ToolEvent,
  context: CallContext,
): Promise<CallResult> {
  if (hasCalledModel(context.runId)) for (const hook of turnHooksOf(api)) expectCall(hook);
  if (!GUARDED.includes(toolName)) return undefined;
  await whenFirstStarted();
  return whenRunning().then(
    (service) => guardCall(service, toolName, params, context),
    (error: unknown) => unjudged(api.id, toolName, params, error),
  );
}
