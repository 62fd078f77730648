/** The SQLite file. It opens on first use and again after a failure, and is never deleted or replaced. */
import { existsSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { APPLICATION_ID, MIGRATIONS } from "./formats.ts";

/** Every call blocks the gateway's thread, so a lock is waited for only briefly, and a failed open is not retried at once. */
const LOCK_WAIT_MS = 200;
const REOPEN_AFTER_MS = 1000;

/** Known by its name, since the gateway loads more than one copy of this class. */
export class StoreError extends Error {
  override name = "StoreError";

  constructor(file: string, cause: unknown) {
    super(`the message store ${file} cannot be used: ${(cause as Error).message}`, { cause });
  }
}

export class Database {
  readonly file: string;
  readonly now: () => number;
  #connection?: DatabaseSync;
  #failure?: { error: StoreError; at: number };
  #closed = false;
  #statements = new Map<string, StatementSync>();
  #transaction?: { afterCommit: (() => void)[]; fault?: StoreError };

  constructor(file: string, now: () => number) {
    this.file = file;
    this.now = now;
  }

  get inTransaction(): boolean {
    return this.#transaction !== undefined;
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#use(sql, (statement) => statement.all(...values) as Row[]);
  }

  /** For a query that selects a `record` column of JSON. */
  records<T>(sql: string, ...values: SQLInputValue[]): T[] {
    return this.#use(sql, (statement) => statement.all(...values).map((row) => JSON.parse(row.record as string) as T));
  }

  /** Returns the number of rows changed. */
  run(sql: string, ...values: SQLInputValue[]): number {
    return this.#use(sql, (statement) => Number(statement.run(...values).changes));
  }

  /** All of `work` is on disk when this returns, or none of it is. An inner transaction joins the outer one. */
  transaction<T>(work: () => T): T {
    if (this.#transaction) return work();
    this.run("BEGIN IMMEDIATE");
    const afterCommit: (() => void)[] = [];
    this.#transaction = { afterCommit };
    let result: T;
    try {
      result = work();
      this.run("COMMIT");
    } finally {
      this.#transaction = undefined;
      if (this.#connection?.isTransaction) this.#rollBack();
    }
    for (const action of afterCommit) action();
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

  /** Closes it for good. */
  close(): void {
    this.#disconnect();
    this.#closed = true;
  }

  /** A fault dooms its transaction even if it is caught: SQLite may have rolled back, and would commit the rest singly. */
  #use<T>(sql: string, action: (statement: StatementSync) => T): T {
    if (this.#transaction?.fault) throw this.#transaction.fault;
    const connection = (this.#connection ??= this.#connect());
    try {
      let statement = this.#statements.get(sql);
      if (!statement) this.#statements.set(sql, (statement = connection.prepare(sql)));
      return action(statement);
    } catch (cause) {
      const fault = new StoreError(this.file, cause);
      if (this.#transaction) this.#transaction.fault = fault;
      throw fault;
    }
  }

  /** Closing the connection also rolls back, so that no transaction is ever left open. */
  #rollBack(): void {
    try {
      this.run("ROLLBACK");
    } catch {
      this.#disconnect();
    }
  }

  #disconnect(): void {
    this.#connection?.close();
    this.#connection = undefined;
    this.#statements.clear();
  }

  #connect(): DatabaseSync {
    if (this.#closed) throw new StoreError(this.file, new Error("the plugin has stopped"));
    // The clock may have been set back since.
    if (this.#failure && Math.abs(this.now() - this.#failure.at) < REOPEN_AFTER_MS) throw this.#failure.error;
    try {
      return open(this.file);
    } catch (cause) {
      this.#failure = { error: new StoreError(this.file, cause), at: this.now() };
      throw this.#failure.error;
    }
  }
}

function open(file: string): DatabaseSync {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const format = existsSync(file) ? formatOf(file) : 0;
  const connection = new DatabaseSync(file, { timeout: LOCK_WAIT_MS });
  try {
    connection.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
    if (format < MIGRATIONS.length) {
      connection.exec(`
        BEGIN IMMEDIATE;
        ${MIGRATIONS.slice(format).join("")}
        PRAGMA application_id = ${APPLICATION_ID};
        PRAGMA user_version = ${MIGRATIONS.length};
        COMMIT`);
    }
    return connection;
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** Looks without writing, so that a file which is not ours to change stays as it is. */
function formatOf(file: string): number {
  const connection = new DatabaseSync(file, { readOnly: true, timeout: LOCK_WAIT_MS });
  try {
    const { application, format, tables } = connection
      .prepare(
        `SELECT application_id AS application, user_version AS format, (SELECT count(*) FROM sqlite_schema) AS tables
         FROM pragma_application_id, pragma_user_version`,
      )
      .get() as { application: number; format: number; tables: number };
    if (tables > 0 && application !== APPLICATION_ID) throw new Error("it is another program's database");
    if (format > MIGRATIONS.length) {
      throw new Error(
        `a newer release wrote it (format ${format}; this one reads up to ${MIGRATIONS.length}). ` +
          "It was left untouched: upgrade openclaw-peers",
      );
    }
    return format;
  } finally {
    connection.close();
  }
}
