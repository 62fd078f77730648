/** What the mocks of Discord and Slack share: an HTTP API and a WebSocket on loopback, and failures on demand. */
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { WebSocketServer, type WebSocket } from "ws";
import type { Json } from "../tool-surface.ts";
import { until } from "../until.ts";

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
}

export abstract class ApiMock {
  /** Until this time, posts are refused for the rate limit. */
  limitedUntil = 0;
  refusesEdits = false;
  connections = 0;
  /** The requests that the real service would refuse as malformed. */
  readonly malformed: string[] = [];
  protected socket?: WebSocket;
  readonly #server = createServer((request, response) => {
    void text(request).then((sent) => {
      const { status = 200, headers, body } = this.answer(request, sent);
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    });
  });
  readonly #sockets = new WebSocketServer({ server: this.#server }).on("connection", (socket) => {
    this.connections++;
    this.greet(socket);
  });

  async start(): Promise<this> {
    await once(this.#server.listen(0, "127.0.0.1").unref(), "listening");
    return this;
  }

  get host(): string {
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  async connected(): Promise<void> {
    await until(() => this.socket?.readyState === 1, { what: "the gateway to connect", timeoutMs: 120_000 });
  }

  stop(): void {
    for (const socket of this.#sockets.clients) socket.terminate();
    this.#server.close().closeAllConnections();
  }

  protected send(frame: Json, socket = this.socket!): void {
    socket.send(JSON.stringify(frame));
  }

  protected abstract greet(socket: WebSocket): void;
  protected abstract answer(request: IncomingMessage, body: string): Answer;
}
