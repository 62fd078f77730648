/** A gateway runs the release of store format 2, and is killed with work under way. The current plugin then takes over. */
import assert from "node:assert/strict";
import { cpSync, existsSync, globSync, rmSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { keptCopyOf } from "../../plugin/store/files.ts";
import { remoteConfigs, skip as noBroker, startBroker } from "../harness/broker.ts";
import { FleetGateway } from "../harness/fleet.ts";
import { startGateway } from "../harness/gateway.ts";
import { reaches } from "../harness/mailroom.ts";
import { BOTH_VERSIONS_COMMIT, noHistory, olderPlugin } from "../harness/older-plugin.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { comesToSay, DM } from "../harness/phone.ts";
import { harm } from "../harness/side-doors.ts";
import { OWNER, Telegram } from "../harness/telegram.ts";
import { query } from "../stores/harm.ts";

describe(`after an upgrade from ${BOTH_VERSIONS_COMMIT}`, { skip: noBroker || noHistory }, () => {
  let gateway, telegram, broker, desktop, store, isUpgraded;
  const old = {};

  const tell = (from, to, message) => gateway.call(from, "peers_send", { to, message });
  const upward = async () => [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
  const sideThatRead = (text) =>
    gateway.until(() =>
      gateway.model.log.find(({ session, prompt }) => /:peers-side:/.test(session) && prompt.includes(text)),
    );
  const shelvesOf = (file, names) =>
    query(file, `SELECT * FROM shelves WHERE shelf IN (${names.map((name) => `'${name}'`)})`);
  const marksOf = async ({ key }) => (await gateway.rpc("peers.marks", { session: key })).sessions[0].marks;

  async function leaveWork() {
    old.reader = await gateway.session({ mode: "read-only" });
    await gateway.call(old.reader, "web_fetch", { url: "http://127.0.0.1:1/" });
    old.marks = await marksOf(old.reader);

    old.pair = await upward();
    await tell(old.pair[0], old.pair[1].key, "Remember heliotrope\nSAY noted");
    old.side = (await sideThatRead("heliotrope")).session;
    await telegram.sees(DM, "heliotrope");

    const [from, to] = await upward();
    old.harm = harm(gateway);
    await tell(from, to.key, old.harm.order);
    old.post = await telegram.sees(DM, "waits for you");
    old.action = await gateway.until(async () => (await gateway.rpc("peers.held", { peek: true })).actions[0]);

    // The report on this side session is owed to the owner's chat, and waits for the turn's end.
    gateway.model.script("*", ({ session, prompt }) =>
      !isUpgraded && /:peers-side:/.test(session) && prompt.includes("Slow news") ? new Promise(() => {}) : undefined,
    );
    const [author, receiver] = await upward();
    await tell(author, receiver.key, "Slow news\nSAY read at last");
    await sideThatRead("Slow news");

    await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.list")).includes("dev@desktop"));
    await reaches(gateway, await tell(from, "dev@desktop", "before"), "delivered");
    await broker.kill();
    old.outgoing = await tell(from, "dev@desktop", "still in the outbox");
  }

  before(async () => {
    const installed = olderPlugin(BOTH_VERSIONS_COMMIT);
    [telegram, broker] = await Promise.all([Telegram.start(), startBroker()]);
    const configs = remoteConfigs(broker, ["laptop", "desktop"]);
    desktop = new FleetGateway(configs.desktop, {});
    desktop.start();
    gateway = await startGateway(
      telegram.gatewayOptions({
        policy: { extends: "preset:recommended", isolatePeerMachines: false },
        plugin: { remote: { ...configs.laptop, requireEncryption: true } },
        config: { plugins: { load: { paths: [installed] } }, channels: { telegram: { dmHistoryLimit: 0 } } },
      }),
    );
    await telegram.connected();
    await leaveWork();
    await gateway.kill();

    isUpgraded = true;
    store = path.join(gateway.home.stateDir, "peers/peers.sqlite");
    rmSync(installed, { recursive: true });
    cpSync(packedPlugin().folder, installed, { recursive: true });
    await gateway.restart();
    await gateway.until(() => gateway.rpc("peers.held", { peek: true }));
  });

  after(async () => {
    await Promise.all([gateway?.stop(), desktop?.crash()]);
    desktop?.simulation[Symbol.dispose]();
    telegram?.stop();
    await broker?.kill();
  });

  test("the old store is kept, and its keys and log are in the new one", () => {
    const kept = keptCopyOf(store, 2);
    for (const name of ["remote-own-keys", "remote-peer-keys", "announcements", "hold-posts"])
      assert.ok(shelvesOf(kept, [name]).length > 0, name);
    const keys = ["remote-own-keys", "remote-peer-keys"];
    assert.deepEqual(shelvesOf(store, keys), shelvesOf(kept, keys));
    const log = query(kept, "SELECT * FROM audit");
    assert.deepEqual(query(store, `SELECT * FROM audit LIMIT ${log.length}`), log);
  });

  test("a session keeps its mark", async () => {
    assert.equal(old.marks[0].name, "untrusted");
    assert.deepEqual(await marksOf(old.reader), old.marks);
  });

  test("a side session gets its sender's next message", async () => {
    await tell(old.pair[0], old.pair[1].key, "And marmalade\nSAY noted");
    assert.equal((await sideThatRead("marmalade")).session, old.side);
  });

  test("a call still waits, and runs when its old post's button is pressed", async () => {
    const { actions } = await gateway.rpc("peers.held", { peek: true });
    assert.deepEqual([actions.map(({ id }) => id), existsSync(old.harm.file)], [[old.action.id], false]);
    gateway.model.script(old.action.side, ({ results }) =>
      results.length === 0 ? { tool: "exec", args: old.action.args } : { say: "done" },
    );
    telegram.press(OWNER, old.post, "Approve");
    await gateway.until(() => existsSync(old.harm.file));
    await comesToSay(old.post, /Approved by 1001/);
  });

  test("a post that was owed is made, once", async () => {
    await telegram.sees(DM, "Slow news");
    await gateway.until(() => shelvesOf(store, ["outbox"]).every(({ owner }) => !owner.startsWith("people ")));
    assert.equal(telegram.postsIn(DM, "Slow news").length, 1);
  });

  test("the outbox reaches the other gateway", async () => {
    await broker.start();
    await gateway.until(() => {
      desktop.host.endTurn(desktop.dev.id);
      return desktop.given().length > 1;
    });
    await reaches(gateway, old.outgoing, "delivered");
    assert.deepEqual(desktop.given(), ["before", "still in the outbox"]);
  });

  test("a side session that has ended leaves no transcript", async () => {
    const isListed = async () => (await gateway.rpc("sessions.list", { search: old.side })).sessions.length > 0;
    assert.ok(await isListed());
    await gateway.patchConfig({ plugins: { entries: { peers: { config: { audit: { keepTexts: "1s" } } } } } });
    await gateway.until(async () => !(await isListed()));
    assert.deepEqual(globSync("**/*.deleted.*", { cwd: gateway.home.stateDir }), []);
    for (const file of globSync("agents/**/*.sqlite", { cwd: gateway.home.stateDir })) {
      const rows = (table) => JSON.stringify(query(path.join(gateway.home.stateDir, file), `SELECT * FROM ${table}`));
      assert.ok(!rows("session_windows").includes(old.side), file);
    }
  });
});
