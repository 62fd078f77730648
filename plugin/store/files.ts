/**
 * The store's files, as seen from outside SQLite. Nothing here opens one, because closing a second descriptor would
 * drop SQLite's locks on it.
 */
import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync, type BigIntStats } from "node:fs";
import { dirname, join } from "node:path";
import type { DatabaseSync } from "node:sqlite";

/** An empty file which says that a store has been here, so that a lost store is not taken for a first start. */
export const markerFileOf = (file: string): string => join(dirname(file), "store.marker");

/** Where the data goes when the store's file is deleted or replaced while it is open. */
export const rescuedOf = (file: string): string => join(dirname(file), "rescued.sqlite");

/** The store as it was before its migration from this format. */
export const keptCopyOf = (file: string, format: number): string => join(dirname(file), `format-${format}.sqlite`);

/** Writes all that a connection sees to one file, which gets its name only once it is whole and synced. */
export function saveCopy(database: DatabaseSync, copy: string): void {
  const partial = `${copy}.partial`;
  const clear = (): void => [partial, `${partial}-journal`].forEach((path) => rmSync(path, { force: true }));
  clear();
  try {
    database.prepare("VACUUM INTO ?").run(partial);
    renameSync(partial, copy);
  } finally {
    clear();
  }
}

export function makeFolder(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
}

export function leaveMarkerFile(file: string): void {
  if (!existsSync(markerFileOf(file))) writeFileSync(markerFileOf(file), "");
}

/** Undefined for a file that is not there. */
type Stat = BigIntStats | undefined;

export interface Stamp {
  main: Stat;
  wal: Stat;
  shm: Stat;
}

export const stat = (path: string): Stat => statSync(path, { bigint: true, throwIfNoEntry: false });

export function stampOf(file: string): Stamp {
  return { main: stat(file), wal: stat(`${file}-wal`), shm: stat(`${file}-shm`) };
}

export function isSameFile(a: Stat, b: Stat): boolean {
  return a?.ino === b?.ino && a?.dev === b?.dev;
}

export function isUnchanged(a: Stat, b: Stat): boolean {
  return isSameFile(a, b) && a?.size === b?.size && a?.mtimeNs === b?.mtimeNs;
}

/**
 * SQLite would apply the sidecars of a file that has gone to whichever file takes its place. A write-ahead log that
 * still has commits is kept under another name.
 */
export function retireSidecars(file: string, old: Stamp): void {
  const { wal, shm } = stampOf(file);
  if (wal && isUnchanged(wal, old.wal)) {
    if (wal.size) renameSync(`${file}-wal`, join(dirname(file), `orphaned-${wal.mtimeMs}.wal`));
    else rmSync(`${file}-wal`);
  }
  if (shm && isSameFile(shm, old.shm)) rmSync(`${file}-shm`);
}
