import assert from "node:assert/strict";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync, StatementSync } from "node:sqlite";
import { test } from "node:test";
import { MIGRATIONS } from "../../../plugin/store/formats.ts";
import { Store } from "../../../plugin/mail/ledger/store.ts";
import { throwawayFolder } from "../../harness/throwaway.ts";

const newFile = () => path.join(throwawayFolder(), "peers", "peers.sqlite");

function storeWithOneRecord() {
  const store = new Store(newFile(), Date.now);
  store.table("chains").put(1, "kept");
  return store;
}

function closedStore() {
  const store = storeWithOneRecord();
  store.close();
  return store.file;
}

function alter(file, sql) {
  const database = new DatabaseSync(file);
  database.exec(sql);
  database.close();
}

test("a new store is private, has the current format, and syncs each commit", () => {
  const store = storeWithOneRecord();
  assert.equal(statSync(path.dirname(store.file)).mode & 0o077, 0);
  assert.equal(store.all("PRAGMA user_version")[0].user_version, MIGRATIONS.length);
  assert.equal(store.all("PRAGMA synchronous")[0].synchronous, 2);
  assert.equal(store.all("PRAGMA fullfsync")[0].fullfsync, 1);
});

for (const [what, spoil, message] of [
  ["a newer release's", (file) => alter(file, "PRAGMA user_version = 99"), /newer release.*format 99.*untouched/],
  ["another program's", (file) => alter(file, "PRAGMA application_id = 7"), /another program's/],
  ["a damaged", (file) => writeFileSync(file, "garbage ".repeat(999)), /not a database/],
]) {
  test(`${what} file is refused, and stays as it is`, () => {
    const file = closedStore();
    spoil(file);
    const before = readFileSync(file);
    const store = new Store(file, Date.now);
    assert.throws(() => store.table("chains").put(2, "new"), { name: "StoreError", message });
    store.close();
    assert.deepEqual(readFileSync(file), before);
  });
}

test("a full disk undoes the whole transaction, announces nothing, and keeps what was stored", () => {
  const store = storeWithOneRecord();
  store.all("PRAGMA max_page_count = 1");
  let announced = false;
  const overfill = () => {
    store.table("chains").put(2, "small");
    store.afterCommit(() => (announced = true));
    store.table("news").put({ line: "x".repeat(100_000) }, "large");
  };
  assert.throws(() => store.transaction(overfill), { name: "StoreError", message: /disk is full/ });
  assert.deepEqual([store.table("chains").all(), announced], [[1], false]);

  store.all("PRAGMA max_page_count = 100000");
  store.transaction(overfill);
  assert.deepEqual([store.table("chains").all().sort(), announced], [[1, 2], true]);
});

test("a store that could not be opened is tried again", () => {
  const file = closedStore();
  alter(file, "PRAGMA user_version = 99");
  let now = 0;
  const store = new Store(file, () => now);
  assert.throws(() => store.table("chains").all(), /newer release/);
  alter(file, `PRAGMA user_version = ${MIGRATIONS.length}`);
  now += 1000;
  assert.deepEqual(store.table("chains").all(), [1]);
});

test("an audit entry cannot be changed", () => {
  const store = storeWithOneRecord();
  store.audit.append({ event: "message", revision: "r" });
  assert.throws(() => store.run("UPDATE audit SET record = '{}'"), /append-only/);
});

test("a fault that is caught inside a transaction still undoes all of it", () => {
  const store = storeWithOneRecord();
  const work = () => {
    store.table("chains").put(2, "before");
    assert.throws(() => store.run("INSERT OR ROLLBACK INTO shelves SELECT * FROM shelves"));
    store.table("chains").put(3, "after");
  };
  assert.throws(() => store.transaction(work), { name: "StoreError" });
  assert.deepEqual(store.table("chains").all(), [1]);
});

test("a rollback that fails leaves no transaction open", (t) => {
  const store = storeWithOneRecord();
  const work = () => {
    store.table("chains").put(2, "undone");
    t.mock.method(StatementSync.prototype, "run", () => assert.fail("no rollback"), { times: 1 });
    throw new Error("given up");
  };
  assert.throws(() => store.transaction(work), /given up/);
  store.transaction(() => store.table("chains").put(3, "later"));
  assert.deepEqual(new Store(store.file, Date.now).table("chains").all().sort(), [1, 3]);
});

test("a store that failed to open is tried again although the clock was set back", () => {
  let now = 1_000_000;
  const file = closedStore();
  const store = new Store(file, () => now);
  alter(file, "PRAGMA user_version = 99");
  assert.throws(() => store.table("chains").all(), /newer release/);
  alter(file, `PRAGMA user_version = ${MIGRATIONS.length}`);
  now -= 60_000;
  assert.deepEqual(store.table("chains").all(), [1]);
});

test("the log is pruned past a row that a wrong clock dated in the future", () => {
  let now = 0;
  const store = new Store(newFile(), () => now);
  for (now of [10, 9000, 20, 50, 60]) store.audit.append({ event: "test", revision: "r" });
  const left = () => store.audit.query({ limit: 10 }).map(({ at }) => at);
  store.audit.prune(50);
  assert.deepEqual(left(), [9000, 50, 60]);
  now = 100;
  store.audit.prune(70);
  assert.deepEqual(left(), [9000]);
});
