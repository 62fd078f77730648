import type { Database } from "../../store/database.ts";
import { EmptyReadCache } from "../../store/empty-read-cache.ts";
import { checkMoves, isOpen, isUnsettled, readerOf, type Changes, type Message } from "../message.ts";

/** The texts of settled messages may have this many characters in all. */
export const MAX_SETTLED_CHARS = 256 * 1024 * 1024;
/** The settled texts are measured again each time that this many more characters have been settled. */
const TRIM_AFTER_CHARS = MAX_SETTLED_CHARS / 16;
/** A send that waits reads its reply's text just after that reply is settled. */
const TRIM_GRACE_MS = 10_000;
const SETTLED_TEXTS = "FROM messages INDEXED BY unpruned_texts WHERE ended IS NOT NULL AND text IS NOT NULL";

/** What the burst and repeat limits count a message under. */
export interface Tally {
  pair: string;
  digest: string;
}

export class MessageTable {
  readonly #db: Database;
  readonly #emptyReads: EmptyReadCache;
  /** The characters of the settled texts when they were last measured, and those that have been settled since. */
  #measured?: { chars: number; generation: number };
  #settledChars = 0;

  constructor(db: Database) {
    this.#db = db;
    this.#emptyReads = new EmptyReadCache(db);
  }

  /** A message refused at the send has no text and no tally. */
  insert(message: Message, text?: string, tally?: Tally): void {
    this.#emptyReads.fill(readerOf(message));
    this.#db.run(
      "INSERT INTO messages (id, at, receiver, pair, digest, ended, record, text) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      message.id,
      message.at,
      readerOf(message),
      tally?.pair ?? null,
      tally?.digest ?? null,
      this.#ended(message),
      JSON.stringify(message),
      text ?? null,
    );
  }

  /** Compare and set: it throws if the stored message is no longer in the state that `before` shows. */
  update<M extends Message>(before: M, changes: Changes): M {
    const stored = this.get(before.id) as M | undefined;
    const fields = ["status", "delivery", ...Object.keys(changes)] as (keyof Message)[];
    if (!stored || fields.some((field) => JSON.stringify(stored[field]) !== JSON.stringify(before[field]))) {
      throw new Error(`${before.id} has changed since it was read`);
    }
    checkMoves(stored, changes);
    const message = { ...stored, ...changes };
    if (isUnsettled(stored) && !isUnsettled(message)) this.#settledChars += message.chars;
    this.#emptyReads.fill(readerOf(message));
    const sql = "UPDATE messages SET receiver = ?, ended = ?, record = ? WHERE id = ?";
    this.#db.run(sql, readerOf(message), this.#ended(message), JSON.stringify(message), message.id);
    return message;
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

  /** Messages that have not reached a final status, oldest first: all of them, or one reader's. */
  open(receiver?: string): Message[] {
    return this.unsettled(receiver).filter(({ status }) => isOpen(status));
  }

  /** The same, with the delivered messages that a model is still reading or working on. */
  unsettled(receiver?: string): Message[] {
    const select = "SELECT record FROM messages INDEXED BY open_messages WHERE ended IS NULL";
    return receiver === undefined
      ? this.#db.records(`${select} ORDER BY seq`)
      : this.#emptyReads.read(() => this.#db.records(`${select} AND receiver = ? ORDER BY seq`, receiver), receiver);
  }

  /** The ids of the messages that are unsettled or were settled since a time, a page at a time. An id may come twice. */
  *activeSince(since: number, pageSize: number): Generator<string[]> {
    const ids = this.unsettled().map(({ id }) => id);
    while (ids.length > 0) yield ids.splice(0, pageSize);
    const sql = `SELECT id, ended, seq FROM messages INDEXED BY ended_messages
      WHERE ended >= ?1 AND (ended > ?1 OR seq > ?2) ORDER BY ended, seq LIMIT ?3`;
    for (let last = { ended: since, seq: 0 }; ;) {
      const rows = this.#db.all<{ id: string; ended: number; seq: number }>(sql, last.ended, last.seq, pageSize);
      yield rows.map(({ id }) => id);
      if (rows.length < pageSize) return;
      last = rows.at(-1)!;
    }
  }

  /** The messages admitted for a pair after a time, oldest first. */
  admitted(pair: string, after: number): { at: number; digest: string }[] {
    return this.#db.all("SELECT at, digest FROM messages WHERE pair = ? AND at > ? ORDER BY at", pair, after);
  }

  /** Forgets the texts, and then the records, of messages that were settled before these times. */
  prune(before: { texts: number; records: number }): void {
    this.#db.run("DELETE FROM messages WHERE ended < ?", before.records);
    this.#db.run("UPDATE messages SET text = NULL WHERE ended < ? AND text IS NOT NULL", before.texts);
    // Measuring reads every record, so it waits until the texts may have outgrown their room.
    const known = this.#measured?.generation === this.#db.generation ? this.#measured.chars : Infinity;
    if (known + this.#settledChars > MAX_SETTLED_CHARS) this.#limitTexts();
  }

  /** Keeps the settled texts near `MAX_SETTLED_CHARS` between prunings. It is cheap to call often. */
  trimTexts(): void {
    if (this.#settledChars >= TRIM_AFTER_CHARS) this.#limitTexts();
  }

  #limitTexts(): void {
    const { total } = this.#db.all<{ total: number }>(`SELECT total(record ->> 'chars') AS total ${SETTLED_TEXTS}`)[0]!;
    if (total > MAX_SETTLED_CHARS) this.#forgetLongestTexts();
    this.#measured = { chars: total, generation: this.#db.generation };
    this.#settledChars = 0;
  }

  /**
   * Deletes the longest texts first, and the oldest among equals, so that a flood of long texts spares ordinary ones.
   */
  #forgetLongestTexts(): void {
    this.#db.run(
      `UPDATE messages SET text = NULL WHERE seq IN (
         SELECT seq FROM (
           SELECT seq, ended, sum(record ->> 'chars') OVER (ORDER BY record ->> 'chars', seq DESC) AS total
           ${SETTLED_TEXTS}
         ) WHERE total > ? AND ended < ?)`,
      MAX_SETTLED_CHARS,
      this.#db.now() - TRIM_GRACE_MS,
    );
  }

  #ended(message: Message): number | null {
    return isUnsettled(message) ? null : this.#db.now();
  }
}
