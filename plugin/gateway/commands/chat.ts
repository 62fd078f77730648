import type { OpenClawPluginApi, PluginCommandContext, PluginCommandResult } from "openclaw/plugin-sdk/plugin-entry";
import { visibleCode } from "../../mail/text/visible-text.ts";
import { answerChat, decideByPress, OWNERS_ONLY } from "../../operator/chat.ts";
import type { NextStep } from "../../operator/operation.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { registerButtonGuard } from "../guard/buttons.ts";
import { ownersOf } from "../notify/owners.ts";
import { whenRunning } from "../service/current-service.ts";
import { presentationOf } from "../service/posts.ts";
import { openContext } from "./context.ts";

/** The most that Telegram allows. */
const MAX_BUTTON_BYTES = 64;

/** The gateway cuts a longer line, and does not say so. */
const MAX_LINE_CHARS = 4094;

const COMMANDS = [
  { name: "peers", description: "See and decide messages between agent sessions", prefix: "" },
  { name: "list-agents", description: "List agent sessions", prefix: "list " },
];

/** What Telegram tells of a press on a button whose value begins with `peers:`. */
interface Press {
  senderId?: string;
  auth: { isAuthorizedSender: boolean };
  callback: { payload: string };
  respond: { reply(message: { text: string }): Promise<void> };
}

export function registerChat(api: OpenClawPluginApi): void {
  // First, so that the commands do not exist if nothing keeps an agent's button from running them.
  registerButtonGuard(api);
  for (const { name, description, prefix } of COMMANDS) {
    api.registerCommand({
      name,
      description,
      acceptsArgs: true,
      // Every client that can chat has this scope. Requiring a scope makes the gateway demand an owner on chat
      // channels.
      requiredScopes: ["operator.write"],
      handler: (context) =>
        answer(context, prefix + (context.args ?? "")).catch((error) => ({
          text: visibleCode(`peers: ${messageOf(error)}`),
        })),
    });
  }
  api.registerInteractiveHandler({
    channel: "telegram",
    namespace: "peers",
    async handler(context) {
      const press = context as Press;
      const text = await answerPress(press).catch((error) => `peers: ${messageOf(error)}`);
      if (text) await press.respond.reply({ text });
      return { handled: true };
    },
  });
}

/** It gives plain text, or none if the press decided its hold. */
async function answerPress({ senderId, auth, callback }: Press): Promise<string | undefined> {
  const config = (await whenRunning()).directory.config();
  const isOwner = ownersOf(config).chats.some(({ owner }) => owner === `telegram:${senderId}`);
  const owner = isOwner && auth.isAuthorizedSender;
  const operation = await openContext({ by: `${senderId} via /peers in telegram`, admin: owner });
  return owner ? decideByPress(operation, callback.payload) : OWNERS_ONLY;
}

async function answer(context: PluginCommandContext, line: string): Promise<PluginCommandResult> {
  const { senderId = "an operator", channel, senderIsOwner: owner = false, gatewayClientScopes: scopes } = context;
  if (line.length > MAX_LINE_CHARS) throw new Error(`a command can have at most ${MAX_LINE_CHARS} characters`);
  const admin = scopes ? scopes.includes("operator.admin") : owner;
  const operation = await openContext({ by: `${senderId} via /peers in ${channel}`, admin }, context);
  context.assertOwnerCurrent?.();
  const timeZone = knownTimeZone(context.config.agents?.defaults?.userTimezone);
  const { markdown, next } = await answerChat(operation, { owner, scopes, timeZone }, line);

  // The gateway's own clients show no buttons under a command's answer.
  const hasButtons = !scopes && next.length > 0 && next.every(fitsButton);
  if (hasButtons) return { text: markdown, presentation: presentationOf(next, channel) };
  return { text: [markdown, ...next.map(({ label, command }) => `${label}: ${visibleCode(command)}`)].join("\n\n") };
}

function fitsButton({ command }: NextStep): boolean {
  return Buffer.byteLength(command) <= MAX_BUTTON_BYTES;
}

/** As the gateway does, this falls back on the machine's zone. */
function knownTimeZone(configured?: string): string {
  try {
    return new Intl.DateTimeFormat("en", { timeZone: configured?.trim() }).resolvedOptions().timeZone;
  } catch {
    return knownTimeZone();
  }
}
