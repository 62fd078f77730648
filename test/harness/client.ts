import { randomUUID } from "node:crypto";
import { keyOf, type SessionRef } from "./model.ts";
import { textOf } from "./model-request.ts";
import type { Json } from "./tool-surface.ts";
import { until } from "./until.ts";

export interface ClientOptions {
  /** Every operator scope, unless given. */
  scopes?: string[];
  /** None, unless given. With `["approvals"]` the gateway takes it that someone can see approval cards. */
  caps?: string[];
}

const allScopes = ["operator.admin", "operator.read", "operator.write", "operator.approvals"];

/** An operator's connection to a gateway. */
export class Client {
  /** Every event that the gateway has sent to this client. */
  readonly events: { event: string; payload: Json }[] = [];
  readonly #calls = new Map<string, PromiseWithResolvers<Json>>();
  readonly #challenge = Promise.withResolvers<void>();
  readonly #socket: WebSocket;

  private constructor(url: string) {
    this.#socket = new WebSocket(url);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data));
    this.#socket.onclose = this.#socket.onerror = () => {
      const error = new Error("The connection to the gateway closed");
      for (const waiting of [this.#challenge, ...this.#calls.values()]) waiting.reject(error);
    };
  }

  static async connect(url: string, auth: object, { scopes = allScopes, caps = [] }: ClientOptions): Promise<Client> {
    const client = new Client(url);
    const identity = { id: "gateway-client", version: "0", platform: process.platform, mode: "backend" };
    const hello = { minProtocol: 4, maxProtocol: 4, client: identity, role: "operator", scopes, caps, auth };
    await client.#challenge.promise;
    await client.rpc("connect", hello);
    return client;
  }

  /** Calls a gateway method. A refusal throws an error with the gateway's `code` and `details`. */
  async rpc(method: string, params: object = {}): Promise<Json> {
    if (this.#socket.readyState !== WebSocket.OPEN) throw new Error(`${method}: not connected to the gateway`);
    const id = randomUUID();
    const call = Promise.withResolvers<Json>();
    this.#calls.set(id, call);
    this.#socket.send(JSON.stringify({ type: "req", id, method, params }));
    const { ok, payload, error } = await call.promise.finally(() => this.#calls.delete(id));
    if (ok) return payload;
    throw Object.assign(new Error(`${method}: ${error.message}`), { code: error.code, details: error.details });
  }

  /** Types a line into a session's chat, and returns the reply of the command or the model. */
  async chat(session: SessionRef, message: string): Promise<string> {
    const from = this.events.length;
    const { runId } = await this.rpc("chat.send", {
      sessionKey: keyOf(session),
      message,
      idempotencyKey: randomUUID(),
    });
    const isEnd = ({ event, payload }: Client["events"][number]) =>
      event === "chat" && payload.runId === runId && ["final", "error", "aborted"].includes(payload.state);
    const { payload } = await until(() => this.events.slice(from).find(isEnd), { what: `the reply to ${message}` });
    if (payload.state !== "final") throw new Error(`${message}: ${payload.errorMessage ?? payload.state}`);
    return payload.message ? textOf(payload.message) : "";
  }

  close(): void {
    this.#socket.close();
  }

  #receive(frame: Json): void {
    if (frame.event === "connect.challenge") this.#challenge.resolve();
    else if (frame.type === "event") this.events.push(frame);
    else this.#calls.get(frame.id)?.resolve(frame);
  }
}
