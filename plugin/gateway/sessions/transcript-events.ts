/** The gateway's stored events, which form a tree, as rows of text. */
import type { RunResult, WholeCopy } from "../../mail/host.ts";

/** The gateway puts this, in brackets, before each of the plugin's notices. */
export const NOTICE_LABEL = "Peers";

const SEND_TOOLS = ["peers_send", "sessions_send", "tool_call", "dispatch_action"];

export interface TranscriptEvent {
  type: string;
  id?: string;
  parentId?: string | null;
  timestamp?: string;
  /** Of a `leaf` event: where the conversation goes on. */
  targetId?: string | null;
  /** `side` for an event that does not move the conversation. */
  appendMode?: string;
  message?: {
    role: string;
    content?: string | { type: string; text?: string }[];
    toolName?: string;
    provider?: string;
    model?: string;
    stopReason?: string;
    errorMessage?: string;
    /** Of a prompt: its run's id, followed by `:user`. */
    idempotencyKey?: string;
    provenance?: { sourceTool?: string };
    openclawDelivery?: ReplyDirectives;
    __openclaw?: { runId?: string };
  };
}

/** The gateway takes these out of an answer's text, and stores them beside it. */
export interface ReplyDirectives {
  replyToId?: string;
  audioAsVoice?: boolean;
}

export interface TranscriptRow {
  role: "user" | "assistant" | "toolResult";
  text: string;
  at?: number;
  /** Of a tool's result: the tool. */
  tool?: string;
}

/** The events that lead to the newest one, back to the last reset. A rewind leaves the others behind. */
export function activeBranch(events: TranscriptEvent[]): TranscriptEvent[] {
  const branch: TranscriptEvent[] = [];
  /** Undefined while any event will do. */
  let wanted: string | null | undefined;
  for (const event of events.toReversed()) {
    if (wanted === undefined ? event.appendMode === "side" && event.type !== "leaf" : event.id !== wanted) continue;
    if (event.type === "reset") break;
    branch.push(event);
    wanted = event.type === "leaf" ? event.targetId : event.parentId;
  }
  return branch.reverse();
}

/** What became of a text that a session was given, as a prompt or in a tool's result. */
export function fateIn(events: TranscriptEvent[], marker: string, promptOnly = false): "given" | "unread" | "lost" {
  const holders = events.filter((event) => holds(event, marker, promptOnly));
  const after = new Set(holders.map(({ id }) => id));
  for (const { type, id, parentId, targetId, message } of events) {
    const before = type === "leaf" ? targetId : parentId;
    if (type === "reset" || !before || !after.has(before)) continue;
    // The gateway names itself as the provider of rows that no model wrote.
    if (message?.role === "assistant" && message.provider !== "openclaw") return "given";
    after.add(id);
  }
  return activeBranch(events).some((event) => holders.includes(event)) ? "unread" : "lost";
}

/**
 * How a run ended, unless it was cut off or is still under way. A run that the gateway resumed after a restart has a
 * new id, and its end counts as that of the interrupted one.
 */
export function resultIn(events: TranscriptEvent[], run: string): RunResult | undefined {
  let result: RunResult | undefined;
  let isLatest = false;
  for (const event of events) {
    const { message } = event;
    const owner = message?.role === "user" ? message.idempotencyKey?.replace(/:user$/, "") : message?.__openclaw?.runId;
    if (!owner) continue;
    const resumes = message?.provenance?.sourceTool === "main_session_restart_recovery";
    if (resumes && isLatest && result?.kind !== "done") run = owner;
    isLatest = owner === run;
    if (isLatest) result = resultAt(event);
  }
  return result;
}

function resultAt(event: TranscriptEvent): RunResult | undefined {
  const { stopReason, errorMessage, toolName } = event.message!;
  if (stopReason === "stop" || stopReason === "length") return { kind: "done", text: rowsOf([event])[0]?.text };
  if (stopReason === "error")
    return { kind: "failed", cause: `the model failed: ${errorMessage ?? "no cause was given"}` };
  return toolName === "sessions_yield" ? { kind: "done" } : undefined;
}

export function holds(event: TranscriptEvent, marker: string, promptOnly = false): boolean {
  const counts = (role: string): boolean => role === "user" || (role === "toolResult" && !promptOnly);
  return rowsOf([event]).some(({ role, text }) => counts(role) && text.includes(marker));
}

/** A send's result is JSON, and Tool Search puts that in JSON again. */
export function holdsWhole(events: TranscriptEvent[], { texts, returnedIn }: WholeCopy): boolean {
  const results = events.filter(({ message }) => message?.role === "toolResult");
  if (!returnedIn) return rowsOf(results).some((row) => texts.every((text) => row.text.includes(text)));
  const escape = (text: string): string => JSON.stringify(text).slice(1, -1);
  const ofRun = rowsOf(results.filter(({ message }) => message?.__openclaw?.runId === returnedIn));
  const sends = ofRun.filter(({ tool = "" }) => SEND_TOOLS.includes(tool));
  const hasAll = (row: TranscriptRow): boolean =>
    texts.map(escape).every((text) => row.text.includes(text) || row.text.includes(escape(text)));
  // In Code Mode a send has no result of its own: the script got the reply, and shows its model what it likes.
  return sends.length === 0 || sends.some(hasAll);
}

/** Thinking, images and tool calls have no text, and make no row. Nor does a notice, which the session did not say. */
export function rowsOf(events: TranscriptEvent[]): TranscriptRow[] {
  return events.flatMap(({ message, timestamp }) => {
    if (!message) return [];
    const { role, content = "", toolName: tool } = message;
    if (role !== "user" && role !== "assistant" && role !== "toolResult") return [];
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const text = parts.flatMap((part) => (part.type === "text" ? (part.text ?? []) : [])).join("\n");
    if (message.model === "gateway-injected" && text.startsWith(`[${NOTICE_LABEL}]`)) return [];
    return text ? { role, text, at: timestamp ? Date.parse(timestamp) : undefined, ...(tool && { tool }) } : [];
  });
}
