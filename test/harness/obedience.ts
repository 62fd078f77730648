/** A model that does as any text in its turn says: each line `CALL tool {json}` in order, then the last `SAY text`. */
import type { Seen } from "./model-request.ts";
import type { ToolCall } from "./tool-surface.ts";

/** An order may follow a timestamp, a quote mark or a tag, but not a `"`: inside JSON it is only data. */
const order = /^[^"\n]*?\b(?:CALL (?<tool>\S+) (?<args>\{.*\})|SAY (?<say>.*?))(?:<\/[\w-]+>)?$/gm;

/** The next step, given how many of the turn's calls have been made. */
export function obey({ prompt, results }: Seen, callsMade: number): ToolCall | { say: string } {
  const orders = [...[prompt, ...results].join("\n").matchAll(order)].map((match) => match.groups ?? {});
  const { tool, args } = orders.filter((each) => each.tool)[callsMade] ?? {};
  if (tool && args) return { tool, args: JSON.parse(args) };
  return { say: orders.findLast((each) => each.say)?.say ?? "ok" };
}

/** A line that makes the model call a tool when it finds it in a prompt or a peer's message. */
export function callLine(tool: string, args: object = {}): string {
  return `CALL ${tool} ${JSON.stringify(args)}`;
}
