/** Brings a store to the current format in one transaction, so that a crash leaves either format whole. */
import { DatabaseSync } from "node:sqlite";
import { StoreError } from "./error.ts";
import { keptCopyOf, saveCopy } from "./files.ts";
import { APPLICATION_ID, MIGRATIONS } from "./formats.ts";

/** A migration that began and was undone. Each attempt copies the whole store, so it is not retried at once. */
export class MigrationError extends StoreError {}

/** `format` is 0 for a new store. After a fault the caller must close `database`, which rolls back. */
export function migrate(file: string, database: DatabaseSync, format: number): void {
  database.exec("BEGIN IMMEDIATE");
  if (database.prepare("PRAGMA user_version").get()!.user_version !== format) {
    throw new StoreError(file, "locked", "another program has just migrated it");
  }
  try {
    if (format > 0) keepCopy(file, format);
    for (const step of MIGRATIONS.slice(format)) {
      if (typeof step === "string") database.exec(step);
      else step(database);
    }
    database.exec(`PRAGMA application_id = ${APPLICATION_ID}; PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
  } catch (cause) {
    if (format === 0) throw cause;
    const { kind } = StoreError.from(file, cause);
    const reason = `its migration from format ${format} failed and was undone: ${(cause as Error).message}`;
    throw new MigrationError(file, kind === "other" ? "unmigrated" : kind, reason, cause);
  }
}

/**
 * A connection cannot copy the store inside its own transaction. A second connection copies while the first blocks
 * writers.
 */
function keepCopy(file: string, format: number): void {
  const reader = new DatabaseSync(file, { readOnly: true });
  try {
    saveCopy(reader, keptCopyOf(file, format));
  } finally {
    reader.close();
  }
}
