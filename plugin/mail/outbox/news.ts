/** What a session's model is to hear with its next turn. News never starts a turn. */
import { replaces, type Session } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Run } from "../host.ts";
import type { Store } from "../ledger/store.ts";
import { endedUndelivered, readerOf, type Message } from "../message.ts";
import { asText } from "../text/envelope.ts";
import { plainLine } from "../text/plain-text.ts";
import { receiptOf } from "../text/receipt.ts";

const MAX_LINES = 20;

interface Item {
  /** The id of the message or the watch that it is about. */
  id: string;
  line: string;
  /** When the session was created. This tells it from a later session under the same key. */
  createdAt?: number;
  /** The run that has it in its prompt or in a tool's result. It counts as told once that run calls the model. */
  shownIn?: string;
}

export class News {
  readonly #store: Store;
  readonly #items: KeyValueTable<Item>;

  constructor({ store }: { store: Store }) {
    this.#store = store;
    this.#items = store.table("news", { expires: true });
  }

  add(session: string, id: string, line: string, createdAt?: number): void {
    this.#items.put({ id, line, createdAt }, session, id);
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
    return this.#items.all(session).length > 0;
  }

  /** The text for a run's prompt. `reader` is the run's session, whose key an earlier session may have had. */
  show(run: Run, reader?: Session): string | undefined {
    const all = this.#items.all(run.session);
    if (all.length > 0) this.#store.transaction(() => all.forEach(({ id }) => this.markShown(run, id)));
    const items = all.filter(({ createdAt }) => !reader || !replaces(reader, createdAt));
    if (items.length === 0) return undefined;
    const lines = items.slice(0, MAX_LINES).map(({ line }) => `[peers] ${asText(line)}`);
    const rest = items.length - lines.length;
    if (rest > 0)
      lines.push(`[peers] ${rest} more of your messages ended undelivered. peers_status gives each receipt.`);
    return lines.join("\n");
  }

  markShown({ session, id: shownIn }: Run, id: string): void {
    const item = this.#items.get(session, id);
    if (item) this.#items.put({ ...item, shownIn }, session, id);
  }

  /** The run's model has been given what the run was shown. */
  markTold({ session, id: run }: Run): void {
    const told = this.#items.all(session).filter(({ shownIn }) => shownIn === run);
    if (told.length > 0) this.#store.transaction(() => told.forEach(({ id }) => this.#items.delete(session, id)));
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
