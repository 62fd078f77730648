/** A mock of Slack's Web API and Socket Mode, with the limits that its reference gives for messages and blocks. */
import type { IncomingMessage } from "node:http";
import type { WebSocket } from "ws";
import type { Json } from "../tool-surface.ts";
import { ApiMock, type Answer } from "./api-mock.ts";
import { optionsOn, type ChatService, type Shown, type Who } from "./service.ts";

const APP = { team_id: "T0TEAM0001", api_app_id: "A0APP00001" };
const BOT = { user_id: "U0BOT00001", bot_id: "B0BOT00001" };
const USERS = { owner: "U0OWNER001", guest: "U0GUEST001" };
const CHANNELS = { owner: "D0OWNER001", guest: "D0GUEST001" };
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&" };

export class Slack extends ApiMock implements ChatService {
  /** The slash commands that the workspace's admin has registered for the app. */
  readonly commands: string[] = [];
  readonly #messages: Json[] = [];
  #last = 0;

  options() {
    const tokens = { botToken: "xoxb-mock", appToken: `xapp-1-${APP.api_app_id}-mock` };
    const settings = { mode: "socket", ...tokens, allowFrom: Object.values(USERS), streaming: { mode: "off" } };
    return optionsOn("slack", USERS.owner, settings, { SLACK_API_URL: `http://${this.host}/api/` });
  }

  /** Slack's client takes every line that starts with a slash for a command of its own. */
  type(who: Who, line: string): void {
    const [user, channel] = [USERS[who], CHANNELS[who]];
    const [, command, text] = /^(\/\S+) ?(.*)/.exec(line) ?? [];
    if (command && !this.commands.includes(command)) throw new Error(`${command} is not a valid command`);
    if (command) {
      const place = { user_id: user, user_name: who, channel_id: channel, channel_name: "directmessage" };
      return this.#push("slash_commands", { ...APP, ...place, command, text, ...this.#responder(channel) });
    }
    const ts = this.#ts();
    const event = { type: "message", channel_type: "im", channel, user, text: line.trim(), ts, event_ts: ts };
    this.#push("events_api", { ...APP, type: "event_callback", event_id: `Ev${this.#last}`, event });
  }

  shownTo(who: Who): Shown[] {
    return this.#messages.filter(({ channel }) => channel === CHANNELS[who]).map(shown);
  }

  press(who: Who, { message }: Json, label: string): void {
    const button = buttonsOf(message).find(({ text }) => text.text.startsWith(label));
    this.#push("interactive", {
      type: "block_actions",
      api_app_id: APP.api_app_id,
      team: { id: APP.team_id },
      user: { id: USERS[who], team_id: APP.team_id },
      channel: { id: CHANNELS[who], name: "directmessage" },
      container: { type: "message", message_ts: message.ts, channel_id: CHANNELS[who] },
      message,
      actions: [{ ...button, action_ts: this.#ts() }],
      ...this.#responder(CHANNELS[who]),
    });
  }

  /** The person removes a post from their chat. */
  remove({ message }: Json): void {
    this.#messages.splice(this.#messages.indexOf(message), 1);
  }

  protected greet(socket: WebSocket): void {
    this.socket = socket;
    this.send({ type: "hello", num_connections: 1, connection_info: { app_id: APP.api_app_id } });
  }

  protected answer({ url, headers }: IncomingMessage, sent: string): Answer {
    const isJson = headers["content-type"]?.includes("json");
    const params: Json = isJson ? JSON.parse(sent) : Object.fromEntries(new URLSearchParams(sent));
    if (typeof params.blocks === "string") params.blocks = JSON.parse(params.blocks);
    const [, kind, name] = url!.split("/");
    if (name === "chat.postMessage" && Date.now() < this.limitedUntil)
      return { status: 429, headers: { "retry-after": "1" }, body: { ok: false, error: "ratelimited" } };
    const result = kind === "respond" ? this.#post({ ...params, channel: name }) : this.#call(name!, params);
    return { body: { ok: !result.error, ...result } };
  }

  #call(method: string, params: Json): Json {
    const who = whoIs(params.user ?? params.users ?? params.channel);
    switch (method) {
      case "auth.test":
        return { ...BOT, ...APP, app_id: APP.api_app_id, user: "bot", team: "Team" };
      case "apps.connections.open":
        return { url: `ws://${this.host}/socket` };
      case "users.info":
        return { user: { id: params.user, name: who, profile: { display_name: who } } };
      case "conversations.open":
      case "conversations.info":
        return who ? { channel: { id: CHANNELS[who], is_im: true, user: USERS[who] } } : { error: "channel_not_found" };
      case "conversations.history":
      case "conversations.replies":
        return { messages: this.#messages.filter(({ channel }) => channel === params.channel).toReversed() };
      case "chat.postMessage":
        return who ? this.#post({ ...params, channel: CHANNELS[who] }) : { error: "channel_not_found" };
      case "chat.update":
        return this.#update(params);
      default:
        return {};
    }
  }

  #post({ channel, text, blocks }: Json): Json {
    const message = { type: "message", bot_id: BOT.bot_id, user: BOT.user_id, channel, ts: this.#ts(), text, blocks };
    const error = this.#check(message);
    if (!error) this.#messages.push(message);
    return { error, channel, ts: message.ts, message };
  }

  /** Slack takes a user's id in place of a channel's only for a new post. An edit without blocks removes them. */
  #update({ channel, ts, text, blocks }: Json): Json {
    if (!Object.values(CHANNELS).includes(channel)) return { error: "channel_not_found" };
    const message = this.#messages.find((each) => each.ts === ts && each.channel === channel);
    if (!message) return { error: "message_not_found" };
    const error = this.refusesEdits
      ? "cant_update_message"
      : text?.length > 4000
        ? "msg_too_long"
        : this.#check({ text, blocks });
    return error ? { error } : { channel, ts, message: Object.assign(message, { text, blocks }) };
  }

  #check({ text, blocks = [] }: Json): string | undefined {
    const buttons = buttonsOf({ blocks });
    const error = [
      !text && blocks.length === 0 && "no_text",
      (blocks.length > 50 ||
        textsOf({ blocks }).some((part) => !part.text || part.text.length > 3000) ||
        buttons.some(({ text, value = "" }) => text.text.length > 75 || value.length > 2000) ||
        new Set(buttons.map((button) => button.block_id + button.action_id)).size < buttons.length) &&
        "invalid_blocks",
    ].find(Boolean);
    if (error) this.malformed.push(error);
    return error || undefined;
  }

  #responder(channel: string): Json {
    return { response_url: `http://${this.host}/respond/${channel}`, trigger_id: this.#ts() };
  }

  #push(type: string, payload: Json): void {
    this.send({ type, envelope_id: this.#ts(), accepts_response_payload: false, payload });
  }

  #ts(): string {
    return `${Math.floor(Date.now() / 1000)}.${String(++this.#last).padStart(6, "0")}`;
  }
}

function whoIs(id: string): Who | undefined {
  return (["owner", "guest"] as const).find((who) => [USERS[who], CHANNELS[who]].includes(id));
}

function buttonsOf({ blocks = [] }: Json): Json[] {
  const rows = blocks.filter(({ type }: Json) => type === "actions");
  return rows.flatMap(({ block_id, elements }: Json) => elements.map((button: Json) => ({ ...button, block_id })));
}

/** A message with blocks shows its `text` only in a notification. */
function textsOf({ text, blocks = [] }: Json): Json[] {
  if (blocks.length === 0) return text ? [{ text }] : [];
  return blocks.flatMap((block: Json) => (block.type === "context" ? block.elements : (block.text ?? [])));
}

/** Slack acts on angle brackets even in code. Unless a text is `verbatim`, it also finds addresses and mentions in it. */
function shown(message: Json): Shown {
  const texts = textsOf(message);
  const live = texts.flatMap(
    ({ text, verbatim }) =>
      text.match(verbatim ? /<[^>]+>/g : /<[^>]+>|https?:\/\/\S+|@(?:here|channel|everyone)/g) ?? [],
  );
  const read = ({ text }: Json): string =>
    text
      .replace(/```\n?([^]+?)\n?```|`([^`\n]+)`|\*([^*\n]+)\*/g, "$1$2$3")
      .replace(/&(?:lt|gt|amp);/g, (entity: string) => ENTITIES[entity]);
  const buttons = buttonsOf(message).map(({ text }) => text.text);
  return { text: texts.map(read).join("\n"), live, buttons, message } as Shown;
}
