/** Gives a reply to the send that waits for it. */
import { asText } from "../text/envelope.ts";
import type { Mail } from "../mail.ts";
import { endedUndelivered, isWaiting, type Message } from "../message.ts";

/** The gateway may cut a result at 16,000 characters, and Tool Search shows it twice. A longer reply comes as a message. */
const MAX_INLINE_CHARS = 7000;

export type Answer =
  | { kind: "reply"; message: Message; text: string }
  /** None came in time, or it is held or too long for a result. If one comes, it comes as a message. */
  | { kind: "pending" }
  | { kind: "none"; why: string };

/** The sends that are waiting for a reply. They live in memory, as the tool calls that wait do. */
export class Waiters {
  readonly #mail: Mail;
  readonly #waiting = new Map<string, (answer: Answer) => void>();

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  has(question: string): boolean {
    return this.#waiting.has(question);
  }

  /** Call it in the same tick as the send. */
  wait(question: string, timeoutMs: number, signal?: AbortSignal): Promise<Answer> {
    const giveUp = (): void => this.settle(question, { kind: "pending" });
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : timeoutMs).unref();
    signal?.addEventListener("abort", giveUp);
    return new Promise((resolve) => {
      this.#waiting.set(question, (answer) => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", giveUp);
        resolve(answer);
      });
    });
  }

  settle(question: string, answer: Answer): void {
    this.#waiting.get(question)?.(answer);
    this.#waiting.delete(question);
  }

  settleAll(): void {
    for (const question of this.#waiting.keys()) this.settle(question, { kind: "pending" });
  }

  /** Looks at a message that has changed, which may be a question that will get no reply, or the reply to one. */
  notice(message: Message): void {
    const { id, status, replyTo } = message;
    if (status === "held") this.settle(id, { kind: "pending" });
    else if (endedUndelivered(message)) this.settle(id, { kind: "none", why: `it was ${status}` });
    if (message.pass !== "awaited" || !replyTo || !this.has(replyTo) || status === "refused") return;

    const turn = this.#mail.turns.of(message.to.id);
    const text = this.#mail.store.messages.text(id) ?? "";
    if (!turn || status !== "queued" || !isWaiting(message) || JSON.stringify(asText(text)).length > MAX_INLINE_CHARS) {
      return this.settle(replyTo, { kind: "pending" });
    }
    this.#mail.courier.give(turn, [message], { owed: message.converse });
    this.settle(replyTo, { kind: "reply", message, text });
  }
}
