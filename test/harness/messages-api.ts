/** The scripted model behind Anthropic's Messages API, as Claude Code calls it. Scripts use the gateway's tool names. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { textOf, type RequestBody } from "./model-request.ts";
import type { Json } from "./tool-surface.ts";

const MCP_PREFIX = "mcp__openclaw__";

const gatewayName = (tool: string): string => (tool === "Bash" ? "exec" : tool.replace(MCP_PREFIX, ""));

/** Listens on loopback, passes each request on to the model at `modelUrl`, and gives its own base URL. */
export async function serveMessagesApi(modelUrl: string): Promise<string> {
  const server = createServer((request, response) => {
    answer(modelUrl, request, response).catch((error: Error) => {
      const body = { type: "error", error: { type: "invalid_request_error", message: error.message } };
      response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(body));
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function answer(modelUrl: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.url?.split("?")[0] !== "/v1/messages") return void response.writeHead(404).end();
  const body: Json = await json(request);
  const reply = await fetch(`${modelUrl}/chat/completions`, { method: "POST", body: JSON.stringify(asChat(body)) });
  const text = await reply.text();
  if (!reply.ok) throw new Error(text);
  const { content, tool_calls } = JSON.parse(/^data: (.*)/.exec(text)![1]!).choices[0].delta;
  const call = tool_calls?.[0].function;
  const name = call && (body.tools.find((tool: Json) => gatewayName(tool.name) === call.name)?.name ?? call.name);
  const [block, delta] = call
    ? [
        { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} },
        { type: "input_json_delta", partial_json: call.arguments },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: content },
      ];
  const usage = { input_tokens: 1, output_tokens: 1 };
  const message = {
    id: `msg_${randomUUID()}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content: [],
    usage,
  };
  const events = [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
}

function asChat({ system, messages, tools = [] }: Json): RequestBody {
  return {
    messages: [{ role: "system", content: system }, ...messages.flatMap(asChatMessages)],
    tools: tools.map(({ name }: Json) => ({ function: { name: gatewayName(name) } })),
  };
}

function asChatMessages({ role, content }: Json): RequestBody["messages"] {
  const results = Array.isArray(content) ? content.filter(({ type }) => type === "tool_result") : [];
  if (results.length === 0) return [{ role, content }];
  return results.map((result) => ({ role: "tool", content: textOf(result) }));
}
