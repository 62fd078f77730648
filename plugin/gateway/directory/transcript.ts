/** What was said in a session, from the gateway's stored events. */
import { scheduler } from "node:timers/promises";
import { getRuntimeConfig } from "openclaw/plugin-sdk/runtime-config-snapshot";
import { getSessionEntry, loadTranscriptEventsSync, resolveStorePath } from "openclaw/plugin-sdk/session-store-runtime";
import type { Peer } from "../../mail/directory.ts";
import type { Fate } from "../../mail/host.ts";
import { OWN_HARNESS } from "./models.ts";
import { activeBranch, fateIn, holds, rowsOf, type TranscriptEvent, type TranscriptRow } from "./transcript-events.ts";

export interface TranscriptPage {
  /** Newest last. Neither masked nor cut. */
  rows: TranscriptRow[];
  /** Whether older rows remain. */
  more: boolean;
}

export interface PageRequest {
  limit: number;
  /** How many of the newest rows to skip. */
  offset?: number;
  /** With false, tool results are left out before rows are counted. */
  includeTools?: boolean;
}

/** A page of the conversation since the last reset. */
export function readTranscript(peer: Peer, { limit, offset = 0, includeTools = true }: PageRequest): TranscriptPage {
  const events = peer.sessionId ? load(peer, peer.sessionId) : [];
  const rows = rowsOf(activeBranch(events)).filter((row) => includeTools || row.role !== "toolResult");
  const end = Math.max(rows.length - offset, 0);
  const start = Math.max(end - limit, 0);
  return { rows: rows.slice(start, end), more: start > 0 };
}

/** What a run said last, if it came to its end. */
export function readFinalText(peer: Peer, run: string): string | undefined {
  const events = peer.sessionId ? load(peer, peer.sessionId) : [];
  const last = events.findLast(({ message }) => message?.__openclaw?.runId === run);
  return last?.message?.stopReason === "stop" ? rowsOf([last])[0]?.text : undefined;
}

/** What became of a text that a session was given, even before a reset. Times play no part: clocks are set back. */
export async function fateInTranscript(peer: Peer, needle: string): Promise<Fate> {
  const entry = getSessionEntry(storeOf(peer));
  const transcripts = new Set([entry?.sessionId, entry?.previousSessionId, ...(entry?.usageFamilySessionIds ?? [])]);
  let fate: Fate = "lost";
  for (const sessionId of transcripts) {
    const events = sessionId ? load(peer, sessionId) : [];
    // Another runtime keeps the conversation itself, and the gateway's copy need not have its answers.
    if (peer.details?.runtime !== OWN_HARNESS && events.some((event) => holds(event, needle))) return "given";
    const found = fateIn(events, needle);
    if (found === "given") return found;
    if (sessionId === entry?.sessionId) fate = found;
    await scheduler.yield();
  }
  return fate;
}

/** Whether a turn has begun and not ended: on any runtime, or one that a crash cut off and the gateway will resume. */
export function hasOpenTurn(peer: Peer): boolean {
  return getSessionEntry(storeOf(peer))?.status === "running";
}

function load(peer: Peer, sessionId: string): TranscriptEvent[] {
  return loadTranscriptEventsSync({ ...storeOf(peer), sessionId }) as TranscriptEvent[];
}

function storeOf({ agent: agentId, key: sessionKey }: Peer) {
  return { agentId, sessionKey, storePath: resolveStorePath(getRuntimeConfig().session?.store, { agentId }) };
}
