/** Why the store cannot be used. Each kind of fault has a remedy of its own. */
import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname } from "node:path";

export type FaultKind =
  "damaged" | "foreign" | "full" | "locked" | "missing" | "newer" | "read-only" | "replaced" | "unmigrated" | "other";

/** By Node's `code`, or by SQLite's primary result code. */
const KINDS: Record<string | number, FaultKind> = {
  EACCES: "read-only",
  EDQUOT: "full",
  ENOSPC: "full",
  EPERM: "read-only",
  EROFS: "read-only",
  5: "locked",
  8: "read-only",
  11: "damaged",
  13: "full",
  26: "damaged",
};
const SQLITE_IOERR = 10;
const SQLITE_CANTOPEN = 14;

/** Recognise this error by its name, because the gateway loads more than one copy of the class. */
export class StoreError extends Error {
  override name = "StoreError";
  readonly kind: FaultKind;

  constructor(file: string, kind: FaultKind, reason: string, cause?: unknown) {
    super(`the message store ${file} cannot be used: ${reason}`, { cause });
    this.kind = kind;
  }

  static from(file: string, cause: unknown): StoreError {
    if (cause instanceof StoreError) return cause;
    return new StoreError(file, kindOf(file, cause), (cause as Error).message, cause);
  }
}

function kindOf(file: string, cause: unknown): FaultKind {
  const { code = "", errcode = 0 } = cause as { code?: string; errcode?: number };
  const primary = errcode & 0xff;
  if (primary !== SQLITE_IOERR && primary !== SQLITE_CANTOPEN) return KINDS[primary] ?? KINDS[code] ?? "other";
  // SQLite drops the system's reason for these two errors, so check the disk directly.
  try {
    for (const path of [dirname(file), file].filter(existsSync)) accessSync(path, constants.R_OK | constants.W_OK);
    const { bavail, bsize, files, ffree } = statfsSync(dirname(file));
    return bavail * bsize < 65_536 || (files > 0 && ffree === 0) ? "full" : "other";
  } catch (error) {
    return kindOf(file, error);
  }
}
