import type { Database } from "../../store/database.ts";
import { EmptyReadCache } from "../../store/empty-read-cache.ts";
import type { Task } from "../task.ts";

const OPEN = "FROM tasks INDEXED BY open_tasks WHERE ended IS NULL";

export class TaskTable {
  readonly #db: Database;
  readonly #emptyReads: EmptyReadCache;

  constructor(db: Database) {
    this.#db = db;
    this.#emptyReads = new EmptyReadCache(db);
  }

  get(id: string): Task | undefined {
    return this.#db.records<Task>("SELECT record FROM tasks WHERE id = ?", id)[0];
  }

  /** `text` is the request, which is stored only with a new task. */
  put(task: Task, text?: string): void {
    this.#emptyReads.fill(task.id);
    this.#db.run(
      `INSERT INTO tasks (id, at, ended, record, text) VALUES (?, ?, ?, ?, ?)
       ON CONFLICT (id) DO UPDATE SET ended = excluded.ended, record = excluded.record`,
      task.id,
      task.at,
      task.ended?.at ?? null,
      JSON.stringify(task),
      text ?? null,
    );
  }

  text(id: string): string | undefined {
    return this.#db.all<{ text: string | null }>("SELECT text FROM tasks WHERE id = ?", id)[0]?.text ?? undefined;
  }

  /** Oldest first. */
  open(): Task[] {
    return this.#emptyReads.read(() => this.#db.records(`SELECT record ${OPEN} ORDER BY at`));
  }

  /** The newest that began at this time or later. */
  latest(since: number, limit: number): Task[] {
    return this.#db.records("SELECT record FROM tasks WHERE at >= ? ORDER BY at DESC, seq DESC LIMIT ?", since, limit);
  }

  /** Forgets the requests, and then the records, of tasks that ended before these times. */
  prune(before: { texts: number; records: number }): void {
    this.#db.run("DELETE FROM tasks WHERE ended < ?", before.records);
    this.#db.run("UPDATE tasks SET text = NULL WHERE ended < ? AND text IS NOT NULL", before.texts);
  }
}
