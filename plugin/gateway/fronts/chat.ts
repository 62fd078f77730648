import type { OpenClawPluginApi, PluginCommandContext } from "openclaw/plugin-sdk/plugin-entry";
import { asCode } from "../../mail/text/plain-text.ts";
import { answerChat } from "../../operator/chat.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { openDesk } from "./desk.ts";

const COMMANDS = [
  { name: "peers", description: "See and decide messages between agent sessions", prefix: "" },
  { name: "list-agents", description: "List agent sessions", prefix: "list " },
];

export function registerChat(api: OpenClawPluginApi): void {
  for (const { name, description, prefix } of COMMANDS) {
    api.registerCommand({
      name,
      description,
      acceptsArgs: true,
      // Any client that can chat has this scope. Requiring one makes the gateway ask for an owner on chat channels.
      requiredScopes: ["operator.write"],
      handler: async (context) => ({
        text: await answer(context, prefix + (context.args ?? "")).catch((error) =>
          asCode(`peers: ${messageOf(error)}`),
        ),
      }),
    });
  }
}

async function answer(context: PluginCommandContext, line: string): Promise<string> {
  const { senderId = "an operator", channel, senderIsOwner = false, gatewayClientScopes } = context;
  const desk = await openDesk(`${senderId} via /peers in ${channel}`, context);
  context.assertOwnerCurrent?.();
  return answerChat(desk, { owner: senderIsOwner, scopes: gatewayClientScopes }, line);
}
