/** Gives a reply to the send that waits for it. */
import { isWaiting } from "../delivery/state.ts";
import type { Run } from "../host.ts";
import { claimsFinalText, endedUndelivered, readerOf, type Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { asText } from "../text/envelope.ts";
import { Waits } from "../waits.ts";
import type { Ports } from "./ports.ts";

/** A longer reply comes as a message. */
const MAX_INLINE_CHARS = 7000;

export type WaitResult =
  /** With `goesOn`, the waiting turn's final text goes back as the next turn of a conversation. */
  | { kind: "reply"; message: Message; text: string; goesOn: boolean }
  /** No reply came in time, or the reply is held or too long for a result. Any reply will come as a message. */
  | { kind: "pending" }
  /** The receiver is itself waiting, for this session to read a question. */
  | { kind: "mutual" }
  | { kind: "none"; why: string };

/** The replies that a tool's result has taken so far, as JSON. The waits of one call share it. */
export interface InlineRoom {
  replies: string;
}

export function newInlineRoom(): InlineRoom {
  return { replies: "" };
}

interface Waiter {
  question: Message;
  asker: Peer;
  room: InlineRoom;
}

/** The sends that are waiting for a reply. They live in memory, as the tool calls that wait do. */
export class Waiters {
  readonly #ports: Ports;
  readonly #waits = new Waits<WaitResult>();
  readonly #waiters = new Map<string, Waiter>();

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  has(question: string): boolean {
    return this.#waits.has(question);
  }

  /** Call it in the same tick as the send. */
  wait(
    asker: Peer,
    question: Message,
    timeoutMs: number,
    signal?: AbortSignal,
    room = newInlineRoom(),
  ): Promise<WaitResult> {
    const result = this.#waits.wait(question.id, timeoutMs, signal);
    this.#waiters.set(question.id, { question, asker, room });
    this.#ports.background.attempt("looking for a ring of waits", () => this.#breakCycle(question));
    return result.then((ending) => (this.#waiters.delete(question.id), ending ?? { kind: "pending" }));
  }

  releaseAll(): void {
    this.#waits.endAll();
  }

  /** Looks at a message that has moved, which may be a question that will get no reply, or the reply to one. */
  messageMoved(message: Message): void {
    const { store, provenance, tasks, courier, questions } = this.#ports;
    const { id, status, replyTo } = message;
    if (status === "held") this.#waits.end(id);
    else if (endedUndelivered(message))
      this.#waits.end(id, { kind: "none", why: `it was ${message.reason === "stopped" ? "stopped" : status}` });
    if (message.pass !== "awaited" || !replyTo || !this.has(replyTo) || status === "refused") return;

    const run = provenance.current(message.to.id);
    const text = store.messages.text(id) ?? "";
    const { asker, room } = this.#waiters.get(replyTo)!;
    const replies = room.replies + JSON.stringify(asText(text));
    const mayGo = status === "queued" && !message.confined && isWaiting(message) && !tasks.brakeOn(message);
    const wouldConfineOthers = message.inPlace && provenance.placeOf(run)?.task !== message.task;
    if (!run || !mayGo || wouldConfineOthers || !this.#fitsResult(run, replies)) return this.#waits.end(replyTo);
    room.replies = replies;
    // If the run's final text is already owed to another asker, it still goes to that asker.
    const ownTurn = claimsFinalText(message) && !questions.takesFinalText(run);
    this.#ports.marks.addFrom(asker, [message]);
    courier.deliveries.offerInTurn(run, [message], { ownTurn, inResult: "reply" });
    this.#waits.end(replyTo, { kind: "reply", message, text, goesOn: ownTurn });
  }

  replySettled({ id, reply }: Message): void {
    if (reply?.state === "silent") this.#waits.end(id, { kind: "none", why: reply.why });
    else if (reply?.state === "failed") this.#waits.end(id, { kind: "none", why: `its turn failed: ${reply.cause}` });
    else this.#waits.end(id);
  }

  /** Whether the reply fits in a tool's result, given that Tool Search shows each result twice. */
  #fitsResult(run: Run, json: string): boolean {
    return json.length <= MAX_INLINE_CHARS && this.#ports.host.fitsToolResult(run.id, json, json);
  }

  /**
   * Sessions that wait for each other in a cycle would all time out. This ends the wait of each that has a question to
   * read.
   */
  #breakCycle(question: Message): void {
    const ring = this.#pathBack(question, question.replyAddress!, new Set());
    for (const [index, { id }] of ring.entries()) {
      const incoming = this.#ports.store.messages.get(ring.at(index - 1)!.id);
      if (incoming && isWaiting(incoming)) this.#waits.end(id, { kind: "mutual" });
    }
  }

  /** The awaited questions that lead from this one back to `start`, or none. */
  #pathBack(question: Message, start: string, visited: Set<string>): Message[] {
    const receiver = readerOf(question);
    if (receiver === start) return [question];
    if (visited.has(receiver)) return [];
    visited.add(receiver);
    for (const { question: next } of this.#waiters.values()) {
      const rest = next.replyAddress === receiver && this.has(next.id) ? this.#pathBack(next, start, visited) : [];
      if (rest.length > 0) return [question, ...rest];
    }
    return [];
  }
}
