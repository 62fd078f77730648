/** A mock of Discord's REST API and gateway, with the limits that its API reference gives for messages and components. */
import type { IncomingMessage } from "node:http";
import type { WebSocket } from "ws";
import type { Json } from "../tool-surface.ts";
import { ApiMock, type Answer } from "./api-mock.ts";
import { optionsOn, type ChatService, type Shown, type Who } from "./service.ts";

const BOT = { id: "100000000000000001", username: "bot", discriminator: "0", bot: true };
const USERS = { owner: "200000000000000001", guest: "200000000000000002" };
const CHANNELS = { owner: "300000000000000001", guest: "300000000000000002" };
const FLAGS = { componentsV2: 1 << 15 };
const TYPES = { row: 1, button: 2, text: 10 };

const refusal = (status: number, code: number, message: string): Answer => ({ status, body: { code, message } });

export class Discord extends ApiMock implements ChatService {
  readonly #messages: Json[] = [];
  /** By an interaction's token, the channel in which it happened. */
  readonly #interactions = new Map<string, string>();
  #commands: Json[] = [];
  #last = 0;

  options() {
    const token = `${Buffer.from(BOT.id).toString("base64")}.mock.token`;
    const settings = { token, allowFrom: Object.values(USERS), streaming: { mode: "off" } };
    return optionsOn("discord", USERS.owner, settings, { DISCORD_API_URL: `http://${this.host}/api/v10` });
  }

  /** Discord's client turns a line into a slash command if the bot has registered that name. */
  type(who: Who, content: string): void {
    const [, name, value] = /^\/(\S+) ?(.*)/.exec(content) ?? [];
    const command = this.#commands.find((each) => each.name === name);
    if (command) {
      const options = value ? [{ type: 3, name: command.options[0].name, value }] : [];
      return this.#interact(who, 2, CHANNELS[who], { data: { id: command.id, type: 1, name, options } });
    }
    this.#dispatch("MESSAGE_CREATE", { ...this.#blank(CHANNELS[who]), author: userOf(who), content });
  }

  shownTo(who: Who): Shown[] {
    return this.#messages.filter(({ channel_id }) => channel_id === CHANNELS[who]).map(shown);
  }

  press(who: Who, { message }: Json, label: string): void {
    const { custom_id } = partsOf(message, TYPES.button).find((button) => button.label.startsWith(label));
    this.#interact(who, 3, CHANNELS[who], { message, data: { custom_id, component_type: TYPES.button } });
  }

  /** The person removes a post from their chat. */
  remove({ message }: Json): void {
    this.#messages.splice(this.#messages.indexOf(message), 1);
  }

  protected greet(socket: WebSocket): void {
    this.send({ op: 10, d: { heartbeat_interval: 41_250 } }, socket);
    socket.on("message", (data) => {
      const { op } = JSON.parse(String(data));
      if (op === 1) this.send({ op: 11 }, socket);
      if (op === 6) this.send({ op: 9, d: false }, socket);
      if (op !== 2) return;
      this.socket = socket;
      const session = { session_id: this.#id(), resume_gateway_url: `ws://${this.host}` };
      this.#dispatch("READY", { v: 10, user: BOT, guilds: [], application: { id: BOT.id, flags: 0 }, ...session });
    });
  }

  protected answer({ method, url }: IncomingMessage, sent: string): Answer {
    const body = JSON.parse(sent || "{}");
    const [, kind, id, part, item, ...rest] = url!.replace(/^\/api\/v10|\?.*/g, "").split("/");
    if (kind === "gateway") {
      const limit = { total: 1000, remaining: 1000, reset_after: 0, max_concurrency: 1 };
      return { body: { url: `ws://${this.host}`, shards: 1, session_start_limit: limit } };
    }
    if (kind === "oauth2") return { body: { id: BOT.id, flags: 1 << 19 } };
    if (kind === "applications") return this.#register(method!, body);
    if (kind === "users" && part === "channels") return channelAt(CHANNELS[whoIn(USERS, body.recipient_id)]);
    if (kind === "users") return { body: id === "@me" ? BOT : userOf(whoIn(USERS, id)) };
    if (kind === "interactions")
      return body.type === 4 ? this.#post(this.#interactions.get(part!), body.data) : { status: 204 };
    if (kind === "webhooks")
      return method === "DELETE" ? { status: 204 } : this.#post(this.#interactions.get(part!), body);
    if (kind !== "channels") return refusal(404, 0, "404: Not Found");
    if (!part || !whoIn(CHANNELS, id)) return channelAt(id);
    if (part !== "messages" || rest.length > 0) return { status: 204 };
    if (item) return this.#change(method!, id!, item, body);
    if (method === "GET") return { body: this.#messages.filter(({ channel_id }) => channel_id === id).toReversed() };
    if (Date.now() >= this.limitedUntil) return this.#post(id, body);
    const limit = { message: "You are being rate limited.", retry_after: 0.3, global: false };
    return { status: 429, headers: { "retry-after": "1", "x-ratelimit-scope": "user" }, body: limit };
  }

  #register(method: string, body: Json): Answer {
    const added = [body].flat().map((command) => ({ ...command, id: this.#id() }));
    if (method === "PUT") this.#commands = added;
    if (method === "POST") this.#commands.push(...added);
    return { body: method === "GET" || method === "PUT" ? this.#commands : added[0] };
  }

  #post(channel: string | undefined, body: Json): Answer {
    const repeated = body.enforce_nonce && this.#messages.find(({ nonce }) => nonce === body.nonce);
    if (repeated) return { body: repeated };
    const message = { ...this.#blank(channel!), author: BOT, ...body };
    const problem = this.#check(message);
    if (!problem) this.#messages.push(message);
    return problem ?? { body: message };
  }

  #change(method: string, channel: string, id: string, body: Json): Answer {
    const message = this.#messages.find((each) => each.id === id && each.channel_id === channel);
    if (!message) return refusal(404, 10008, "Unknown Message");
    if (method === "GET") return { body: message };
    if (this.refusesEdits) return refusal(403, 50001, "Missing Access");
    if (method !== "DELETE") return this.#check({ ...message, ...body }) ?? { body: Object.assign(message, body) };
    this.remove({ message });
    return { status: 204 };
  }

  #check(message: Json): Answer | undefined {
    const { content = "", flags = 0 } = message;
    const texts = partsOf(message, TYPES.text).map((part) => part.content);
    const problem = [
      content.length > 2000 && "content must be 2000 or fewer in length",
      !content && texts.length === 0 && "cannot send an empty message",
      content && flags & FLAGS.componentsV2 && "content cannot be used with IS_COMPONENTS_V2",
      texts.join("").length > 4000 && "components have more than 4000 characters",
      partsOf(message, TYPES.row).some((row) => row.components.length > 5) && "a row has more than 5 buttons",
      partsOf(message, TYPES.button).some(({ label, custom_id }) => label.length > 80 || custom_id.length > 100) &&
        "a button's label or id is too long",
    ].find(Boolean);
    if (problem) this.malformed.push(problem);
    return problem ? refusal(400, 50035, `Invalid Form Body: ${problem}`) : undefined;
  }

  #interact(who: Who, type: number, channel_id: string, more: Json): void {
    const [id, token] = [this.#id(), `token${this.#id()}`];
    this.#interactions.set(token, channel_id);
    const place = { channel_id, channel: channelAt(channel_id).body, user: userOf(who), version: 1 };
    this.#dispatch("INTERACTION_CREATE", { id, token, type, application_id: BOT.id, ...place, ...more });
  }

  #dispatch(t: string, d: Json): void {
    this.send({ op: 0, s: ++this.#last, t, d });
  }

  #blank(channel_id: string): Json {
    const lists = { mentions: [], mention_roles: [], attachments: [], embeds: [] };
    return { id: this.#id(), channel_id, type: 0, timestamp: new Date().toISOString(), content: "", ...lists };
  }

  #id(): string {
    return String(400000000000000000n + BigInt(++this.#last));
  }
}

function whoIn(ids: Record<Who, string>, id?: string): Who {
  return Object.keys(ids).find((who) => ids[who] === id) as Who;
}

function userOf(who: Who): Json {
  return { id: USERS[who], username: who, discriminator: "0" };
}

function channelAt(id?: string): Answer {
  const who = whoIn(CHANNELS, id);
  return who ? { body: { id, type: 1, recipients: [userOf(who)] } } : refusal(404, 10003, "Unknown Channel");
}

function partsOf({ components = [] }: Json, type: number): Json[] {
  return components.flatMap((part: Json) => [...(part.type === type ? [part] : []), ...partsOf(part, type)]);
}

/** Discord knows a fence of three backticks, and spans of one or two. */
function shown(message: Json): Shown {
  const source = [message.content, ...partsOf(message, TYPES.text).map(({ content }) => content)].join("\n").trim();
  const code = /```(?:\w*\n)?([^]+?)\n?```|``([^]+?)``|`([^`]+)`/g;
  const text = source.replace(new RegExp(`${code.source}|\\*\\*`, "g"), "$1$2$3");
  const live = source.replace(code, " ").match(/@everyone|@here|<[@#/][^>]+>|https?:\/\/\S+/g) ?? [];
  return { text, live, buttons: partsOf(message, TYPES.button).map(({ label }) => label), message } as Shown;
}
