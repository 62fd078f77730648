import type { Decision, LayerName } from "../../policy/policy.ts";
import type { Database } from "../../store/database.ts";
import type { DecisionInput } from "../decision/input.ts";
import type { Address, Reason, Status } from "../message.ts";

/** One decision. It holds no message text, so texts can be pruned sooner than the log. */
export interface AuditEntry {
  /** What was decided on: `message`, or a short name for anything else, such as `trust` or a tool's name. */
  event: string;
  /** The message's id. */
  id?: string;
  task?: string;
  from?: Address;
  to?: Address;
  status?: Status;
  reason?: Reason;
  layer?: LayerName;
  rule?: string;
  confined?: true;
  inPlace?: true;
  /** The particulars, with the true cause where an agent was told less. */
  detail?: string;
  /** The person who decided. */
  by?: string;
  /** What became of a call that had been approved. */
  outcome?: "ran" | "failed" | "unknown" | "not-run";
  /** With `outcome`: the turn in which the call was made. */
  run?: { session: string; id: string };
  /** For a `flood`: how many refusals it stands for. */
  count?: number;
  revision: string;
  observed?: Decision["observed"];
  /** What policy was asked, so that the decision can be made again. */
  input?: DecisionInput;
}

export interface AuditRow extends AuditEntry {
  seq: number;
  at: number;
}

export interface AuditQuery {
  id?: string;
  ids?: string[];
  task?: string;
  /** A session's id, key or name, or `agent:ID:` for every session of that agent here. */
  from?: string;
  to?: string;
  /** Any part of the name or the key of either end. */
  party?: string;
  /** Only what a person decided. */
  byPerson?: boolean;
  status?: string;
  since?: number;
  until?: number;
  /** Gives the first rows after this `seq`. Without it, the last rows are given. */
  after?: number;
  before?: number;
  limit: number;
}

const isParty = (end: string, value: string): string =>
  `lower(${value}) IN (lower(record ->> '$.${end}.id'), lower(record ->> '$.${end}.key'), lower(record ->> '$.${end}.name'),
    lower(substr(record ->> '$.${end}.name', instr(record ->> '$.${end}.name', '/') + 1)))`;

const isOfAgent = (end: string, value: string): string =>
  `(${value} LIKE 'agent:%:' AND instr(record ->> '$.${end}.id', ${value}) = 1 AND record ->> '$.${end}.gateway' IS NULL)`;

const FILTER = `
  (?2 IS NULL OR ${isParty("from", "?2")} OR ${isOfAgent("from", "?2")})
  AND (?3 IS NULL OR ${isParty("to", "?3")} OR ${isOfAgent("to", "?3")})
  AND (?4 IS NULL OR record ->> 'status' = ?4) AND (?5 IS NULL OR at >= ?5) AND (?6 IS NULL OR at <= ?6) AND seq > ?7
  AND seq < ?9 AND (?11 IS NULL OR record ->> 'task' = ?11)
  AND (?10 IS NULL OR instr(lower(concat_ws(char(10), record ->> '$.from.name', record ->> '$.from.id',
    record ->> '$.to.name', record ->> '$.to.id')), lower(?10)))
  AND (NOT ?12 OR record ->> 'by' IS NOT NULL)`;

const OF_MESSAGES = `INDEXED BY audit_by_message
  WHERE record ->> 'id' IS NOT NULL AND record ->> 'id' IN (SELECT value FROM json_each(?1))`;

const OF_TASK = "INDEXED BY audit_by_task WHERE record ->> 'task' = ?11";

export class AuditLog {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  append(entry: AuditEntry): void {
    this.#db.run("INSERT INTO audit (at, record) VALUES (?, ?)", this.#db.now(), JSON.stringify(entry));
  }

  /** Oldest first. Without the `+` in its limit, SQLite would compile the statement again for each call. */
  query(query: AuditQuery): AuditRow[] {
    const { id, ids, task, from, to, party, status, since, until, after, before, byPerson, limit } = query;
    const wanted = id === undefined ? ids : [id];
    const narrowed = wanted ? `${OF_MESSAGES} AND` : task ? `${OF_TASK} AND` : "WHERE";
    const rows = this.#db.records<AuditRow>(
      `SELECT json_set(record, '$.seq', seq, '$.at', at) AS record FROM audit ${narrowed} ${FILTER}
       ORDER BY seq ${after === undefined ? "DESC" : "ASC"} LIMIT +?8`,
      ...[wanted && JSON.stringify(wanted), from, to, status, since, until].map((value) => value ?? null),
      after ?? 0,
      limit,
      before ?? Number.MAX_SAFE_INTEGER,
      party ?? null,
      task ?? null,
      Number(byPerson ?? false),
    );
    return after === undefined ? rows.reverse() : rows;
  }

  /**
   * Rows are in time order, so pruning stops at the first row that is kept. A row dated in the future does not stop it.
   */
  prune(before: number): void {
    const sql = "SELECT seq FROM audit WHERE at BETWEEN ? AND ? ORDER BY seq LIMIT 1";
    const [kept] = this.#db.all<{ seq: number }>(sql, before, this.#db.now());
    this.#db.run("DELETE FROM audit WHERE seq < ? AND at < ?", kept?.seq ?? Number.MAX_SAFE_INTEGER, before);
  }
}
