/** A store of format 1 in a throwaway folder, as a crash left it: its newest commit is only in the write-ahead log. */
import { copyFileSync, readdirSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { throwawayFolder } from "../harness/throwaway.ts";

export function oldStore(): string {
  const [live, left] = [throwawayFolder(), throwawayFolder()];
  copyFileSync(path.join(import.meta.dirname, "format-1.sqlite"), path.join(live, "peers.sqlite"));
  using database = new DatabaseSync(path.join(live, "peers.sqlite"));
  database.exec(`
    PRAGMA journal_mode = wal;
    INSERT INTO audit (at, record) VALUES (1, '{"event":"newest","revision":"r"}')`);
  for (const name of readdirSync(live)) copyFileSync(path.join(live, name), path.join(left, name));
  return path.join(left, "peers.sqlite");
}

/** The format, the schema and every row. */
export function contentsOf(file: string) {
  using database = new DatabaseSync(file);
  const all = (sql: string) => database.prepare(sql).all();
  const schema = all("SELECT type, name, sql FROM sqlite_schema ORDER BY name");
  return {
    format: all("PRAGMA user_version")[0]!.user_version,
    integrity: all("PRAGMA integrity_check")[0]!.integrity_check,
    schema,
    // A text index has no rows of its own. They are in its ordinary tables.
    rows: schema
      .filter(({ sql }) => String(sql).startsWith("CREATE TABLE"))
      .map(({ name }) => all(`SELECT * FROM ${name}`)),
  };
}
