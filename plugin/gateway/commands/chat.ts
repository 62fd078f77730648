/** `/peers` in a chat, typed or pressed. */
import type { OpenClawPluginApi, PluginCommandContext, PluginCommandResult } from "openclaw/plugin-sdk/plugin-entry";
import { visibleCode } from "../../mail/text/visible-text.ts";
import { answerChat, decideByPress, OWNERS_ONLY, type ChatAnswer } from "../../operator/chat.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { payloadOf, writtenOut, type Content } from "../channels/content.ts";
import { chatOfOwner, timeZoneOf } from "../channels/owners.ts";
import { PRESSING_CHANNELS, traitsOf } from "../channels/traits.ts";
import { registerButtonGuard } from "../guard/buttons.ts";
import { whenRunning } from "../service/current-service.ts";
import { openContext } from "./context.ts";

/** The gateway cuts a longer line, and does not say so. */
const MAX_LINE_CHARS = 4094;

const COMMANDS = [
  { name: "peers", description: "See and decide messages between agent sessions", prefix: "" },
  { name: "list-agents", description: "List agent sessions", prefix: "list " },
];

/** What a channel tells of a press on a button whose value begins with `peers:`. */
interface Press {
  senderId?: string;
  auth: { isAuthorizedSender: boolean };
  callback?: { payload: string };
  interaction?: { payload: string };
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
        answerLine(context, prefix + (context.args ?? "")).catch((error) =>
          payloadOf(traitsOf(context.config, context), faultOf(error)),
        ),
    });
  }
  for (const channel of PRESSING_CHANNELS) {
    api.registerInteractiveHandler({
      channel,
      namespace: "peers",
      async handler(context) {
        const press = context as Press;
        const text = await answerPress(channel, press).catch((error) => `peers: ${messageOf(error)}`);
        if (text) await press.respond.reply({ text });
        return { handled: true };
      },
    });
  }
}

/** An owner is answered in their direct chat. It gives the words for anyone else. */
async function answerPress(channel: string, press: Press): Promise<string | undefined> {
  const { directory, posts } = await whenRunning();
  const config = directory.config();
  const chat = press.auth.isAuthorizedSender && chatOfOwner(config, channel, press.senderId);
  if (!chat) return OWNERS_ONLY;

  const { payload } = (press.callback ?? press.interaction)!;
  const operation = await openContext({ by: `${press.senderId} via /peers in ${channel}`, admin: true });
  const [, line] = /^\/peers (.*)/.exec(payload) ?? [];
  const speaker = { owner: true, timeZone: timeZoneOf(config), command: traitsOf(config, chat.route).command };
  const content = await (line
    ? answerChat(operation, speaker, line).then(contentOf)
    : decideByPress(operation, payload).then((why) => (why ? { markdown: visibleCode(why) } : undefined), faultOf));
  if (content) await posts.urgently(chat.route, content);
  return undefined;
}

async function answerLine(context: PluginCommandContext, line: string): Promise<PluginCommandResult> {
  const { config, senderId = "an operator", channel, senderIsOwner: owner = false } = context;
  const scopes = context.gatewayClientScopes;
  if (line.length > MAX_LINE_CHARS) throw new Error(`a command can have at most ${MAX_LINE_CHARS} characters`);
  const admin = scopes ? scopes.includes("operator.admin") : owner;
  const operation = await openContext({ by: `${senderId} via /peers in ${channel}`, admin }, context);

  context.assertOwnerCurrent?.();
  const traits = traitsOf(config, context);
  const speaker = { owner, scopes, timeZone: timeZoneOf(config), command: scopes ? undefined : traits.command };
  const content = contentOf(await answerChat(operation, speaker, line));
  // The gateway's own clients show no buttons under a command's answer.
  if (scopes) return { text: writtenOut(content, "\n\n") };
  // An answer is one payload, which such a channel would cut in the middle of a command.
  const chat = traits.isPlain && (content.isExact ?? content.buttons?.length) && chatOfOwner(config, channel, senderId);
  if (!chat) return payloadOf(traits, content);
  await (await whenRunning()).posts.urgently(chat.route, content);
  return { text: "The answer is in your direct chat." };
}

function contentOf({ markdown, next, isExact }: ChatAnswer): Content {
  return { markdown, buttons: next, isExact };
}

function faultOf(error: unknown): Content {
  return { markdown: visibleCode(`peers: ${messageOf(error)}`) };
}
