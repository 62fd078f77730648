/** What a session's stored events tell of its conversation as a whole. */
import type { Usage } from "../../mail/sessions/directory.ts";
import type { Conversation } from "../../tools/records.ts";
import { activeBranch, type TranscriptEvent } from "./transcript-events.ts";

type StoredUsage = Omit<Usage, "total">;

export function conversationOf(events: TranscriptEvent[]): Conversation {
  const reset = events.findLast(({ type }) => type === "reset")?.timestamp;
  // A failed call, and a row that no model wrote, have counters that are all zero.
  const usage = activeBranch(events)
    .map(({ message }) => (message as { usage?: StoredUsage } | undefined)?.usage)
    .findLast((counted) => counted?.input || counted?.output);
  return { ...(reset && { resetAt: Date.parse(reset) }), ...(usage && { usage: withTotal(usage) }) };
}

/** The gateway's total is the size of the prompt, so it leaves out the output. */
function withTotal({ input = 0, output = 0, cacheRead = 0, cacheWrite = 0 }: StoredUsage): Usage {
  return { input, output, cacheRead, cacheWrite, total: input + cacheRead + cacheWrite };
}
