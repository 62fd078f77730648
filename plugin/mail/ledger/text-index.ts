/** Finds kept texts by their words. Triggers keep SQLite's full-text index in step with the texts. */
import type { Database } from "../../store/database.ts";

/**
 * The index takes a run of letters for one word, so it finds none inside a script that is written without spaces.
 * `anywhere` reads the texts that are not plain ASCII.
 */
export const WAYS_TO_MATCH = ["whole", "start", "anywhere"] as const;

export interface TextQuery {
  /** A text must have all of them. */
  words: string[];
  match: (typeof WAYS_TO_MATCH)[number];
  /** Only texts that were stored before the one with this `seq`. */
  before?: number;
  limit: number;
}

export class TextIndex {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** Messages and calls, or the requests of tasks, newest first. */
  find(table: "messages" | "tasks", query: TextQuery): { seq: number; id: string }[] {
    const { words, match, before = Number.MAX_SAFE_INTEGER, limit } = query;
    if (match === "anywhere") {
      const sql = `SELECT seq, id FROM ${table} INDEXED BY ${table}_beyond_ascii
        WHERE length(text) < length(CAST(text AS BLOB)) AND seq < ?2
          AND NOT EXISTS (SELECT 1 FROM json_each(?1) WHERE instr(lower(text), lower(value)) = 0)
        ORDER BY seq DESC LIMIT ?3`;
      return this.#db.all(sql, JSON.stringify(words), before, limit);
    }
    const quoted = words.map((word) => `"${word.replaceAll('"', '""')}"${match === "start" ? "*" : ""}`);
    const sql = `SELECT seq, id FROM ${table}_words(?1) AS found JOIN ${table} ON seq = found.rowid
      WHERE found.rowid < ?2 ORDER BY found.rowid DESC LIMIT ?3`;
    return this.#db.all(sql, quoted.join(" "), before, limit);
  }

  /** The ids of messages and tasks that start so. */
  idsStartingWith(start: string, limit: number): string[] {
    const from = (table: string): string => `SELECT id FROM ${table} WHERE id >= ?1 AND id < ?1 || char(1114111)`;
    const sql = `${from("messages")} UNION ALL ${from("tasks")} LIMIT ?2`;
    return this.#db.all<{ id: string }>(sql, start, limit).map(({ id }) => id);
  }
}
