/** Hands the gateway's tool calls to the guard. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { noteCall } from "../callbacks.ts";
import { whenRunning } from "../running.ts";
import type { CallContext, Outcome, Params } from "./call.ts";
import { guardCall, ROUTES, unjudged } from "./guard.ts";
import { LATER_OWNER_ONLY_TOOLS, OWNER_ONLY_TOOLS } from "./owner-tools.ts";

const GUARDED = [...new Set([...Object.keys(ROUTES), ...OWNER_ONLY_TOOLS, ...LATER_OWNER_ONLY_TOOLS])];

export function registerGuard(api: OpenClawPluginApi): void {
  async function evaluate(
    { toolName, params }: { toolName: string; params: Params },
    context: CallContext,
  ): Promise<Outcome> {
    if (!GUARDED.includes(toolName)) return undefined;
    return whenRunning().then(
      (service) => guardCall(service, toolName, params, context),
      (error: unknown) => unjudged(api.id, toolName, params, error),
    );
  }

  try {
    api.registerTrustedToolPolicy({
      id: "peers-guard",
      description: "Holds the gateway's session tools to the peers policy",
      // `peers_send` needs no guard. Its calls show that the gateway really asks this policy.
      matcher: ["peers_send", ...GUARDED],
      evaluate(event, context) {
        noteCall("the trusted tool policy");
        return evaluate(event, context);
      },
    });
  } catch (error) {
    // Other plugins can change a call after an ordinary hook, so this one serves only to block while the guard is closed.
    api.on("before_tool_call", async (event, context) => (await evaluate(event, context)) as never);
    throw error;
  }
}
