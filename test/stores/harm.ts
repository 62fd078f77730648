/** What befalls a store's files. Each is another program's doing, since closing a file here would drop SQLite's locks. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

export const beside = (file: string, name: string) => path.join(path.dirname(file), name);

/** What the shell makes of `peers.sqlite*`. */
const filesOf = (file: string) =>
  readdirSync(path.dirname(file)).filter((name) => name.startsWith(path.basename(file)));

export function deleteFiles(file: string): void {
  for (const name of filesOf(file)) rmSync(beside(file, name));
}

/** Gives the new path of the main file. */
export function moveAside(file: string, folder = beside(file, "aside")): string {
  mkdirSync(folder, { recursive: true });
  for (const name of filesOf(file)) renameSync(beside(file, name), path.join(folder, name));
  return path.join(folder, path.basename(file));
}

export function query(file: string, sql: string) {
  using database = new DatabaseSync(file, { timeout: 10_000 });
  return database.prepare(sql).all();
}

/** Zeroes the first page of a table that has this type. Inner pages and later leaves stay sound. */
export function zeroPage(file: string, table: string, type = "leaf"): void {
  query(file, "PRAGMA wal_checkpoint(TRUNCATE)");
  const sql = `SELECT pageno, pgsize FROM dbstat WHERE name = '${table}' AND pagetype = '${type}' ORDER BY path LIMIT 1`;
  const [{ pageno, pgsize }] = query(file, sql);
  const place = [`of=${file}`, `bs=${pgsize}`, `seek=${Number(pageno) - 1}`];
  execFileSync("dd", ["if=/dev/zero", ...place, "count=1", "conv=notrunc"], { stdio: "pipe" });
}

export function cutShort(file: string, bytes: number): void {
  execFileSync("dd", ["if=/dev/null", `of=${file}`, "bs=1", `seek=${bytes}`], { stdio: "pipe" });
}
