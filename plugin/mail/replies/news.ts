/** What a session's model is to hear with its next turn. News never starts a turn. */
import type { Run } from "../host.ts";
import type { Message } from "../message.ts";
import type { KeyValueTable } from "../store/key-value-table.ts";
import type { Store } from "../store/store.ts";
import { asText } from "../text/envelope.ts";
import { plainLine } from "../text/plain-text.ts";
import { receiptOf } from "../text/receipt.ts";

const MAX_LINES = 20;

interface Item {
  /** The id of the message or the watch that it is about. */
  id: string;
  line: string;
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

  add(session: string, id: string, line: string): void {
    this.#items.put({ id, line }, session, id);
  }

  /** Tells a sender that its message ended undelivered, or that its receiver's turn failed. */
  addReceipt(message: Message): void {
    if (message.from.gateway || !message.from.key || message.notice) return;
    const { id, status, reason, next } = receiptOf(message);
    this.add(
      message.from.id,
      id,
      `Your message ${id} to ${quoted(message.to.name)} ended as ${status} (${reason}). ${next}`,
    );
  }

  /** The text for a run's prompt. */
  show(run: Run): string | undefined {
    const items = this.#items.all(run.session);
    if (items.length === 0) return undefined;
    this.#store.transaction(() => items.forEach(({ id }) => this.markShown(run, id)));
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
}

export function quoted(name: string): string {
  return JSON.stringify(plainLine(name, 80));
}
