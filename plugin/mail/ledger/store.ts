/** Everything that the plugin keeps on disk. */
import { Database } from "../../store/database.ts";
import { KeyValueTable } from "../../store/key-value-table.ts";
import { AuditLog } from "./audit-table.ts";
import { MessageTable } from "./message-table.ts";
import { TaskTable } from "./task-table.ts";
import { TextIndex } from "./text-index.ts";

export class Store extends Database {
  readonly messages = new MessageTable(this);
  readonly tasks = new TaskTable(this);
  readonly texts = new TextIndex(this);
  readonly audit = new AuditLog(this);
  readonly #tables = new Map<string, KeyValueTable<unknown>>();
  readonly #expiring = new Set<string>();

  /** The table of this name. The records of one that `expires` are pruned along with those of old messages. */
  table<T>(name: string, { expires = false } = {}): KeyValueTable<T> {
    if (expires) this.#expiring.add(name);
    if (!this.#tables.has(name)) this.#tables.set(name, new KeyValueTable(this, name));
    return this.#tables.get(name) as KeyValueTable<T>;
  }

  /** Deletes what ended before these times. An open task may need any small record that was written since it began. */
  prune(before: { texts: number; records: number; log: number }): void {
    this.transaction(() => {
      this.messages.prune(before);
      this.audit.prune(before.log);
      this.tasks.prune(before);
      const unneeded = Math.min(before.records, this.tasks.open()[0]?.at ?? Infinity);
      for (const name of this.#expiring) this.table(name).prune(unneeded);
    });
  }
}
