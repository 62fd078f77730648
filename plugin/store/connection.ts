/** One open connection. SQLite goes on writing to a file that was deleted or cut short, so this watches the files too. */
import type { DatabaseSync, StatementSync } from "node:sqlite";
import {
  isSameFile,
  isUnchanged,
  leaveMarkerFile,
  makeFolder,
  rescuedOf,
  saveCopy,
  stampOf,
  stat,
  type Stamp,
} from "./files.ts";

/** What someone else has done to the files. */
export type Change = "gone" | "sidecar-gone" | "cut-short" | "written";

export class Connection {
  readonly #file: string;
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #dataVersion: unknown;
  #stamp: Stamp;

  constructor(file: string, database: DatabaseSync) {
    this.#file = file;
    this.#database = database;
    try {
      // The first read also creates the `-wal` and `-shm` files.
      this.#dataVersion = this.#readDataVersion();
      this.#stamp = stampOf(file);
    } catch (error) {
      database.close();
      throw error;
    }
  }

  get inTransaction(): boolean {
    return this.#database.isTransaction;
  }

  prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql);
    if (!statement) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }

  isGone(now: Pick<Stamp, "main"> = { main: stat(this.#file) }): boolean {
    return !isSameFile(now.main, this.#stamp.main);
  }

  /** Says what someone else has done to the files. `written` is reported once, and any other change on every call. */
  change(): Change | undefined {
    const [before, now] = [this.#stamp, stampOf(this.#file)];
    if (this.isGone(now)) return "gone";
    if (!isSameFile(now.wal, before.wal) || !isSameFile(now.shm, before.shm)) return "sidecar-gone";
    if (isUnchanged(now.main, before.main) && isUnchanged(now.wal, before.wal)) return undefined;
    // Another connection's VACUUM also shrinks the file, but SQLite knows of that.
    if (now.main!.size < before.main!.size && this.#readDataVersion() === this.#dataVersion) return "cut-short";
    this.#stamp = now;
    return "written";
  }

  /** Call this after each write, so that `change` does not mistake it for another program's write. */
  noteOwnWrite(): void {
    try {
      const now = stampOf(this.#file);
      const { main, wal } = this.#stamp;
      if (this.isGone(now) || !isSameFile(now.wal, wal) || now.main!.size < main!.size) return;
      this.#stamp = { ...this.#stamp, main: now.main, wal: now.wal };
    } catch {
      // The write stands. The next call of `change` meets this fault and reports it.
    }
  }

  /** Moves every commit into the main file, wherever that now is, and empties the write-ahead log. */
  checkpoint(): void {
    if (this.prepare("PRAGMA wal_checkpoint(TRUNCATE)").get()!.busy) {
      throw Object.assign(new Error("database is locked"), { errcode: 5 });
    }
  }

  /** An open connection can still read a deleted file. */
  rescue(): void {
    makeFolder(this.#file);
    leaveMarkerFile(this.#file);
    saveCopy(this.#database, rescuedOf(this.#file));
  }

  /** Gives the files as this connection last knew them. */
  close(): Stamp {
    this.#database.close();
    return this.#stamp;
  }

  #readDataVersion(): unknown {
    return this.prepare("PRAGMA data_version").get()!.data_version;
  }
}
