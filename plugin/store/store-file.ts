/**
 * Decides whether the file may be read and written. It opens the file on first use and again after a fault, and never
 * deletes or replaces it.
 */
import { Connection } from "./connection.ts";
import { StoreError } from "./error.ts";
import { isUnchanged, retireSidecars, stampOf, type Stamp } from "./files.ts";
import { findDamage } from "./integrity.ts";
import { MigrationError } from "./migrate.ts";
import { lostError, open, openOnFullDisk } from "./open.ts";

/** The least time between retries after a failure, and between the checks of the files that reads make. */
const LOOK_AGAIN_MS = 1000;
const MIGRATE_AGAIN_MS = 60_000;
/** How long a search for damage stays good, if nobody else touches the files. */
const SEARCH_AGAIN_MS = 600_000;
/** The least time between searches when another program, such as a replicator, keeps touching the files. */
const SUSPECT_AGAIN_MS = 60_000;

export class StoreFile {
  /** It grows whenever what was read before may no longer hold. */
  generation = 0;
  readonly #path: string;
  readonly #now: () => number;
  #connection?: Connection;
  #closed = false;
  #lookedAt = -Infinity;
  /** A failure stops writes until the files are checked again. It also stops reads if there is no connection. */
  #failure?: StoreError;
  /** Damage stops writes until the file changes, because a write could spread it. */
  #damage?: { error: StoreError; stamp: Stamp };
  /** Someone else has written to the file since the last search for damage began. */
  #isSuspect = false;
  #search?: { result: Promise<StoreError | undefined>; generation: number; at: number };

  constructor(path: string, now: () => number) {
    this.#path = path;
    this.#now = now;
  }

  /** Not for use inside a transaction, since it may reconnect. */
  connection(purpose: "read" | "write"): Connection {
    if (this.#closed) throw new StoreError(this.#path, "other", "the plugin has stopped");
    const wait = this.#failure instanceof MigrationError ? MIGRATE_AGAIN_MS : LOOK_AGAIN_MS;
    const isDue = this.#isOlder(this.#lookedAt, wait);
    if (isDue || (!this.#failure && (purpose === "write" || !this.#connection))) this.#look();
    const fault = this.#damage?.error ?? this.#failure;
    if (fault && (purpose === "write" || !this.#connection)) throw fault;
    if (purpose === "write" && this.#isSuspect && this.#isOlder(this.#search?.at ?? -Infinity, SUSPECT_AGAIN_MS)) {
      void this.searchForDamage();
    }
    return this.#connection!;
  }

  /** Makes the next use look at the files, however recent the last look. */
  lookAgain(): void {
    this.#lookedAt = -Infinity;
  }

  /** Takes note of a statement's fault, once its transaction is over. */
  report(fault: StoreError): void {
    if (fault.kind !== "damaged" && fault.kind !== "read-only") return;
    try {
      if (this.#connection?.isGone()) this.lookAgain();
      else if (fault.kind === "damaged") this.#condemn(fault);
      // A connection that was opened read-only stays so.
      else this.disconnect();
    } catch {
      this.lookAgain();
    }
  }

  /** Gives the damage, or else the fault that kept the search from its end. */
  searchForDamage(): Promise<StoreError | undefined> {
    const { generation } = this;
    const last = this.#search;
    if (last?.generation === generation && !this.#isOlder(last.at, SEARCH_AGAIN_MS)) return last.result;
    this.#isSuspect = false;
    const result = findDamage(this.#path).then((fault) => {
      if (!fault || this.#search?.result !== result) return fault;
      this.#search = undefined;
      if (fault.kind === "damaged" && generation === this.generation) this.report(fault);
      return fault;
    });
    this.#search = { result, generation, at: this.#now() };
    return result;
  }

  disconnect(): Stamp | undefined {
    const connection = this.#connection;
    this.#connection = undefined;
    this.generation++;
    return connection?.close();
  }

  /** Closes it for good, after a last chance to rescue a file that has gone. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    try {
      this.#followFiles();
    } catch {
      // Whoever opens the store next meets the same fault.
    }
    this.disconnect();
  }

  #look(): void {
    this.#lookedAt = this.#now();
    try {
      this.#followFiles();
      if (this.#failure && this.#connection) this.disconnect();
      this.#connect();
      this.#failure = undefined;
    } catch (cause) {
      this.#failure = StoreError.from(this.#path, cause);
      this.report(this.#failure);
    }
  }

  #connect(): void {
    // Do not connect. On closing, SQLite would apply the write-ahead log to the file, even to a backup copied over it.
    if (this.#damage?.stamp.wal?.size) return;
    try {
      this.#connection ??= new Connection(this.#path, open(this.#path));
    } catch (cause) {
      const forReading = StoreError.from(this.#path, cause).kind === "full" && openOnFullDisk(this.#path);
      if (forReading) this.#connection = new Connection(this.#path, forReading);
      throw cause;
    }
  }

  /** Reacts to what someone else has done to the files. */
  #followFiles(): void {
    if (this.#damage) {
      if (isUnchanged(stampOf(this.#path).main, this.#damage.stamp.main)) return;
      this.disconnect();
      retireSidecars(this.#path, this.#damage.stamp);
      this.#damage = undefined;
      this.#isSuspect = true;
    }
    const connection = this.#connection;
    switch (connection?.change()) {
      case "gone":
        return this.#rescue(connection);
      case "sidecar-gone":
        connection.checkpoint();
        return void this.disconnect();
      case "cut-short":
        return this.#condemn(new StoreError(this.#path, "damaged", "another program cut it short or wrote over it"));
      case "written":
        this.generation++;
        this.#isSuspect = true;
    }
  }

  /** If the data cannot be saved yet, the connection stays open, because it holds the only copy. */
  #rescue(connection: Connection): void {
    try {
      connection.rescue();
    } catch (cause) {
      const { kind } = StoreError.from(this.#path, cause);
      const reason = `it has been deleted or replaced, and its data cannot be saved yet: ${(cause as Error).message}`;
      if (kind !== "damaged") throw new StoreError(this.#path, kind === "full" ? kind : "other", reason, cause);
    }
    this.#checkpointAndDisconnect();
    throw lostError(this.#path);
  }

  #condemn(error: StoreError): void {
    if (this.#damage) return;
    this.#checkpointAndDisconnect();
    this.#damage = { error, stamp: stampOf(this.#path) };
  }

  /** Leaves all the data in the one file that a person will move or repair. */
  #checkpointAndDisconnect(): void {
    const isGone = this.#connection?.isGone();
    try {
      this.#connection?.checkpoint();
    } catch {
      // The write-ahead log stays, and is set aside once its file has gone.
    }
    const stamp = this.disconnect();
    if (isGone) retireSidecars(this.#path, stamp!);
  }

  /** Allows for a clock that has been set back since `time`. */
  #isOlder(time: number, ms: number): boolean {
    return Math.abs(this.#now() - time) >= ms;
  }
}
