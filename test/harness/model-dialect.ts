/** Serves the scripted model in another provider's API, for a runtime that calls its model itself. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Json } from "./tool-surface.ts";
import type { RequestBody } from "./model-request.ts";

export interface Dialect {
  path: string;
  asChat(body: Json): RequestBody;
  /** The stream of events in which the API gives this step. */
  events(body: Json, step: { content?: string; call?: { name: string; arguments: string } }): Json[];
}

/** Listens on loopback, passes each request on to the model at `modelUrl`, and gives its own origin. */
export async function serveModelAs(dialect: Dialect, modelUrl: string): Promise<string> {
  const server = createServer((request, response) => {
    answer(dialect, modelUrl, request, response).catch((error: Error) => {
      const body = { type: "error", error: { type: "invalid_request_error", message: error.message } };
      response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  });
  // This status tells a client that prefers a WebSocket to use HTTP.
  server.on("upgrade", (_request, socket) => socket.end("HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n"));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function answer(dialect: Dialect, modelUrl: string, request: IncomingMessage, response: ServerResponse) {
  if (request.url?.split("?")[0] !== dialect.path) return void response.writeHead(404).end();
  const body: Json = await json(request);
  const chat = JSON.stringify(dialect.asChat(body));
  const reply = await fetch(`${modelUrl}/chat/completions`, { method: "POST", body: chat });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text);
  const { content, tool_calls } = JSON.parse(/^data: (.*)/.exec(text)![1]!).choices[0].delta;
  const events = dialect.events(body, { content, call: tool_calls?.[0].function });
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}
