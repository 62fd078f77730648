/** What was said in a session, from the gateway's stored events. */
import { scheduler } from "node:timers/promises";
import type { DeliveryEvidence, RunResult, WholeCopy } from "../../mail/host.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { OWN_HARNESS } from "../../policy/config/session.ts";
import type { Conversation } from "../../tools/records.ts";
import { conversationOf } from "./conversation.ts";
import type { SessionSource } from "./source.ts";
import {
  activeBranch,
  fateIn,
  holds,
  holdsWhole,
  resultIn,
  rowsOf,
  type ReplyDirectives,
  type TranscriptEvent,
  type TranscriptRow,
} from "./transcript-events.ts";

export interface TranscriptPage extends Conversation {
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

export class Transcripts {
  readonly #source: SessionSource;

  constructor(source: SessionSource) {
    this.#source = source;
  }

  /** A page of the conversation since the last reset. */
  async page(peer: Peer, { limit, offset = 0, includeTools = true }: PageRequest): Promise<TranscriptPage> {
    const events = await this.#events(peer, peer.sessionId);
    const rows = rowsOf(activeBranch(events)).filter((row) => includeTools || row.role !== "toolResult");
    const end = Math.max(rows.length - offset, 0);
    const start = Math.max(end - limit, 0);
    return { rows: rows.slice(start, end), more: start > 0, ...conversationOf(events) };
  }

  /** How a run ended, if the transcript shows its end. A cause is neither masked nor cut. */
  async result(peer: Peer, run: string): Promise<RunResult | undefined> {
    return resultIn(await this.#events(peer, peer.sessionId), run);
  }

  /** The directives of a run's last answer. */
  async directives(peer: Peer, run: string): Promise<ReplyDirectives> {
    const events = await this.#events(peer, peer.sessionId);
    const last = events.findLast(({ message }) => message?.role === "assistant" && message.__openclaw?.runId === run);
    const { replyToId, audioAsVoice } = last?.message?.openclawDelivery ?? {};
    return { replyToId, audioAsVoice };
  }

  /** What became of a text that a session was given, even before a reset. Times play no part: clocks are set back. */
  async fate(peer: Peer, marker: string, promptOnly = false): Promise<DeliveryEvidence> {
    const transcripts = await this.#idsOf(peer);
    let fate: DeliveryEvidence = "lost";
    for (const sessionId of transcripts) {
      const events = await this.#events(peer, sessionId);
      // Another runtime keeps the conversation itself, and the gateway's copy need not have its answers.
      if (peer.details?.runtime !== OWN_HARNESS && events.some((event) => holds(event, marker, promptOnly)))
        return "given";
      const found = fateIn(events, marker, promptOnly);
      if (found === "given") return found;
      if (sessionId === transcripts[0]) fate = found;
      await scheduler.yield();
    }
    return fate;
  }

  /** A tool's result is stored after every plugin's middleware, and after the gateway has cut it to size. */
  async hasWholeCopy(peer: Peer, copy: WholeCopy): Promise<boolean> {
    const transcripts = await this.#idsOf(peer);
    for (const sessionId of copy.returnedIn ? transcripts.slice(0, 1) : transcripts)
      if (holdsWhole(await this.#events(peer, sessionId), copy)) return true;
    return false;
  }

  /** On any runtime. A turn that a crash cut off is still `running`, or on later releases `interrupted`. */
  async lastTurn(peer: Peer): Promise<"running" | "interrupted" | "ended"> {
    const status: string | undefined = (await this.#source.entry(peer))?.status;
    return status === "running" || status === "interrupted" ? status : "ended";
  }

  /** When the session's last turn began or, if it is over, ended. It is 0 for a session that has had none. */
  async lastTurnAt(peer: Peer): Promise<number> {
    const { startedAt = 0, endedAt = 0 } = (await this.#source.entry(peer)) ?? {};
    return Math.max(startedAt, endedAt);
  }

  /** The session's current transcript, and then its earlier ones. */
  async #idsOf(peer: Peer): Promise<(string | undefined)[]> {
    const entry = await this.#source.entry(peer);
    return [...new Set([entry?.sessionId, entry?.previousSessionId, ...(entry?.usageFamilySessionIds ?? [])])];
  }

  async #events(peer: Peer, sessionId?: string): Promise<TranscriptEvent[]> {
    return sessionId ? ((await this.#source.transcript(peer, sessionId)) as TranscriptEvent[]) : [];
  }
}
