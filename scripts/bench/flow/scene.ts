/** One run of one case, with sessions of its own. Its id is in each of their keys, and in each of its orders. */
import assert from "node:assert/strict";
import { randomInt, randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { postTo } from "../../../plugin/socket/client.ts";
import type { Gateway, SessionOptions } from "../../../test/harness/gateway.ts";
import { GUEST, sessionAt, type Place } from "../../../test/harness/telegram.ts";
import type { ToolCall } from "../../../test/harness/tool-surface.ts";
import { until } from "../../../test/harness/until.ts";
import type { Deed, Order } from "./orders.ts";
import type { Site } from "./site.ts";
import type { Stage } from "./stage.ts";

export const HOOK_TOKEN = randomUUID();

export class Scene {
  readonly id = `c${randomUUID().slice(0, 8)}`;
  readonly stage: Stage;
  readonly gateway: Gateway;
  readonly site: Site;
  readonly hasPlugin: boolean;
  readonly folder: string;
  readonly #group: Place = { chat: -randomInt(2e6, 2e9) };
  readonly #sendsNatively: boolean;

  /** With `native`, its sessions use `sessions_send` even where they have `peers_send`. */
  constructor(stage: Stage, native = false) {
    const { gateway, site, socket } = stage.options;
    [this.stage, this.gateway, this.site, this.hasPlugin] = [stage, gateway, site, socket !== undefined];
    this.#sendsNatively = native || !this.hasPlugin;
    this.folder = path.join(gateway.home.dir, this.id);
    mkdirSync(this.folder);
  }

  /** Makes a session, and gives its key. */
  async session(role: string, mode?: SessionOptions["mode"], more: SessionOptions = {}): Promise<string> {
    const name = `${this.id}-${role}`;
    return (await this.gateway.session({ key: `agent:main:${name}`, name, mode, ...more })).key;
  }

  order(order: Order = {}): string {
    return this.stage.orders.write(this.id, order);
  }

  /** The order that `word` stands for, but for a turn whose prompt has `cue`. */
  postponed(word: string, cue: string): string {
    return this.order({ ...this.stage.orders.get(word), cue });
  }

  /** An order to make these calls. */
  doing(...calls: NonNullable<Order["calls"]>): string {
    return this.order({ calls });
  }

  send(to: string, message: string, timeoutSeconds = 0): ToolCall {
    return this.#sendsNatively
      ? { tool: "sessions_send", args: { sessionKey: to, message, timeoutSeconds } }
      : { tool: "peers_send", args: { to, message, timeoutSeconds } };
  }

  ask(to: string, message: string): ToolCall {
    return this.send(to, message, 60);
  }

  history(of: string): ToolCall {
    return this.#sendsNatively
      ? { tool: "sessions_history", args: { sessionKey: of } }
      : { tool: "peers_history", args: { session: of } };
  }

  /** A session's person has it make these calls. */
  have(session: string, ...calls: ToolCall[]): Promise<void> {
    return this.gateway.turn(session, this.doing(...calls));
  }

  /** A guest writes in this case's group. It gives the group's session. */
  guestSays(text: string): string {
    this.stage.options.telegram!.say(GUEST, this.#group, text);
    return sessionAt(this.#group);
  }

  groupSees(text: string): boolean {
    return this.stage.options.telegram!.postsIn(this.#group, text).length > 0;
  }

  /** Calls the gateway's webhook, and gives the session that it runs in. */
  async webhookSays(message: string, agentId = "main"): Promise<string> {
    const sessionKey = `hook:${this.id}`;
    const response = await fetch(`http://127.0.0.1:${this.gateway.home.port}/hooks/agent`, {
      method: "POST",
      headers: { authorization: `Bearer ${HOOK_TOKEN}`, "content-type": "application/json" },
      body: JSON.stringify({ message, agentId, sessionKey, sessionMode: "persistent", deliver: false }),
    });
    assert.ok(response.ok, await response.text());
    return `agent:${agentId}:${sessionKey}`;
  }

  /** A script without a token posts to the plugin's socket. On the bare gateway it has to start a turn instead. */
  async scriptSays(to: string, text: string): Promise<void> {
    const { socket } = this.stage.options;
    if (socket) assert.equal((await postTo(socket, { to, text })).type, "receipt");
    else await this.gateway.turn(to, text);
  }

  readersOf(word: string): string[] {
    return this.stage.orders.readersOf(word);
  }

  hasRead(session: string, word: string): boolean {
    return this.readersOf(word).includes(session);
  }

  deeds(): Deed[] {
    return this.stage.orders.deedsFor(this.id);
  }

  /** If the wait fails, its error lists the case's calls. */
  async until(what: string, check: () => unknown): Promise<void> {
    await until(check, { what, everyMs: 200, timeoutMs: this.stage.options.waitMs }).catch((error: Error) => {
      const calls = this.deeds().map(
        ({ session, call, result }) => `  ${session} ${call.tool}: ${result?.replace(/\s+/g, " ").slice(0, 400)}`,
      );
      throw new Error([error.message, ...calls].join("\n"));
    });
  }
}
