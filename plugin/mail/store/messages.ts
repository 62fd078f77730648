import { isOpen, type Message } from "../message.ts";
import { EmptyReadCache } from "./empty-read-cache.ts";
import type { Database } from "./database.ts";

/** What the burst and repeat limits count a message under. */
export interface Tally {
  pair: string;
  digest: string;
}

export class MessageTable {
  readonly #db: Database;
  readonly #emptyReads: EmptyReadCache;

  constructor(db: Database) {
    this.#db = db;
    this.#emptyReads = new EmptyReadCache(db);
  }

  /** A message refused at the send has no text and no tally. */
  insert(message: Message, text?: string, tally?: Tally): void {
    this.#emptyReads.fill(message.to.id);
    this.#db.run(
      "INSERT INTO messages (id, at, receiver, pair, digest, ended, record, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      message.id,
      message.at,
      message.to.id,
      tally?.pair ?? null,
      tally?.digest ?? null,
      this.#ended(message),
      JSON.stringify(message),
      text ?? null,
    );
  }

  update(message: Message): void {
    const sql = "UPDATE messages SET ended = ?, record = ? WHERE id = ?";
    this.#db.run(sql, this.#ended(message), JSON.stringify(message), message.id);
  }

  get(id: string): Message | undefined {
    return this.#db.records<Message>("SELECT record FROM messages WHERE id = ?", id)[0];
  }

  /** Oldest first. */
  inOrder(ids: string[]): Message[] {
    const sql = "SELECT record FROM messages WHERE id IN (SELECT value FROM json_each(?)) ORDER BY seq";
    return ids.length === 0 ? [] : this.#db.records(sql, JSON.stringify(ids));
  }

  text(id: string): string | undefined {
    return this.#db.all<{ text: string | null }>("SELECT text FROM messages WHERE id = ?", id)[0]?.text ?? undefined;
  }

  /** Messages that have not reached a final status, oldest first: all of them, or one receiver's. */
  open(receiver?: string): Message[] {
    const select = "SELECT record FROM messages INDEXED BY open_messages WHERE ended IS NULL";
    return receiver === undefined
      ? this.#db.records(`${select} ORDER BY seq`)
      : this.#emptyReads.read(() => this.#db.records(`${select} AND receiver = ? ORDER BY seq`, receiver), receiver);
  }

  /** The messages admitted for a pair after a time, oldest first. */
  admitted(pair: string, after: number): { at: number; digest: string }[] {
    return this.#db.all("SELECT at, digest FROM messages WHERE pair = ? AND at > ? ORDER BY at", pair, after);
  }

  /** Forgets the texts, and then the records, of messages that ended before these times and are not in flight. */
  prune(before: { texts: number; records: number }): void {
    const due = "ended < ? AND id NOT IN (SELECT key FROM shelves WHERE shelf = 'unread')";
    this.#db.run(`DELETE FROM messages WHERE ${due}`, before.records);
    this.#db.run(`UPDATE messages SET text = NULL WHERE ${due} AND text IS NOT NULL`, before.texts);
  }

  #ended(message: Message): number | null {
    return isOpen(message.status) ? null : this.#db.now();
  }
}
