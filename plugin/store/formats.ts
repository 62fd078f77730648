import type { DatabaseSync } from "node:sqlite";
import { toFormat2 } from "./format-2.ts";
import { toFormat3 } from "./format-3.ts";

/** Marks a SQLite file as this plugin's: "PEER". */
export const APPLICATION_ID = 0x50454552;

/** SQL, or a function for what SQL cannot say. It runs inside a transaction, and must not end that. */
export type Migration = string | ((database: DatabaseSync) => void);

/**
 * Step N takes a store from format N to N + 1, so the list's length is the current format.
 * A released step never changes: add one, and keep a file of the old format in test/stores/.
 */
export const MIGRATIONS: readonly Migration[] = [
  `
  CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    receiver TEXT NOT NULL,
    pair TEXT,        -- sender and receiver as the limits count them; null if it was never admitted
    digest TEXT,
    ended INTEGER,    -- when it reached a final status
    record TEXT NOT NULL,
    text TEXT         -- null once pruned
  ) STRICT;
  CREATE INDEX open_messages ON messages (receiver) WHERE ended IS NULL;
  CREATE INDEX admitted_messages ON messages (pair, at) WHERE pair IS NOT NULL;
  CREATE INDEX ended_messages ON messages (ended) WHERE ended IS NOT NULL;
  CREATE INDEX unpruned_texts ON messages (ended) WHERE ended IS NOT NULL AND text IS NOT NULL;

  CREATE TABLE audit (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    at INTEGER NOT NULL,
    record TEXT NOT NULL
  ) STRICT;
  CREATE TRIGGER audit_is_append_only BEFORE UPDATE ON audit
    BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

  CREATE TABLE shelves (
    shelf TEXT NOT NULL,
    owner TEXT NOT NULL,
    key TEXT NOT NULL,
    at INTEGER NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (shelf, owner, key)
  ) STRICT, WITHOUT ROWID;
  `,
  toFormat2,
  toFormat3,
];
