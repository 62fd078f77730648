/** The full-text index. It follows from the texts alone, so a repaired copy that lacks a part of it gets a new one. */
import type { DatabaseSync } from "node:sqlite";

const TABLES = ["messages", "tasks"];
/** The virtual table comes before those in which SQLite keeps it. A copy can have those without it. */
const PARTS = TABLES.flatMap((table) => [
  ...["added", "pruned", "deleted"].map((event) => ["TRIGGER", `${table}_text_${event}`]),
  ["INDEX", `${table}_beyond_ascii`],
  ...["", "_data", "_idx", "_config"].map((part) => ["TABLE", `${table}_words${part}`]),
]);

export function hasTextIndex(database: DatabaseSync): boolean {
  const find = database.prepare("SELECT 1 FROM sqlite_schema WHERE name = ?");
  return PARTS.every(([, name]) => find.get(name!));
}

export function buildTextIndex(database: DatabaseSync): void {
  for (const [type, name] of PARTS) database.exec(`DROP ${type} IF EXISTS ${name}`);
  for (const table of TABLES) addTextIndex(database, table);
}

/**
 * The index holds no copy of a text, and `secure-delete` takes a text's words out of the file with the text. A call's
 * text is JSON, in which a word after a line break would start with an `n`.
 */
function addTextIndex(database: DatabaseSync, table: string): void {
  const wordsOf = (row: string): string =>
    String.raw`iif(instr(${row}.text, '\n') OR instr(${row}.text, '\t'),
      ${row}.text || ' ' || replace(replace(${row}.text, '\n', ' '), '\t', ' '), ${row}.text)`;
  const forget = `WHEN old.text IS NOT NULL
    BEGIN INSERT INTO ${table}_words (${table}_words, rowid, words) VALUES ('delete', old.seq, ${wordsOf("old")}); END`;
  database.exec(`
    CREATE VIRTUAL TABLE ${table}_words USING fts5(words, content = '', columnsize = 0, tokenize = 'unicode61 remove_diacritics 2');
    INSERT INTO ${table}_words (${table}_words, rank) VALUES ('secure-delete', 1);
    INSERT INTO ${table}_words (rowid, words) SELECT seq, ${wordsOf(table)} FROM ${table} WHERE text IS NOT NULL;
    CREATE INDEX ${table}_beyond_ascii ON ${table} (seq) WHERE length(text) < length(CAST(text AS BLOB));
    CREATE TRIGGER ${table}_text_added AFTER INSERT ON ${table} WHEN new.text IS NOT NULL
      BEGIN INSERT INTO ${table}_words (rowid, words) VALUES (new.seq, ${wordsOf("new")}); END;
    CREATE TRIGGER ${table}_text_pruned AFTER UPDATE OF text ON ${table} ${forget};
    CREATE TRIGGER ${table}_text_deleted AFTER DELETE ON ${table} ${forget}`);
}
