/** Statements and transactions on the store's file. Every fault is a `StoreError`. */
import type { SQLInputValue, StatementSync } from "node:sqlite";
import type { Connection } from "./connection.ts";
import { StoreError } from "./error.ts";
import { lostError } from "./open.ts";
import { StoreFile } from "./store-file.ts";

/** After a fault, a small trial write proves nothing: it could fit in the room that a failed send has left. */
const LARGE_TRIAL_BYTES = 256 * 1024;

interface Transaction {
  connection: Connection;
  afterCommit: (() => void)[];
  fault?: StoreError;
}

export class Database {
  readonly file: string;
  readonly now: () => number;
  readonly #file: StoreFile;
  #transaction?: Transaction;
  /** No statement has failed since the last trial write. */
  #passedTrial = false;

  constructor(file: string, now: () => number) {
    this.file = file;
    this.now = now;
    this.#file = new StoreFile(file, now);
  }

  get inTransaction(): boolean {
    return this.#transaction !== undefined;
  }

  /** This number changes whenever the file may have changed, so that a cache knows to start afresh. */
  get generation(): number {
    return this.#file.generation;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#use("read", sql, (statement) => statement.all(...values) as Row[]);
  }

  /** For a query that selects a `record` column of JSON. */
  records<T>(sql: string, ...values: SQLInputValue[]): T[] {
    return this.#use("read", sql, (statement) =>
      statement.all(...values).map((row) => JSON.parse(row.record as string) as T),
    );
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return this.#use("write", sql, (statement) => Number(statement.run(...values).changes));
  }

  /** All of `work` is on disk when this returns, or none of it is. An inner transaction joins the outer one. */
  transaction<T>(work: () => T): T {
    if (this.#transaction) return work();
    const transaction: Transaction = { connection: this.#file.connection("write"), afterCommit: [] };
    const { connection } = (this.#transaction = transaction);
    let result: T;
    try {
      this.run("BEGIN IMMEDIATE");
      result = work();
      this.#use("write", "COMMIT", (commit) => {
        if (connection.isGone()) throw lostError(this.file);
        commit.run();
      });
    } finally {
      this.#transaction = undefined;
      this.#finish(transaction);
    }
    for (const action of transaction.afterCommit) action();
    return result;
  }

  /** Runs `action` once what has been written is on disk, and never if it is rolled back. */
  afterCommit(action: () => void): void {
    if (this.#transaction) this.#transaction.afterCommit.push(action);
    else action();
  }

  bytes(): number {
    const sql = "SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size";
    return this.all<{ bytes: number }>(sql)[0]!.bytes;
  }

  /**
   * Throws the fault that would stop a write. It makes a trial write only at first and after a fault, so it is cheap.
   */
  probe(): void {
    if (this.#passedTrial) this.#file.connection("write");
    else this.tryWriting();
  }

  /** Throws unless a commit reaches the file just now. The trial leaves no row behind. */
  tryWriting(): void {
    const bytes = this.#passedTrial ? 1 : LARGE_TRIAL_BYTES;
    this.#file.lookAgain();
    this.transaction(() => {
      this.run("INSERT INTO shelves VALUES ('trial', '', '', 0, ?)", "0".repeat(bytes));
      this.run("DELETE FROM shelves WHERE shelf = 'trial'");
      // Undone rather than deleted, so that the log's numbers have no gap.
      this.run("SAVEPOINT trial");
      this.run("INSERT INTO messages (id, at, receiver, record) VALUES ('', 0, '', '{}')");
      this.run("INSERT INTO audit (at, record) VALUES (0, '{}')");
      this.run("ROLLBACK TO trial");
    });
    this.#passedTrial = true;
  }

  /** Reads the whole file on another thread. Gives the damage, which stops writes, or the fault that ended the search. */
  searchForDamage(): Promise<StoreError | undefined> {
    return this.#file.searchForDamage();
  }

  /** Closes it for good. */
  close(): void {
    if (this.#transaction) this.#transaction.fault ??= new StoreError(this.file, "other", "the plugin has stopped");
    this.#file.close();
  }

  /**
   * A fault fails its whole transaction even if it is caught. SQLite may have rolled back, and would then commit each
   * later statement separately.
   */
  #use<T>(purpose: "read" | "write", sql: string, action: (statement: StatementSync) => T): T {
    const transaction = this.#transaction;
    if (transaction?.fault) throw transaction.fault;
    const connection = transaction?.connection ?? this.#file.connection(purpose);
    try {
      return action(connection.prepare(sql));
    } catch (cause) {
      const fault = StoreError.from(this.file, cause);
      this.#passedTrial = false;
      if (transaction) transaction.fault = fault;
      else this.#file.report(fault);
      throw fault;
    } finally {
      if (!transaction && purpose === "write") connection.noteOwnWrite();
    }
  }

  /** Closing the connection also rolls back, so that no transaction is ever left open. */
  #finish({ connection, fault }: Transaction): void {
    try {
      if (connection.inTransaction) connection.prepare("ROLLBACK").run();
    } catch {
      this.#file.disconnect();
    }
    connection.noteOwnWrite();
    if (fault) this.#file.report(fault);
  }
}
