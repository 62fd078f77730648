/** The store's faults on a real gateway, and on small disks that the tests mount. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { Store } from "../../plugin/mail/ledger/store.ts";
import { checkStore } from "../../plugin/mail/ledger/store-health.ts";
import { startGateway } from "../harness/gateway.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { beside, cutShort, deleteFiles, moveAside, query, zeroPage } from "../stores/harm.ts";

const run = (program, ...args) => execFileSync(program, args, { stdio: "pipe", encoding: "utf8" });
const mount = (folder) => run("mount", "-t", "tmpfs", "-o", "size=24m,mode=700", "tmpfs", folder);
const unmount = (folder) => run("umount", "--lazy", folder);

function whyNot(what, attempt) {
  try {
    attempt();
    return false;
  } catch (error) {
    return `${what}: ${error.message.trim().split("\n").slice(0, 2).join(" ")}`;
  }
}
const noDisk = whyNot("a tmpfs cannot be mounted here", () => {
  const folder = throwawayFolder();
  mount(folder);
  unmount(folder);
});
const noShell = whyNot("sqlite3 is not installed", () => run("sqlite3", "--version"));

/** Gives what frees the space again. */
function fillDisk(file) {
  const filler = beside(file, "filler");
  assert.throws(() => writeFileSync(filler, Buffer.alloc(25e6 + 2e5), { flag: "a" }), { code: "ENOSPC" });
  return () => rmSync(filler);
}

describe("on a disk of its own", { skip: noDisk }, () => {
  function closedStore(t) {
    const folder = throwawayFolder();
    mount(folder);
    const file = path.join(folder, "peers.sqlite");
    const first = new Store(file, Date.now);
    first.table("settings").put("refuse", "shy");
    first.close();
    const store = new Store(file, Date.now);
    t.after(() => (store.close(), unmount(folder)));
    return { folder, store, finding: async () => (await checkStore(store))[0] };
  }

  test("a store that opens on a full disk can be read, and written once there is room", async (t) => {
    const { store, finding } = closedStore(t);
    const free = fillDisk(store.file);
    assert.equal(store.table("settings").get("shy"), "refuse");
    assert.throws(() => store.table("chains").put(1, "new"), { kind: "full" });
    assert.match((await finding()).fix, /^Free some space/);
    assert.equal(store.table("settings").get("shy"), "refuse");
    free();
    assert.equal((await finding()).level, "ok");
    assert.equal(query(store.file, "SELECT * FROM shelves").length, 1, "others can read it again");
  });

  test("a disk that is nearly full is a warning", async (t) => {
    const { store } = closedStore(t);
    writeFileSync(beside(store.file, "filler"), Buffer.alloc(20e6));
    const [first, second] = await checkStore(store);
    assert.deepEqual([first.level, second.level], ["ok", "warning"]);
    assert.match(second.text, /only 4\.\d MB free/);
  });

  test("a read-only disk is named, and mounting it for writing is enough", async (t) => {
    const { folder, store, finding } = closedStore(t);
    run("mount", "-o", "remount,ro", folder);
    assert.match((await finding()).fix, /^Let the gateway's user read and write/);
    run("mount", "-o", "remount,rw", folder);
    assert.equal((await finding()).level, "ok");
    assert.equal(store.table("settings").get("shy"), "refuse");
  });
});

describe("on a gateway", () => {
  let gateway, file, web, ops, shy, hold;
  let count = 0;
  const send = (to, message = `message ${++count}`) => gateway.call(web, "peers_send", { to: to.key, message });
  const heldIds = async () => (await gateway.rpc("peers.held")).messages.map(({ id }) => id);

  async function status() {
    const { ok, findings } = await gateway.rpc("peers.status");
    return { ok, ...findings.find(({ part }) => part === "store") };
  }

  async function isBroken(text, fix) {
    const receipt = await send(ops, "x".repeat(20_000) + ++count);
    assert.deepEqual([receipt.status, receipt.reason], ["refused", "store-error"]);
    const found = await status();
    assert.deepEqual([found.ok, found.level], [false, "error"]);
    assert.match(found.text, text);
    assert.match(found.fix, fix);
  }

  async function hasEverything() {
    const found = await status();
    assert.equal(found.level, "ok", found.text);
    assert.deepEqual(await heldIds(), [hold.id]);
    const receipt = await send(shy);
    assert.deepEqual([receipt.status, receipt.layer], ["refused", "session"]);
  }

  /** A config edit builds a new store. */
  async function reload() {
    const keepLog = `${100 + ++count}d`;
    await gateway.patchConfig({ plugins: { entries: { peers: { config: { audit: { keepLog } } } } } });
    await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.status")).includes(`log: ${keepLog}`));
  }

  before(async () => {
    gateway = await startGateway({ policy: { dialogExpiry: "never" } });
    file = path.join(gateway.home.stateDir, "peers", "peers.sqlite");
    if (!noDisk) {
      await gateway.stop();
      mount(path.dirname(file));
      await gateway.restart();
    }
    web = await gateway.session({ mode: "guarded" });
    ops = await gateway.session({ mode: "full" });
    shy = await gateway.session({ mode: "guarded" });
    await gateway.rpc("peers.inbound", { session: shy.key, value: "refuse" });
    hold = await send(ops);
    await hasEverything();
  });

  after(async () => {
    await gateway?.stop();
    if (gateway && !noDisk) unmount(path.dirname(file));
  });

  test("a backup holds one snapshot, with the commits of the write-ahead log", async () => {
    const folder = throwawayFolder();
    const archive = path.join(folder, "backup.tar.gz");
    const { code, stdout, stderr } = await gateway.cli("backup", "create", "--output", archive, "--verify", "--json");
    assert.equal(code, 0, stdout + stderr);
    assert.doesNotMatch(stdout + stderr, /peers\.sqlite/);
    const entries = run("tar", "-tzf", archive).split("\n");
    const stored = entries.filter((entry) => entry.includes("peers.sqlite"));
    assert.deepEqual(
      stored.map((entry) => path.basename(entry)),
      ["peers.sqlite"],
    );
    run("tar", "-xzf", archive, "-C", folder, stored[0]);
    const restored = new Store(path.join(folder, stored[0]), Date.now);
    assert.deepEqual(
      [
        restored.messages.open().map(({ id }) => id),
        restored
          .table("session-settings")
          .all()
          .map(({ inbound }) => inbound),
      ],
      [[hold.id], ["refuse"]],
    );
    restored.close();
    await hasEverything();
  });

  test("a deleted store is saved unasked, and refuses sends over a reload until it is put back", async () => {
    deleteFiles(file);
    await gateway.until(() => existsSync(beside(file, "rescued.sqlite")));
    await isBroken(/deleted or moved/, /rename .*rescued\.sqlite/);
    await reload();
    await isBroken(/deleted or moved/, /rename .*rescued\.sqlite/);
    renameSync(beside(file, "rescued.sqlite"), file);
    await hasEverything();
  });

  test(
    "a full disk is an error until there is room, and holds are listed, after a restart too",
    { skip: noDisk },
    async () => {
      query(file, "PRAGMA wal_checkpoint(TRUNCATE)");
      const free = fillDisk(file);
      await isBroken(/disk is full/, /^Free some space/);
      assert.deepEqual(await heldIds(), [hold.id]);
      await gateway.stop();
      fillDisk(file);
      await gateway.restart();
      await isBroken(/cannot be used/, /^Free some space/);
      assert.deepEqual(await heldIds(), [hold.id]);
      free();
      await hasEverything();
    },
  );

  test("a zeroed page of the log is an error, and the documented repair keeps the mail", async (t) => {
    const sound = beside(file, "sound.sqlite");
    query(file, `VACUUM INTO '${sound}'`);
    zeroPage(file, "audit");
    assert.equal((await status()).ok, false);
    await isBroken(/malformed/, /repaired copy/);
    assert.deepEqual(await heldIds(), [hold.id]);
    await reload();
    assert.match((await status()).text, /malformed/);

    const damaged = moveAside(file, beside(file, "zeroed"));
    await t.test("with the commands of docs/store.md", { skip: noShell }, () => {
      const [, commands] = readFileSync("docs/store.md", "utf8").match(/```sh\n(sqlite3 [^`]*)```/);
      execFileSync("sh", ["-c", commands], { cwd: path.dirname(damaged), stdio: "pipe" });
    });
    renameSync(noShell ? sound : beside(damaged, "repaired.sqlite"), file);
    await hasEverything();
  });

  test("a truncated store that is moved aside as advised starts empty, and mail flows", async () => {
    cutShort(file, 4096);
    await isBroken(/cut it short|malformed/, /move those files and delete any .*store\.marker/);
    moveAside(file);
    rmSync(beside(file, "store.marker"));
    assert.equal((await status()).level, "ok");
    assert.deepEqual(await heldIds(), []);
    await send(shy, "hello again");
    await gateway.until(() => gateway.model.turns(shy).some(({ prompt }) => prompt.includes("hello again")));
  });
});
