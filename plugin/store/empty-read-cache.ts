import type { Database } from "./database.ts";

/** Ended sessions stay in the cache until it is full. Clearing it costs each live session a few reads. */
const MAX_OWNERS = 500;

/**
 * Remembers which reads found nothing, so that a turn with no mail asks SQLite nothing. It holds because one process
 * writes the store, and calls `fill` before it adds a row. Anything else that reads the file must use plain SQL.
 */
export class EmptyReadCache {
  readonly #db: Database;
  readonly #byOwner = new Map<string | undefined, Set<string | undefined>>();
  #generation = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  /** For a query of one record, all of an owner's, or with no owner everyone's. */
  read<T>(query: () => T[], owner?: string, key?: string): T[] {
    if (this.#generation !== this.#db.generation) this.#byOwner.clear();
    this.#generation = this.#db.generation;
    const blanks = this.#byOwner.get(owner);
    if (blanks?.has(key)) return [];
    const rows = query();
    // Do not cache inside a transaction, because a rollback could restore deleted rows.
    if (rows.length > 0 || this.#db.inTransaction) return rows;
    if (this.#byOwner.size >= MAX_OWNERS) this.#byOwner.clear();
    this.#byOwner.set(owner, (blanks ?? new Set<string | undefined>()).add(key));
    return rows;
  }

  fill(owner: string): void {
    this.#byOwner.delete(owner);
    this.#byOwner.delete(undefined);
  }
}
