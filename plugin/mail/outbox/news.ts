/** What a session's model is to hear with its next turn. News never starts a turn. */
import { replaces, type Session } from "../../policy/session.ts";
import type { Run } from "../host.ts";
import type { Store } from "../ledger/store.ts";
import { endedUndelivered, readerOf, type Message } from "../message.ts";
import { asText } from "../text/envelope.ts";
import { plainLine } from "../text/plain-text.ts";
import { receiptOf } from "../text/receipt.ts";
import { Due } from "./due.ts";

const MAX_LINES = 20;

export class News {
  readonly #store: Store;
  readonly #due: Due<"model">;

  constructor(store: Store) {
    this.#store = store;
    this.#due = new Due(store, "model");
  }

  add(session: string, id: string, line: string, createdAt?: number): void {
    this.#due.put({ session, key: id, line, createdAt });
  }

  /** Tells a sender that its message ended undelivered, or that its receiver's turn failed. */
  addReceipt(message: Message): void {
    const { status, reason, next } = receiptOf(message);
    if (message.call) {
      const line = `Your held call of ${quoted(message.call.tool)} ended as ${status} (${reason}).`;
      return endedUndelivered(message) ? this.add(readerOf(message), message.id, line) : undefined;
    }
    this.#tellSender(message, `ended as ${status} (${reason}). ${next}`);
    if (!message.answer || !message.replyTo || message.to.gateway || !endedUndelivered(message)) return;
    const line = `Your message ${message.replyTo} to ${quoted(message.from.name)} has no reply: its answer ended as ${status} (${reason}).`;
    this.add(message.to.id, message.replyTo, line, message.createdAt?.receiver);
  }

  /** Tells an asker that the answer which it was promised will not come. */
  addSilence(question: Message, why: string): void {
    this.#tellSender(question, `has no reply: ${why}.`);
  }

  has(session: string): boolean {
    return this.#due.all(session).length > 0;
  }

  /** The text for a run's prompt. `reader` is the run's session, whose key an earlier session may have had. */
  show(run: Run, reader?: Session): string | undefined {
    const all = this.#due.all(run.session);
    if (all.length > 0)
      this.#store.transaction(() => all.forEach((item) => this.#due.put({ ...item, shownIn: run.id })));
    const items = all.filter(({ createdAt }) => !reader || !replaces(reader, createdAt));
    if (items.length === 0) return undefined;
    const lines = items.slice(0, MAX_LINES).map(({ line }) => `[peers] ${asText(line)}`);
    const rest = items.length - lines.length;
    if (rest > 0)
      lines.push(`[peers] ${rest} more of your messages ended undelivered. peers_status gives each receipt.`);
    return lines.join("\n");
  }

  markShown({ session, id: shownIn }: Run, id: string): void {
    const item = this.#due.all(session).find(({ key }) => key === id);
    if (item) this.#due.put({ ...item, shownIn });
  }

  /** The run's model has been given what the run was shown. */
  markTold({ session, id: run }: Run): void {
    const told = this.#due.all(session).filter(({ shownIn }) => shownIn === run);
    if (told.length > 0) this.#store.transaction(() => told.forEach((item) => this.#due.remove(item)));
  }

  #tellSender({ id, from, to, sender, replyAddress, notice, createdAt }: Message, what: string): void {
    const session = sender.confined ? replyAddress : from.id;
    if (from.gateway || !from.key || notice || !session) return;
    this.add(session, id, `Your message ${id} to ${quoted(to.name)} ${what}`, createdAt?.replyAddress);
  }
}

export function quoted(name: string): string {
  return JSON.stringify(plainLine(name, 80));
}
