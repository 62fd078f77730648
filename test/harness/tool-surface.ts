/** One tool call and its result, whether the model has plain tools, Tool Search or Code Mode. */
import type { Seen } from "./model-request.ts";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into results of every shape
export type Json = any;

export interface ToolCall {
  tool: string;
  args?: object;
}

/** The call that this request's model has to make in order to run `tool`. */
export function wrapCall({ tool, args = {} }: ToolCall, { surface, tools }: Seen): ToolCall {
  const isScript = tool === "exec" && "code" in args;
  if (surface === "code" && (tool === "exec" ? !isScript : !tools.includes(tool))) {
    return { tool: "exec", args: { title: tool, code: `return await ${tool}(${JSON.stringify(args)});` } };
  }
  if (surface === "search" && !tools.includes(tool)) return { tool: "tool_call", args: { id: tool, args } };
  return { tool, args };
}

/** The call that resumes a Code Mode script, if `result` says that one is still running. */
export function resumeCall(result = ""): ToolCall | undefined {
  const value = leadingJson(result);
  return value?.status === "waiting" && value.runId ? { tool: "wait", args: { runId: value.runId } } : undefined;
}

/** What the tool itself returned: parsed if it is JSON, else as text. A blocked call gives its reason, as text. */
export function unwrapResult(result: string, surface: Seen["surface"]): Json {
  const value = leadingJson(result) ?? result;
  if (surface === "code" && value.status === "completed") return value.value;
  if (surface === "search" && value.tool && value.result) return value.result.details ?? value.result;
  const hasFailed = surface === "code" ? value.status === "failed" : value.tool === "tool_call";
  return hasFailed ? value.error : value;
}

/** Mail may follow a result, and the gateway may wrap it in a warning. */
function leadingJson(text: string): Json {
  try {
    return JSON.parse(/^\{\n[^]*?^\}|^\{".*\}$/m.exec(text)?.[0] ?? text);
  } catch {
    return undefined;
  }
}
