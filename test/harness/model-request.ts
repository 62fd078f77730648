/** Reads a chat completions request as "which session, and what has happened in its turn so far". */

type Content = string | { text?: string }[] | null;

export interface RequestBody {
  messages: { role: string; content: Content }[];
  tools?: { function: { name: string; parameters?: { properties?: object } } }[];
}

export interface Seen {
  /** The session's key. Empty for work outside a session, such as making up a title. */
  session: string;
  /** The message that started this turn. */
  prompt: string;
  /** This turn's tool results as the model reads them, oldest first. Empty in a turn's first request. */
  results: string[];
  /** The names of the tools on offer. */
  tools: string[];
  /** How the model has to call tools: directly, through Tool Search, or in Code Mode. */
  surface: "plain" | "search" | "code";
  /** Every message of the request as one text, with the system prompt and earlier turns. */
  context: string;
  /** `performance.now()` when the request came. */
  at: number;
  body: RequestBody;
}

/** The gateway ends a conversation's first message with this line, and each request with a message of context. */
const runtimeLine = /\n{0,2}^Runtime: .*?\bsession=(.+?) \|.*$/m;
const contextMarker = "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>";

export function textOf({ content }: { content: Content }): string {
  return typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n");
}

export function readRequest(body: RequestBody, at: number): Seen {
  const { messages, tools = [] } = body;
  const context = messages.map(textOf).join("\n");
  const spoken = textOf(messages.at(-1)!).startsWith(contextMarker) ? messages.slice(0, -1) : messages;
  const turn = spoken.slice(spoken.findLastIndex(({ role }) => role === "user"));
  return {
    session: runtimeLine.exec(context)?.[1] ?? "",
    prompt: textOf(turn[0]!).replace(runtimeLine, ""),
    results: turn.filter(({ role }) => role === "tool").map(textOf),
    tools: tools.map((tool) => tool.function.name),
    surface: surfaceOf(tools),
    context,
    at,
    body,
  };
}

function surfaceOf(tools: NonNullable<RequestBody["tools"]>): Seen["surface"] {
  const find = (name: string) => tools.find((tool) => tool.function.name === name)?.function;
  if ("code" in (find("exec")?.parameters?.properties ?? {})) return "code";
  return find("tool_call") ? "search" : "plain";
}

/**
 * After a crash or an abort, the gateway repeats the unanswered message in front of the next prompt. If the model has
 * had it in one of the `earlier` requests, this takes it out, so that it is neither obeyed nor counted twice.
 */
export function withoutRepeat(prompt: string, earlier: () => Seen[]): string {
  const rest = /\[Queued user message from a previous active turn.*\n([^]*)/.exec(prompt)?.[1];
  if (!rest) return prompt;
  const repeated = earlier()
    .map((seen) => `${seen.prompt.replace(/^\[.*?\] /, "")}\n\n`)
    .findLast((text) => rest.startsWith(text));
  return repeated ? rest.slice(repeated.length) : prompt;
}
