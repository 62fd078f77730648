/** Opens the store's file, or creates it at a first start. A file that is not ours to change stays as it is. */
import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { StoreError } from "./error.ts";
import { leaveMarkerFile, makeFolder, markerFileOf, rescuedOf } from "./files.ts";
import { APPLICATION_ID, MIGRATIONS } from "./formats.ts";
import { journalModeFor } from "./journal.ts";
import { migrate } from "./migrate.ts";
import { buildTextIndex, hasTextIndex } from "./text-index-schema.ts";

/** Every call blocks the gateway's thread, so a lock is waited for only briefly. */
const LOCK_WAIT_MS = 200;

export function open(file: string): DatabaseSync {
  makeFolder(file);
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (existsSync(rescuedOf(file))) throw lostError(file);
  const format = size ? peekFormat(file) : 0;
  if (format === 0 && existsSync(markerFileOf(file))) {
    throw size === undefined ? lostError(file) : new StoreError(file, "damaged", "it has been emptied");
  }
  return connect(file, (database) => {
    database.exec(`PRAGMA journal_mode = ${journalModeFor(dirname(file))}`);
    database.exec("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON");
    if (format < MIGRATIONS.length) migrate(file, database, format);
    if (!hasTextIndex(database)) {
      database.exec("BEGIN IMMEDIATE");
      buildTextIndex(database);
      database.exec("COMMIT");
    }
    leaveMarkerFile(file);
  });
}

/** For a disk with no room for the `-shm` file. With an exclusive lock, SQLite keeps that index in memory. */
export function openOnFullDisk(file: string): DatabaseSync | undefined {
  try {
    if (!statSync(file).size) return undefined;
    return connect(file, (database) => {
      database.exec("PRAGMA locking_mode = EXCLUSIVE");
      if (formatOf(file, database) < MIGRATIONS.length) throw new Error("it has yet to be migrated");
    });
  } catch {
    // The caller reports the full disk.
    return undefined;
  }
}

export function lostError(file: string): StoreError {
  return existsSync(file)
    ? new StoreError(file, "replaced", "another file took its place while it was in use")
    : new StoreError(file, "missing", "it has been deleted or moved");
}

function connect(file: string, setUp: (database: DatabaseSync) => void): DatabaseSync {
  const database = new DatabaseSync(file, { timeout: LOCK_WAIT_MS });
  try {
    // On macOS, only this gets a commit past the drive's cache. Other systems ignore it.
    database.exec("PRAGMA fullfsync = ON");
    setUp(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

function peekFormat(file: string): number {
  const database = new DatabaseSync(file, { readOnly: true, timeout: LOCK_WAIT_MS });
  try {
    return formatOf(file, database);
  } finally {
    database.close();
  }
}

function formatOf(file: string, database: DatabaseSync): number {
  const { application, format, tables } = database
    .prepare(
      `SELECT application_id AS application, user_version AS format, (SELECT count(*) FROM sqlite_schema) AS tables
       FROM pragma_application_id, pragma_user_version`,
    )
    .get() as { application: number; format: number; tables: number };
  if (tables > 0 && application !== APPLICATION_ID) {
    throw new StoreError(file, "foreign", "it is another program's database");
  }
  if (format > MIGRATIONS.length) {
    const formats = `format ${format}; this one reads up to ${MIGRATIONS.length}`;
    throw new StoreError(file, "newer", `a newer release wrote it (${formats}). It was left untouched`);
  }
  return format;
}
