/** The scripted model behind Anthropic's Messages API, as Claude Code calls it. Scripts use the gateway's tool names. */
import { randomUUID } from "node:crypto";
import type { Json } from "./tool-surface.ts";
import { serveModelAs, type Dialect } from "./model-dialect.ts";
import { textOf, type RequestBody } from "./model-request.ts";

const MCP_PREFIX = "mcp__openclaw__";
const NATIVE = { Bash: "exec", Read: "read", Write: "write" };

const gatewayName = (tool: string): string => NATIVE[tool] ?? tool.replace(MCP_PREFIX, "");

const messages: Dialect = {
  path: "/v1/messages",
  asChat: ({ system, messages, tools = [] }) => ({
    messages: [{ role: "system", content: system }, ...messages.flatMap(asChatMessages)],
    tools: tools.map(({ name }: Json) => ({ function: { name: gatewayName(name) } })),
  }),
  events(body, { content, call }) {
    const name = call && (body.tools.find((tool: Json) => gatewayName(tool.name) === call.name)?.name ?? call.name);
    const [block, delta] = call
      ? [
          { type: "tool_use", id: `toolu_${randomUUID()}`, name, input: {} },
          { type: "input_json_delta", partial_json: argumentsFor(name, JSON.parse(call.arguments)) },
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
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

export const serveMessagesApi = (modelUrl: string): Promise<string> => serveModelAs(messages, modelUrl);

function argumentsFor(tool: string, { path, ...rest }: Json): string {
  return JSON.stringify({ [tool in NATIVE ? "file_path" : "path"]: path, ...rest });
}

function asChatMessages({ role, content }: Json): RequestBody["messages"] {
  const results = Array.isArray(content) ? content.filter(({ type }) => type === "tool_result") : [];
  if (results.length === 0) return [{ role, content }];
  return results.map((result) => ({ role: "tool", content: textOf(result) }));
}
