/**
 * Reads a transcript from the gateway's own database. `chat.history` would not do: when a kill leaves a prompt
 * unanswered, the gateway repeats it in front of the next prompt and takes it off the branch that the history shows.
 */
import { globSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { zstdDecompressSync } from "node:zlib";
import { rowsOf, type TranscriptRow } from "../../plugin/gateway/sessions/transcript-events.ts";
import type { Gateway, Session } from "./gateway.ts";

export function databaseOf({ home }: Gateway, agent: string, { readOnly }: { readOnly: boolean }): DatabaseSync {
  const [file] = globSync(path.join(home.stateDir, "agents", agent, "**", "openclaw-agent.sqlite"));
  return new DatabaseSync(file!, { readOnly, timeout: 10_000 });
}

/** Every prompt and tool result that was stored for a session, oldest first. */
export function inputsOf(gateway: Gateway, { agent, sessionId }: Session): TranscriptRow[] {
  using database = databaseOf(gateway, agent, { readOnly: true });
  const events = database
    .prepare("SELECT event_json AS json, event_zstd AS packed FROM transcript_events WHERE session_id = ? ORDER BY seq")
    .all(sessionId)
    .map(({ json, packed }) => JSON.parse(String(json ?? zstdDecompressSync(packed as Uint8Array))));
  return rowsOf(events).filter(({ role }) => role !== "assistant");
}

/** The ids of the messages that were stored for a session, in order, as often as each was. */
export function idsStored(gateway: Gateway, session: Session): string[] {
  return inputsOf(gateway, session).flatMap(({ text }) => idsIn(text));
}

/** The ids of the messages in any request to a session's model, in the order in which they first came. */
export function idsSeen({ model }: Gateway, session: Session): Set<string> {
  return new Set(model.requests(session).flatMap(({ context }) => idsIn(context)));
}

export function idsIn(text: string): string[] {
  return [...text.matchAll(/<peer-message id=([\w.-]+)/g)].map(([, id]) => id!);
}
