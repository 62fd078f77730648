/** Store faults and crashes, which strike at a chosen statement of whatever runs next. They come from inside SQLite. */
import { DatabaseSync, type StatementSync } from "node:sqlite";

/** With `rollback`, SQLite also ends the transaction by itself, as it may on a full disk or an I/O error. */
export type Fault = "error" | "rollback" | "crash before" | "crash after";

/** Of the statements that mention `topic`, `after` pass, and then `times` in a row are struck. */
export interface Plan {
  fault: Fault;
  topic: string;
  after: number;
  times: number;
}

const { prepare } = DatabaseSync.prototype;

export class Faults {
  /** Whether anything has gone wrong since this was last cleared. */
  struck = false;
  /** The process is dead. Whatever code still runs reaches neither the store nor a session. */
  crashed = false;
  readonly counts = { "store faults": 0, crashes: 0 };
  readonly #onCrash: () => void;
  #next?: Plan;

  /** Until it is disposed of, it reaches every connection of this process that may write. */
  constructor(onCrash: () => void) {
    this.#onCrash = onCrash;
    const infect = this.#infect.bind(this);
    DatabaseSync.prototype.prepare = function (sql) {
      const statement = prepare.call(this, sql);
      if (!prepare.call(this, "PRAGMA query_only").get()?.query_only) infect(this, statement);
      return statement;
    };
  }

  arm(plan: Plan): void {
    this.#next = plan;
  }

  disarm(): void {
    this.#next = undefined;
  }

  crash(): void {
    this.struck = this.crashed = true;
    this.counts.crashes++;
    this.disarm();
    this.#onCrash();
  }

  [Symbol.dispose](): void {
    DatabaseSync.prototype.prepare = prepare;
  }

  #infect(connection: DatabaseSync, statement: StatementSync): void {
    for (const method of ["all", "get", "run"] as const) {
      const execute = statement[method].bind(statement) as (...values: unknown[]) => unknown;
      const infected = (...values: unknown[]) => {
        const fault = this.#due(statement, values);
        if (!fault) return execute(...values);
        if (fault === "crash after") execute(...values);
        if (fault === "rollback" && connection.isTransaction) connection.exec("ROLLBACK");
        if (fault === "error" || fault === "rollback") this.counts["store faults"]++;
        else if (!this.crashed) this.crash();
        throw new Error(`injected ${fault} at ${statement.sourceSQL}`);
      };
      Object.assign(statement, { [method]: infected });
    }
  }

  #due(statement: StatementSync, [shelf]: unknown[]): Fault | undefined {
    if (this.crashed) return "crash before";
    const next = this.#next;
    if (!next || !(shelf === next.topic || statement.sourceSQL.includes(next.topic)) || next.after-- > 0)
      return undefined;
    if (--next.times === 0) this.disarm();
    this.struck = true;
    return next.fault;
  }
}
