/** The store, the offline command and the gateway under Bun, which OpenClaw supports as a runtime beside Node. */
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, globSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { bun, BUN_VERSION } from "../harness/bun.ts";
import { folderWith } from "../harness/command.ts";
import { createHome } from "../harness/gateway-home.ts";
import { Gateway } from "../harness/gateway.ts";
import { Model } from "../harness/model.ts";
import { checkout } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";
import { beside, deleteFiles } from "../stores/harm.ts";

const { path: program, skip } = bun();

function run(runtime, args, cwd) {
  const home = throwawayFolder();
  const env = { HOME: home, TMPDIR: home, PATH: "/usr/bin:/bin", DO_NOT_TRACK: "1" };
  const { status, stdout, stderr } = spawnSync(runtime, args, { cwd, env, encoding: "utf8" });
  return { status, stdout, stderr };
}

test("the store's unit tests pass", { skip }, () => {
  const files = globSync(path.join(checkout, "test/unit/store/*.test.ts"));
  assert.ok(files.length > 0, "without files, Bun would run every test");
  const { status, stderr } = run(program, ["test", "--timeout=60000", ...files], checkout);
  assert.equal(status, 0, stderr);
  assert.match(stderr, new RegExp(`^ \\d\\d+ pass\\n 0 fail\\nRan \\d+ tests across ${files.length} files`, "m"));
});

describe("the offline command", { skip }, () => {
  const cli = path.join(checkout, "dist/cli/openclaw-peers.js");
  const agents = { entries: { web: { tools: { exec: { mode: "deny" } } }, ops: {} } };
  const cwd = folderWith({
    "open.yaml": "reach: all\ncrossSessionInbound: accept\n",
    "typo.json5": "{ raech: 'all' }",
    "config.json": { agents },
  });

  for (const [args, status, output] of [
    [["check", "open.yaml"], 0, /a valid gateway layer/],
    [["check", "typo.json5"], 1, /typo.json5:1:3: .*reach/],
    [["explain", "web,exec=false", "ops,mode=full", "--policy", "preset:team"], 0, /^Result: hold/m],
    [["paths", "config.json", "--policy", "open.yaml"], 1, /web.*ops/],
  ]) {
    test(`${args.join(" ")} answers as under Node`, () => {
      const result = run(program, [cli, ...args], cwd);
      assert.deepEqual(result, run(process.execPath, [cli, ...args], cwd));
      assert.equal(result.status, status);
      assert.match(result.stdout, output);
    });
  }

  test("test passes every fixture", () => {
    const { status, stdout, stderr } = run(program, [cli, "test", ...globSync(`${checkout}/fixtures/*.yaml`)], cwd);
    assert.equal(status, 0, stdout + stderr);
    assert.match(stdout, /\d{3} passed/);
  });

  test("keygen writes a private key that Node reads as the same", () => {
    const args = [cli, "keygen", "--name", "home", "--out", "key.pem"];
    const [made, kept] = [run(program, args, cwd), run(process.execPath, args, cwd)];
    assert.deepEqual([made.status, kept.status], [0, 0], made.stderr + kept.stderr);
    assert.equal(statSync(path.join(cwd, "key.pem")).mode & 0o777, 0o600);
    assert.ok(kept.stdout.includes(made.stdout.match(/[\w+/-]{43}/)[0]));
  });
});

describe("the gateway", { skip }, () => {
  let gateway, web, dev, ops, shy;
  const hasRead = (session, text) => gateway.model.requests(session).some(({ context }) => context.includes(text));
  const errors = async () => (await gateway.rpc("peers.status")).findings.filter(({ level }) => level === "error");

  before(async () => {
    const model = await Model.start();
    const home = await createHome({}, model.url);
    // The harness starts Node, which hands its process over to Bun.
    const launcher = path.join(home.dir, "under-bun.mjs");
    const start = JSON.stringify([program, "--no-install", home.program]);
    writeFileSync(launcher, `const start = ${start}; process.execve(start[0], [...start, ...process.argv.slice(2)]);`);
    gateway = new Gateway({ ...home, program: launcher }, model);
    await gateway.restart();
    web = await gateway.session({ mode: "guarded" });
    dev = await gateway.session({ mode: "guarded" });
    ops = await gateway.session({ mode: "full" });
    shy = await gateway.session({ mode: "guarded" });
    await gateway.rpc("peers.inbound", { session: shy.key, value: "refuse" });
  });
  after(() => gateway?.stop());

  test("runs the plugin under Bun, with no error in status", async () => {
    assert.match(
      readFileSync(path.join(gateway.home.stateDir, "peers/bin/openclaw-peers"), "utf8"),
      RegExp(`bun-${BUN_VERSION}/bin/bun`),
    );
    assert.deepEqual(await errors(), []);
    const { code, stdout, stderr } = await gateway.cli("peers", "status");
    assert.equal(code, 0, stdout + stderr);
    assert.match(stdout, /^ok +store /m);
    assert.doesNotMatch(stdout, /search for damage/);
  });

  for (const [tool, target] of [
    ["peers_send", "to"],
    ["sessions_send", "sessionKey"],
  ]) {
    const send = async (to, message) =>
      JSON.stringify(await gateway.call(web, tool, { [target]: to.key, message, timeoutSeconds: 0 }));

    test(`${tool} delivers`, async () => {
      await send(dev, `hello by ${tool}`);
      await gateway.until(() => hasRead(dev, `hello by ${tool}`));
    });

    test(`${tool} is held until a person approves`, async () => {
      assert.match(await send(ops, `deploy by ${tool}`), /held/);
      const { messages } = await gateway.rpc("peers.held");
      assert.deepEqual([messages.length, hasRead(ops, `deploy by ${tool}`)], [1, false]);
      await gateway.rpc("peers.approve", { id: messages[0].id });
      await gateway.until(() => hasRead(ops, `deploy by ${tool}`));
    });

    test(`${tool} is refused`, async () => {
      assert.match(await send(shy, `psst by ${tool}`), /refused/);
      assert.deepEqual(gateway.model.requests(shy), []);
    });
  }

  test("a script posts through the socket", async () => {
    await gateway.idle(ops);
    await gateway.call(ops, "exec", { command: 'echo "$((6 * 7)) tests passed" | "$OPENCLAW_PEERS_BIN" post' });
    await gateway.until(() => hasRead(ops, "42 tests passed"));
  });

  test("a deleted store is saved, and goes on once it is put back", async () => {
    const file = path.join(gateway.home.stateDir, "peers/peers.sqlite");
    deleteFiles(file);
    await gateway.until(() => existsSync(beside(file, "rescued.sqlite")));
    assert.match(JSON.stringify(await errors()), /deleted or moved/);
    renameSync(beside(file, "rescued.sqlite"), file);
    assert.deepEqual(await errors(), []);
    assert.equal((await gateway.call(web, "peers_send", { to: shy.key, message: "again" })).layer, "session");
  });
});
