/**
 * A mock of Telegram's Bot API on loopback, for the gateway's own Telegram channel. It runs in the test's process, so
 * it outlives a restart of the gateway.
 *
 * ```ts
 * const telegram = await Telegram.start();
 * const gateway = await startGateway(telegram.gatewayOptions({ agents: { ops: {} } }));
 * await telegram.connected();
 *
 * telegram.say(OWNER, topic(7), "SAY hello"); // or direct(OWNER), or GROUP
 * const answer = await telegram.sees(topic(7), "hello");
 * const card = await telegram.sees(direct(OWNER), "Held");
 * telegram.press(OWNER, card, "Approve");
 * await until(() => card.buttons.length === 0); // a post shows its latest edit
 * ```
 */
import { EventEmitter, once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer as readBody } from "node:stream/consumers";
import { mergePatch, type GatewayOptions } from "./gateway-home.ts";
import type { Json } from "./tool-surface.ts";
import { until } from "./until.ts";

export interface Person {
  id: number;
  first_name: string;
}

/** A chat, or one topic of a forum. */
export interface Place {
  chat: number;
  topic?: number;
}

/** A message from the bot, as it stands after its edits. */
export interface Post extends Place {
  id: number;
  /** What a person reads. */
  text: string;
  html: string;
  buttons: { label: string; data: string }[];
  /** It made no sound on the phone. */
  silent: boolean;
  edits: number;
  /** What was attached, with `text` as its caption. `kind` is `photo`, `document`, `voice` and so on. */
  file?: { kind: string; name: string; bytes: Buffer };
  /** The id of the message that it replies to. */
  replyTo?: number;
}

const BOT = { id: 7000001, is_bot: true, first_name: "Bot", username: "mock_bot" };
const FORUM = -1002222;
const MAX_TEXT_CHARS = 4096;
const MAX_BUTTON_BYTES = 64;

export const OWNER: Person = { id: 1001, first_name: "Owner" };
/** May talk to the bot in the group and the forum, and is no owner. */
export const GUEST: Person = { id: 2002, first_name: "Guest" };
export const GROUP: Place = { chat: -1001111 };
/** A PNG of one dot. */
export const PICTURE = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
export const direct = ({ id }: Person): Place => ({ chat: id });
export const topic = (id: number): Place => ({ chat: FORUM, topic: id });

/** The key of the session that answers in a place, when `agent` is bound to Telegram. */
export function sessionAt({ chat, topic }: Place, agent = "main"): string {
  if (chat > 0) return `agent:${agent}:main`;
  return `agent:${agent}:telegram:group:${chat}${topic ? `:topic:${topic}` : ""}`;
}

class Refusal extends Error {}

export class Telegram {
  /** Every message that the bot has sent, oldest first. */
  readonly posts: Post[] = [];
  /** Chats that the bot may not write to, as when a person has blocked it or has never started it. */
  readonly blocked = new Set<number>();
  /** Chats in which the bot may send text but no files. */
  readonly textOnly = new Set<number>();
  readonly #server = createServer((request, response) => void this.#serve(request, response));
  readonly #events = new EventEmitter();
  #updates: Json[] = [];
  #lastId = 100;
  #polls = 0;

  static async start(): Promise<Telegram> {
    const telegram = new Telegram();
    await once(telegram.#server.listen(0, "127.0.0.1").unref(), "listening");
    return telegram;
  }

  get url(): string {
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  /** Lays `options` over those of a gateway whose agent `main` answers on this Telegram, and whose owner is `OWNER`. */
  gatewayOptions(options: GatewayOptions = {}): GatewayOptions {
    const open = { groupPolicy: "open", requireMention: false };
    const telegram = {
      enabled: true,
      botToken: `${BOT.id}:mock`,
      apiRoot: this.url,
      dmPolicy: "allowlist",
      allowFrom: [String(OWNER.id)],
      streaming: { mode: "off" },
      groups: { [GROUP.chat]: open, [FORUM]: open },
    };
    const config = {
      channels: { telegram },
      bindings: [{ agentId: "main", match: { channel: "telegram", accountId: "*" } }],
      commands: { ownerAllowFrom: [`telegram:${OWNER.id}`] },
      plugins: { allow: ["peers", "telegram"] },
    };
    return mergePatch({ env: { OPENCLAW_SKIP_CHANNELS: "0" }, config }, options);
  }

  /** Waits until a gateway is asking for updates. What is said before that is kept for it. */
  async connected(): Promise<void> {
    await until(() => this.#polls > 0, { what: "the gateway to poll Telegram", timeoutMs: 120_000 });
  }

  say(from: Person, place: Place, text: string): void {
    const command = /^\/[\w@]+/.exec(text)?.[0];
    const entities = command ? [{ type: "bot_command", offset: 0, length: command.length }] : undefined;
    this.#push({ message: { ...messageAt(place, ++this.#lastId), from: userOf(from), text, entities } });
  }

  /** Presses the button whose label starts so. */
  press(from: Person, post: Post, label: string): void {
    const button = post.buttons.find((each) => each.label.startsWith(label));
    if (!button) throw new Error(`No button "${label}" among ${JSON.stringify(post.buttons)}`);
    this.pressWithData(from, post, button.data);
  }

  /** Reports a press on a post with any data, whether or not the post has such a button. */
  pressWithData(from: Person, post: Post, data: string): void {
    const id = String(++this.#lastId);
    this.#push({ callback_query: { id, from: userOf(from), chat_instance: "1", message: messageOf(post), data } });
  }

  /** The bot's posts in a place: all, or those with these words. */
  postsIn({ chat, topic }: Place, words = ""): Post[] {
    return this.posts.filter((post) => post.chat === chat && post.topic === topic && post.text.includes(words));
  }

  /** Waits for a post with these words. */
  sees(place: Place, words: string): Promise<Post> {
    return until(() => this.postsIn(place, words)[0], { what: `"${words}" in ${JSON.stringify(place)}` }).catch(
      (error: Error) => {
        const latest = this.posts.slice(-5).map(({ chat, text }) => `${chat}: ${text.slice(0, 400)}`);
        throw new Error(`${error.message}\n--- the latest posts:\n${latest.join("\n")}`);
      },
    );
  }

  stop(): void {
    this.#server.close().closeAllConnections();
  }

  #push(update: object): void {
    this.#updates.push({ update_id: ++this.#lastId, ...update });
    this.#events.emit("update");
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const method = new URL(request.url!, this.url).pathname.split("/").at(-1)!;
    const gone = new AbortController();
    response.once("close", () => gone.abort());
    response.setHeader("content-type", "application/json");
    try {
      const params = await paramsOf(request);
      const result = method === "getUpdates" ? await this.#poll(params, gone.signal) : this.#answer(method, params);
      response.end(JSON.stringify({ ok: true, result }));
    } catch (error) {
      const { message: description } = error as Error;
      response.statusCode = !(error instanceof Refusal) ? 500 : description.startsWith("Forbidden") ? 403 : 400;
      response.end(JSON.stringify({ ok: false, error_code: response.statusCode, description }));
    }
  }

  /** As on Telegram, an update is kept until a later poll's offset has passed it. */
  async #poll({ offset = 0, timeout = 0 }: Json, gone: AbortSignal): Promise<Json[]> {
    this.#updates = this.#updates.filter(({ update_id }) => update_id >= offset);
    if (this.#updates.length > 0 || timeout === 0) return this.#updates;
    this.#polls++;
    const signal = AbortSignal.any([gone, AbortSignal.timeout(Math.min(timeout, 10) * 1000)]);
    await once(this.#events, "update", { signal }).catch(() => undefined);
    this.#polls--;
    return this.#updates;
  }

  #answer(method: string, params: Json): unknown {
    switch (method) {
      case "getMe":
        return { ...BOT, can_join_groups: true, can_read_all_group_messages: true };
      case "getWebhookInfo":
        return { url: "", pending_update_count: 0 };
      case "getMyCommands":
        return [];
      case "getChat":
        return chatOf(Number(params.chat_id));
      case "getChatMember":
        return { status: "member", user: BOT };
      case "sendMessage":
        return messageOf(this.#send(params));
      case "sendPhoto":
      case "sendDocument":
      case "sendAnimation":
      case "sendAudio":
      case "sendVoice":
      case "sendVideo":
        return messageOf(this.#sendFile(method.slice("send".length).toLowerCase(), params));
      case "sendMediaGroup":
        return params.media.map(({ type, media, ...item }: Json) =>
          messageOf(this.#sendFile(type, { ...params, ...item, [type]: media })),
        );
      case "editMessageText":
      case "editMessageReplyMarkup":
        return messageOf(this.#edit(params));
      default:
        return true;
    }
  }

  #send(params: Json): Post {
    const place = { chat: Number(params.chat_id), topic: params.message_thread_id };
    if (this.blocked.has(place.chat)) throw new Refusal("Forbidden: bot was blocked by the user");
    const content = { ...textIn(params), buttons: buttonsIn(params) };
    const replyTo = params.reply_parameters?.message_id ?? params.reply_to_message_id;
    const silent = params.disable_notification === true;
    const post = { id: ++this.#lastId, ...place, ...content, silent, edits: 0, ...(replyTo && { replyTo }) };
    this.posts.push(post);
    return post;
  }

  #sendFile(kind: string, params: Json): Post {
    if (this.textOnly.has(Number(params.chat_id))) throw new Refusal("Bad Request: not enough rights to send files");
    const upload = params[String(params[kind]).replace("attach://", "")];
    if (!upload?.bytes) throw new Refusal("Bad Request: there is no file in the request");
    return Object.assign(this.#send({ ...params, text: params.caption ?? "" }), { file: { kind, ...upload } });
  }

  /** As on Telegram, an edit that names no buttons removes them. */
  #edit(params: Json): Post {
    const post = this.posts.find(({ id, chat }) => id === Number(params.message_id) && chat === Number(params.chat_id));
    if (!post) throw new Refusal("Bad Request: message to edit not found");
    const changes = { ...(params.text !== undefined && textIn(params)), buttons: buttonsIn(params) };
    if (JSON.stringify({ ...post, ...changes }) === JSON.stringify(post)) {
      throw new Refusal("Bad Request: message is not modified");
    }
    return Object.assign(post, changes, { edits: post.edits + 1 });
  }
}

/** A call with a file comes as a form, in which each other value is a text or JSON. */
async function paramsOf(request: IncomingMessage): Promise<Json> {
  const body = await readBody(request);
  const boundary = /^multipart\/form-data; *boundary=(.+)/.exec(request.headers["content-type"] ?? "")?.[1];
  if (!boundary) return JSON.parse(body.toString() || "{}");
  // The bot's library writes headers without the quotes that `Response.formData` insists on.
  const parts = body.toString("latin1").split(`--${boundary}`).slice(1, -1);
  return Object.fromEntries(
    parts.map((part) => {
      const [, headers, content] = /^\r\n(.*?)\r\n\r\n(.*)\r\n$/s.exec(part)!;
      const header = (name: string) => new RegExp(`\\b${name}="?([^";\r]+)`).exec(headers!)?.[1];
      const [field, name, bytes] = [header("name")!, header("filename"), Buffer.from(content!, "latin1")];
      if (name) return [field, { name, bytes }];
      const isJson = field !== "caption" && /^(-?\d+|true|false|[[{].*)$/s.test(content!);
      return [field, isJson ? JSON.parse(bytes.toString()) : bytes.toString()];
    }),
  );
}

function textIn({ text: html, parse_mode }: Json): Pick<Post, "text" | "html"> {
  const entities: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', "#39": "'" };
  const text: string =
    parse_mode === "HTML"
      ? html.replace(/<[^>]*>/g, "").replace(/&(lt|gt|amp|quot|#39);/g, (_: string, name: string) => entities[name])
      : html;
  if (text.length > MAX_TEXT_CHARS) throw new Refusal("Bad Request: message is too long");
  return { text, html };
}

function buttonsIn({ reply_markup }: Json): Post["buttons"] {
  return (reply_markup?.inline_keyboard ?? []).flat().map(({ text, callback_data = "" }: Json) => {
    if (Buffer.byteLength(callback_data) > MAX_BUTTON_BYTES) throw new Refusal("Bad Request: BUTTON_DATA_INVALID");
    return { label: text, data: callback_data };
  });
}

function userOf(person: Person): object {
  return { ...person, is_bot: false };
}

function chatOf(id: number): object {
  if (id > 0) return { id, type: "private" };
  return { id, type: "supergroup", ...(id === FORUM ? { title: "Team", is_forum: true } : { title: "Family" }) };
}

function messageAt({ chat, topic }: Place, id: number): object {
  const thread = topic && { message_thread_id: topic, is_topic_message: true };
  return { message_id: id, date: Math.floor(Date.now() / 1000), chat: chatOf(chat), ...thread };
}

function messageOf(post: Post): object {
  const inline_keyboard = post.buttons.map(({ label, data }) => [{ text: label, callback_data: data }]);
  return { ...messageAt(post, post.id), from: BOT, text: post.text, reply_markup: { inline_keyboard } };
}
