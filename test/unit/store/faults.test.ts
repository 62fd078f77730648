/** Each fault of the store's files is an error in `status`, and its advice works without a restart. */
import assert from "node:assert/strict";
import { once } from "node:events";
import fs, { copyFileSync, existsSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import path from "node:path";
import { DatabaseSync, StatementSync } from "node:sqlite";
import { test } from "node:test";
import { MIGRATIONS } from "../../../plugin/store/formats.ts";
import { journalModeFor } from "../../../plugin/store/journal.ts";
import { Store } from "../../../plugin/mail/ledger/store.ts";
import { checkStore } from "../../../plugin/mail/ledger/store-health.ts";
import { endProcess, throwawayFolder, throwawayProcess } from "../../harness/throwaway.ts";
import { until } from "../../harness/until.ts";
import { beside, cutShort, deleteFiles, moveAside, query, zeroPage } from "../../stores/harm.ts";

/** A store with a log of many pages in its main file, and a session's `refuse` that is only in its write-ahead log. */
function setUp(t) {
  const file = path.join(throwawayFolder(), "peers", "peers.sqlite");
  const clock = { now: 0 };
  const world = {
    file,
    clock,
    marker: beside(file, "store.marker"),
    rescued: beside(file, "rescued.sqlite"),
    store: new Store(file, () => clock.now),
    reload() {
      world.store.close();
      world.store = new Store(file, () => clock.now);
    },
    write: () => world.store.transaction(() => world.store.table("chains").put(1, "new")),
    setting: () => world.store.table("settings").get("shy"),
    async isBroken(text, fix) {
      const [finding] = await checkStore(world.store);
      assert.equal(finding.level, "error", finding.text);
      assert.match(finding.text, text);
      assert.match(finding.fix, fix);
      assert.throws(world.write, { name: "StoreError" });
    },
    async isWell(setting) {
      const findings = await checkStore(world.store);
      assert.deepEqual(
        findings.filter(({ level }) => level !== "ok"),
        [],
      );
      world.write();
      assert.equal(world.setting(), setting);
    },
  };
  t.after(() => world.store.close());
  world.store.transaction(() => {
    for (let n = 0; n < 200; n++) world.store.audit.append({ event: "test", revision: "r", detail: "x".repeat(200) });
    world.store.audit.append({ event: "long", revision: "r", detail: "x".repeat(6000) });
  });
  world.reload();
  world.store.table("settings").put("refuse", "shy");
  return world;
}

function otherStore() {
  const other = new Store(path.join(throwawayFolder(), "peers.sqlite"), Date.now);
  other.table("settings").put("hold", "shy");
  other.table("settings").put("refuse", "other");
  other.close();
  return other.file;
}

test("the check of a sound store leaves no row, and no gap in the log", async (t) => {
  const { store, isWell } = setUp(t);
  await isWell("refuse");
  store.audit.append({ event: "next", revision: "r" });
  assert.equal(store.audit.query({ limit: 1 })[0].seq, 202);
  assert.deepEqual(store.all("SELECT id FROM messages UNION SELECT shelf FROM shelves WHERE shelf = 'trial'"), []);
});

for (const [what, lose] of Object.entries({
  "its files are deleted": deleteFiles,
  "its main file is deleted": (file) => rmSync(file),
  "its folder is deleted": (file) => rmSync(path.dirname(file), { recursive: true }),
  "its files are moved": moveAside,
})) {
  test(`when ${what}, the next write is refused, and the saved copy has everything`, async (t) => {
    const world = setUp(t);
    lose(world.file);
    assert.throws(() => world.store.table("chains").put(2, "lost"), /deleted or moved/);
    assert.throws(world.setting, /deleted or moved/);
    world.reload();
    await world.isBroken(/deleted or moved/, /rename .*rescued\.sqlite to .*peers\.sqlite/);
    assert.equal(existsSync(world.file), false);

    renameSync(world.rescued, world.file);
    await world.isWell("refuse");
    assert.equal(world.store.table("chains").get("lost"), undefined);
    assert.equal(world.store.audit.query({ limit: 999 }).length, 201);
  });
}

for (const [how, notice] of Object.entries({
  "a read a second later": (world) => ((world.clock.now += 1000), assert.throws(world.setting, /deleted or moved/)),
  "a reload that comes first": (world) => world.reload(),
})) {
  test(`${how} saves a deleted store too`, (t) => {
    const world = setUp(t);
    deleteFiles(world.file);
    notice(world);
    assert.equal(query(world.rescued, "SELECT record FROM shelves")[0].record, '"refuse"');
  });
}

test("a transaction does not commit into a file that went while it ran", async (t) => {
  const world = setUp(t);
  assert.throws(() => world.store.transaction(() => (world.write(), deleteFiles(world.file))), /deleted or moved/);
  await world.isBroken(/deleted or moved/, /rename/);
  assert.equal(query(world.rescued, "SELECT * FROM shelves").length, 1);
});

test("a deleted store that cannot be saved yet stays open, and is saved later", async (t) => {
  const world = setUp(t);
  deleteFiles(world.file);
  const noRoom = t.mock.method(StatementSync.prototype, "run", () => {
    throw Object.assign(new Error("database or disk is full"), { errcode: 13 });
  });
  await world.isBroken(/cannot be saved yet/, /Free some space/);
  assert.equal(world.setting(), "refuse");
  noRoom.mock.restore();
  await world.isBroken(/deleted or moved/, /rename/);
  renameSync(world.rescued, world.file);
  await world.isWell("refuse");
});

test("a store that was deleted while closed starts empty only once its marker is deleted", async (t) => {
  const world = setUp(t);
  world.reload();
  deleteFiles(world.file);
  await world.isBroken(/deleted or moved/, /from a backup.*delete .*store\.marker/);
  rmSync(world.marker);
  await world.isWell(undefined);
});

for (const [choice, choose, settings] of [
  ["earlier data", (world) => renameSync(world.rescued, world.file), ["refuse", undefined]],
  ["new file", (world) => rmSync(world.rescued), ["hold", "refuse"]],
]) {
  test(`a replaced store waits for a person, who can choose the ${choice}`, async (t) => {
    const world = setUp(t);
    assert.equal(world.store.table("settings").get("other"), undefined);
    renameSync(otherStore(), world.file);
    await world.isBroken(/took its place/, /earlier data.*new file/);
    choose(world);
    await world.isWell(settings[0]);
    assert.equal(world.store.table("settings").get("other"), settings[1]);
  });
}

test("a replaced store is still an error after a reload", async (t) => {
  const world = setUp(t);
  renameSync(otherStore(), world.file);
  world.reload();
  await world.isBroken(/took its place/, /earlier data/);
});

test("a main file that is moved alone gets the commits of its write-ahead log", async (t) => {
  const world = setUp(t);
  const moved = beside(world.file, "moved.sqlite");
  renameSync(world.file, moved);
  assert.throws(world.write, /deleted or moved/);
  assert.equal(query(moved, "SELECT record FROM shelves")[0].record, '"refuse"');
});

for (const suffix of ["-wal", "-shm"]) {
  test(`deleting the ${suffix} file loses nothing, even to a crash`, async (t) => {
    const world = setUp(t);
    rmSync(world.file + suffix);
    world.write();
    const copy = beside(world.file, "copy.sqlite");
    for (const part of ["", "-wal"]) copyFileSync(world.file + part, copy + part);
    assert.equal(query(copy, "SELECT * FROM shelves").length, 2);
    await world.isWell("refuse");
  });
}

for (const [what, table, type] of [
  ["a page of the log", "audit", "leaf"],
  ["the end of a long record", "audit", "overflow"],
  ["an index", "ended_messages", "leaf"],
]) {
  test(`zeroing ${what} is an error that stops writes, leaves reads, and outlasts a reload`, async (t) => {
    const world = setUp(t);
    await world.isWell("refuse");
    zeroPage(world.file, table, type);
    await world.isBroken(/malformed/, /repaired copy or a backup/);
    assert.equal(world.setting(), "refuse");
    world.reload();
    await world.isBroken(/malformed/, /repaired copy or a backup/);
  });
}

test("damage that a read meets stops writes", (t) => {
  const world = setUp(t);
  zeroPage(world.file, "audit");
  world.reload();
  assert.throws(() => world.store.audit.query({ limit: 999 }), /malformed/);
  assert.throws(world.write, /malformed/);
});

test("another program's write to the file starts a search for damage unasked", async (t) => {
  const world = setUp(t);
  zeroPage(world.file, "audit");
  await until(() => {
    try {
      world.write();
    } catch (error) {
      return error.kind === "damaged";
    }
  });
});

test("the search for damage runs no statement on this thread, and is not repeated for the store's own writes", async (t) => {
  const { store, write, clock } = setUp(t);
  const spies = ["all", "get", "run"].map((method) => t.mock.method(StatementSync.prototype, method));
  const search = store.searchForDamage();
  assert.equal(await search, undefined);
  assert.deepEqual(
    spies.map(({ mock }) => mock.callCount()),
    [0, 0, 0],
  );
  write();
  store.tryWriting();
  assert.equal(store.searchForDamage(), search);
  clock.now += 600_000;
  assert.notEqual(store.searchForDamage(), search);
});

for (const bytes of [0, 100, 8192]) {
  for (const when of ["open", "closed"]) {
    test(`a store that is cut to ${bytes} bytes while ${when} takes no write, and can start empty`, async (t) => {
      const world = setUp(t);
      if (when === "closed") world.reload();
      cutShort(world.file, bytes);
      assert.throws(world.write, { kind: "damaged" });
      await world.isBroken(/cannot be used/, /Move .*peers\.sqlite\* .*delete any .*store\.marker/);
      moveAside(world.file);
      await world.isBroken(/deleted or moved/, /store\.marker/);
      rmSync(world.marker);
      await world.isWell(undefined);
    });
  }
}

for (const [how, restore] of Object.entries({
  "after its files are moved aside": (backup, file) => (moveAside(file), copyFileSync(backup, file)),
  "by a rename over it": renameSync,
  "by a copy over it": copyFileSync,
})) {
  test(`a damaged store is restored ${how}, and no empty read is remembered`, async (t) => {
    const world = setUp(t);
    assert.equal(world.store.table("settings").get("other"), undefined);
    cutShort(world.file, 8192);
    await world.isBroken(/cut it short/, /backup/);
    restore(otherStore(), world.file);
    await world.isWell("hold");
    assert.equal(world.store.table("settings").get("other"), "refuse");
  });
}

test("a write-ahead log that a reader pins is kept from the file that replaces its own", async (t) => {
  const world = setUp(t);
  const reader = new DatabaseSync(world.file);
  reader.exec("BEGIN; SELECT * FROM shelves");
  world.write();
  renameSync(otherStore(), world.file);
  await world.isBroken(/took its place/, /new file/);
  reader.close();
  rmSync(world.rescued);
  await world.isWell("hold");
  assert.ok(readdirSync(path.dirname(world.file)).some((name) => name.startsWith("orphaned-")));
});

test("a program that keeps the old file open does not spoil a larger one that replaces it", async (t) => {
  const world = setUp(t);
  const program = `const database = new (require("node:sqlite").DatabaseSync)(process.argv[1]);
    console.log(database.prepare("SELECT * FROM shelves").get());
    setInterval(() => database, 1000);`;
  const reader = throwawayProcess(process.execPath, ["-e", program, world.file], {});
  t.after(() => endProcess(reader));
  await once(reader.stdout, "data");
  const larger = otherStore();
  query(larger, "INSERT INTO audit (at, record) VALUES (0, json_quote(hex(zeroblob(200000))))");
  renameSync(larger, world.file);
  await world.isBroken(/took its place/, /new file/);
  rmSync(world.rescued);
  await world.isWell("hold");
});

test("another connection's VACUUM is not taken for damage", async (t) => {
  const world = setUp(t);
  const { size } = statSync(world.file);
  for (const sql of ["DELETE FROM audit", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"]) query(world.file, sql);
  assert.ok(statSync(world.file).size < size);
  await world.isWell("refuse");
});

test("a newer release's store is to be kept", async (t) => {
  const world = setUp(t);
  world.reload();
  query(world.file, "PRAGMA user_version = 99");
  await world.isBroken(/newer release/, /^Upgrade openclaw-peers\. Keep the file/);
  query(world.file, `PRAGMA user_version = ${MIGRATIONS.length}`);
  await world.isWell("refuse");
});

test("another program's database is to be moved", async (t) => {
  const world = setUp(t);
  world.reload();
  query(world.file, "PRAGMA application_id = 7");
  await world.isBroken(/another program's/, /^Move the file elsewhere/);
  moveAside(world.file);
  rmSync(world.marker);
  await world.isWell(undefined);
});

test("a locked store is an error until it is free", async (t) => {
  const world = setUp(t);
  const other = new DatabaseSync(world.file);
  other.exec("BEGIN IMMEDIATE");
  await world.isBroken(/locked/, /^Close the other program.*Keep/);
  other.close();
  await world.isWell("refuse");
});

test("a store with no room for a message is an error, although a small write fits", async (t) => {
  const { store, write, isWell } = setUp(t);
  await isWell("refuse");
  store.run("VACUUM");
  store.all("PRAGMA max_page_count = 1");
  assert.throws(() => store.table("news").put({ line: "x".repeat(50_000) }, "large"), { kind: "full" });
  write();
  const [{ level, fix }] = await checkStore(store);
  assert.deepEqual([level, /^Free some space.*Keep/.test(fix)], ["error", true]);
  store.all("PRAGMA max_page_count = 100000");
  await isWell("refuse");
});

test("a connection that cannot write is replaced, so that mending the disk is enough", async (t) => {
  const { store, isWell } = setUp(t);
  store.all("PRAGMA query_only = ON");
  const [{ level, fix }] = await checkStore(store);
  assert.deepEqual([level, /read and write/.test(fix)], ["error", true]);
  await isWell("refuse");
});

for (const table of ["messages", "audit"]) {
  test(`a store whose ${table} table takes no row is an error`, async (t) => {
    const { store, file } = setUp(t);
    query(file, `CREATE TRIGGER jam BEFORE INSERT ON ${table} BEGIN SELECT RAISE(ABORT, 'jammed'); END`);
    const [{ level, text }] = await checkStore(store);
    assert.deepEqual([level, /jammed/.test(text)], ["error", true]);
  });
}

/** Every folder but the root reports this type of file system. */
function pretendDisk(t, type) {
  const { statfsSync } = fs;
  const statfs = t.mock.method(fs, "statfsSync", (folder, options) => ({
    ...statfsSync(folder, options),
    type: folder === "/" ? 1n : BigInt(type),
  }));
  syncBuiltinESMExports();
  t.after(() => (statfs.mock.restore(), syncBuiltinESMExports()));
}

for (const [disk, platform, type, mode] of [
  ["ext4", "linux", 0xef53, "wal"],
  ["NFS", "linux", 0x6969, "delete"],
  ["CIFS", "linux", 0xff534d42, "delete"],
  ["SMB2 with a signed type", "linux", 0xfe534d42 | 0, "delete"],
  ["9p", "linux", 0x01021997, "delete"],
  ["FUSE", "linux", 0x65735546, "delete"],
  ["the system disk's type", "darwin", 1, "wal"],
  ["another type", "darwin", 2, "delete"],
]) {
  test(`the journal on ${disk} under ${platform} is ${mode}`, (t) => {
    pretendDisk(t, type);
    assert.equal(journalModeFor(throwawayFolder(), platform), mode);
  });
}

test("a store that has moved to NFS leaves WAL mode, and is watched as before", async (t) => {
  const world = setUp(t);
  pretendDisk(t, 0x6969);
  world.reload();
  await world.isWell("refuse");
  assert.equal(world.store.all("PRAGMA journal_mode")[0].journal_mode, "delete");
  assert.equal(existsSync(`${world.file}-wal`), false);
  deleteFiles(world.file);
  await world.isBroken(/deleted or moved/, /rename/);
  renameSync(world.rescued, world.file);
  await world.isWell("refuse");
});
