/** The scripted model behind OpenAI's Responses API, as Codex calls it. Scripts use the gateway's tool names. */
import { randomUUID } from "node:crypto";
import type { Json } from "./tool-surface.ts";
import { serveModelAs, type Dialect } from "./model-dialect.ts";

const responses: Dialect = {
  path: "/v1/responses",
  asChat(body) {
    // Codex is not told its session's key, so its thread stands for that.
    const system = { role: "system", content: `Runtime: session=${body.prompt_cache_key} |` };
    return {
      messages: [system, ...body.input.flatMap(asChatMessages)],
      tools: toolsOf(body).map(({ name }) => ({ function: { name: name === "exec_command" ? "exec" : name } })),
    };
  },
  events(body, { content, call }) {
    const item = call
      ? { call_id: `call_${randomUUID()}`, ...callOf(body, call.name, JSON.parse(call.arguments)) }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: content }] };
    const response = { id: `resp_${randomUUID()}`, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } };
    return [
      { type: "response.created", response },
      { type: "response.output_item.done", item: { id: `item_${randomUUID()}`, ...item } },
      { type: "response.completed", response },
    ];
  },
};

export const serveResponsesApi = (modelUrl: string): Promise<string> => serveModelAs(responses, modelUrl);

function callOf(body: Json, name: string, args: Json): Json {
  if (name === "apply_patch") return { type: "custom_tool_call", name, input: args.input };
  if (name === "script") return { type: "custom_tool_call", name: "exec", input: args.input };
  if (name === "exec") return callOf(body, "exec_command", { cmd: args.command });
  const { namespace } = toolsOf(body).find((tool) => tool.name === name) ?? { namespace: "openclaw" };
  return { type: "function_call", name, namespace, arguments: JSON.stringify(args) };
}

function toolsOf({ tools = [] }: Json): Json[] {
  return tools.flatMap(
    (tool: Json) =>
      tool.tools?.map((inner: Json) => ({ ...inner, namespace: tool.name })) ?? { name: tool.type, ...tool },
  );
}

function asChatMessages({ type = "message", role, content, output }: Json): Json[] {
  if (type.endsWith("_output")) return [{ role: "tool", content: output }];
  return type === "message" ? [{ role, content }] : [];
}
