import type { Database } from "./database.ts";
import { EmptyReadCache } from "./empty-read-cache.ts";

/** Small records of one kind, each under an owner (most often a session's id) and, if an owner has several, a key. */
export class KeyValueTable<T> {
  readonly #db: Database;
  readonly #name: string;
  readonly #emptyReads: EmptyReadCache;

  constructor(db: Database, name: string) {
    this.#db = db;
    this.#name = name;
    this.#emptyReads = new EmptyReadCache(db);
  }

  get(owner: string, key = ""): T | undefined {
    const sql = "SELECT record FROM shelves WHERE shelf = ? AND owner = ? AND key = ?";
    return this.#emptyReads.read(() => this.#db.records<T>(sql, this.#name, owner, key), owner, key)[0];
  }

  /** Oldest first: every record, or one owner's. */
  all(owner?: string): T[] {
    const select = "SELECT record FROM shelves WHERE shelf = ?";
    const query = (): T[] =>
      owner === undefined
        ? this.#db.records(`${select} ORDER BY at`, this.#name)
        : this.#db.records(`${select} AND owner = ? ORDER BY at`, this.#name, owner);
    return this.#emptyReads.read(query, owner);
  }

  /** Oldest first: the records of every owner whose name begins so. */
  startingWith(prefix: string): T[] {
    const sql = "SELECT record FROM shelves WHERE shelf = ? AND owner >= ? AND owner < ? || char(1114111)";
    return this.#db.records(`${sql} ORDER BY at`, this.#name, prefix, prefix);
  }

  put(record: T, owner: string, key = ""): void {
    const sql = "INSERT OR REPLACE INTO shelves VALUES (?, ?, ?, ?, ?)";
    this.#emptyReads.fill(owner);
    this.#db.run(sql, this.#name, owner, key, this.#db.now(), JSON.stringify(record));
  }

  /** Says whether there was such a record. */
  delete(owner: string, key = ""): boolean {
    return this.#db.run("DELETE FROM shelves WHERE shelf = ? AND owner = ? AND key = ?", this.#name, owner, key) > 0;
  }

  /** Deletes the records last written before this time. */
  prune(before: number): void {
    this.#db.run("DELETE FROM shelves WHERE shelf = ? AND at < ?", this.#name, before);
  }
}
