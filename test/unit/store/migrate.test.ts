/** How any step of migration is run. store-formats.test.ts checks what the real steps do. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { keptCopyOf } from "../../../plugin/store/files.ts";
import { MIGRATIONS } from "../../../plugin/store/formats.ts";
import { open } from "../../../plugin/store/open.ts";
import { Store } from "../../../plugin/mail/ledger/store.ts";
import { checkStore } from "../../../plugin/mail/ledger/store-health.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";
import { query } from "../../stores/harm.ts";
import { contentsOf, oldStore } from "../../stores/old-store.ts";

const original = contentsOf(oldStore());

function addSteps(t, ...steps) {
  const { length } = MIGRATIONS;
  MIGRATIONS.push(...steps);
  t.after(() => (MIGRATIONS.length = length));
}

test("steps of SQL and functions run in order and once, and the old store is kept whole", (t) => {
  addSteps(t, "CREATE TABLE later (n)", (database) => database.exec("INSERT INTO later VALUES (1)"));
  const file = oldStore();
  open(file).close();
  open(file).close();
  assert.equal(query(file, "SELECT * FROM later").length, 1);
  assert.equal(contentsOf(file).format, MIGRATIONS.length);
  assert.deepEqual(contentsOf(keptCopyOf(file, 1)), original);
  assert.match(JSON.stringify(original), /newest/);
});

test("a new store has no copy", () => {
  const folder = throwawayFolder();
  open(path.join(folder, "peers.sqlite")).close();
  assert.deepEqual(readdirSync(folder).sort(), ["peers.sqlite", "store.marker"]);
});

test("a step that fails undoes all steps, is an error in status, and is tried again each minute", async (t) => {
  const step = t.mock.fn(() => assert.fail("a bad record"));
  addSteps(t, "DELETE FROM messages", step);
  let now = 0;
  const store = new Store(oldStore(), () => now);
  t.after(() => store.close());
  const [{ level, text, fix }] = await checkStore(store);
  assert.equal(level, "error");
  assert.match(text, /migration from format 1 failed and was undone: a bad record/);
  assert.match(fix, /^Go back to the earlier release/);
  assert.deepEqual(contentsOf(store.file), original);

  step.mock.mockImplementation(() => {});
  now += 59_999;
  assert.throws(() => store.bytes(), { name: "StoreError", kind: "unmigrated" });
  now += 1;
  assert.deepEqual(store.all("SELECT * FROM messages"), []);
});

test("a disk that fills during a migration is named, and the store is unchanged", (t) => {
  addSteps(t, "PRAGMA max_page_count = 1; CREATE TABLE later AS SELECT zeroblob(1000000)");
  const file = oldStore();
  assert.throws(() => open(file), { kind: "full" });
  assert.deepEqual(contentsOf(file), original);
});

test("a migration waits for another writer, whose commit is then in the copy", (t) => {
  addSteps(t, "CREATE TABLE later (n)");
  let now = 0;
  const store = new Store(oldStore(), () => now);
  t.after(() => store.close());
  using other = new DatabaseSync(store.file);
  other.exec("BEGIN IMMEDIATE; UPDATE messages SET text = 'late'");
  assert.throws(() => store.bytes(), { kind: "locked" });
  other.exec("COMMIT");
  now += 1000;
  assert.deepEqual(store.all("SELECT * FROM later"), []);
  assert.equal(query(keptCopyOf(store.file, 1), "SELECT text FROM messages")[0].text, "late");
});

test("the documented way back gives the old store, and the next upgrade keeps a new copy", (t) => {
  addSteps(t, "DELETE FROM messages");
  const file = oldStore();
  open(file).close();
  const [, commands] = readFileSync("docs/store.md", "utf8").match(/### Going back[^]*?```sh\n([^`]*)```/);
  execFileSync("sh", ["-ec", commands.replace("format-2", "format-1")], { cwd: path.dirname(file) });
  assert.deepEqual(contentsOf(file), original);

  query(file, "UPDATE messages SET text = 'written after going back'");
  const changed = contentsOf(file);
  open(file).close();
  assert.deepEqual(contentsOf(keptCopyOf(file, 1)), changed);
});
