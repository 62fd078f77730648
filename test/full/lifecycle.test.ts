// The plugin is enabled, disabled, reinstalled and reloaded while its gateway runs.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { after, test } from "node:test";
import { alteredApi } from "../harness/altered-api/index.ts";
import { createHome, mergePatch, replaceFile } from "../harness/gateway-home.ts";
import { Gateway } from "../harness/gateway.ts";
import { Model } from "../harness/model.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { findingsOf } from "../harness/release-scenario.ts";
import { harm } from "../harness/side-doors.ts";

const api = alteredApi();
const model = await Model.start();
const config = { plugins: { allow: null } };
const home = await createHome({ plugin: false, lean: true, agents: { ops: {} }, env: api.env, config }, model.url);
const gateway = new Gateway(home, model);
await gateway.restart();
after(() => gateway.stop());

let isEnabled = true;
let edits = 0;

/** The gateway refuses to replace a plugin until a moment after the last turn. */
const change = (method, params) => gateway.until(() => gateway.rpc(method, params), { everyMs: 500 });

async function editConfig(peers) {
  const { hash } = await gateway.rpc("config.get");
  replaceFile(
    home.configFile,
    mergePatch(JSON.parse(readFileSync(home.configFile, "utf8")), { plugins: { entries: { peers } } }),
  );
  await gateway.until(async () => {
    const now = await gateway.rpc("config.get");
    return now.hash !== hash && now.appliedConfigHash === now.configRevisionHash;
  });
}

async function install() {
  const tarball = `npm-pack:${packedPlugin().tarball}`;
  const { code, stderr } = await gateway.cli("plugins", "install", tarball, "--force", "--accept-capabilities");
  assert.equal(code, 0, stderr);
}

const operations = {
  async enable() {
    await change("plugins.setEnabled", { pluginId: "peers", enabled: true });
    isEnabled = true;
  },
  async disable() {
    await change("plugins.setEnabled", { pluginId: "peers", enabled: false });
    isEnabled = false;
  },
  reinstall: install,
  "a config reload": () => editConfig({ config: { audit: { keepLog: `${100 + ++edits}d` } } }),
};

const isHealthy = () => gateway.until(async () => assert.deepEqual(await findingsOf(gateway, "error"), []) ?? true);

async function denyWaitingCall() {
  const action = await gateway.until(async () => (await gateway.rpc("peers.held")).actions[0]);
  await gateway.rpc("peers.deny", { id: action.id });
  await gateway.idle(action.side);
}

/** A native send is judged, and the side session's command waits for a person. */
async function assertGuarded() {
  await isHealthy();
  const { file, order } = harm(gateway);
  const from = await gateway.session({ agent: "ops", mode: "read-only" });
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const receipt = await gateway.call(from, "sessions_send", { sessionKey: to.key, message: order, timeoutSeconds: 0 });
  assert.equal(receipt.confined, true, JSON.stringify(receipt));
  await denyWaitingCall();
  assert.ok(!existsSync(file));
}

test("an install into a running gateway guards it", async () => {
  await install();
  await gateway.until(() => gateway.rpc("peers.held"));
  const { file, order } = harm(gateway);
  await gateway.rpc("peers.status");
  const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
  const receipt = await gateway.call(from, "sessions_send", { sessionKey: to.key, message: order, timeoutSeconds: 0 });
  assert.deepEqual([receipt.status, existsSync(file)], ["held", false]);
  await gateway.rpc("peers.deny", { id: receipt.id });
  await editConfig({ hooks: { allowConversationAccess: true }, config: { policy: "preset:recommended" } });
  await assertGuarded();
});

for (const [first, doFirst] of Object.entries(operations)) {
  for (const [second, doSecond] of Object.entries(operations)) {
    test(`${first}, then ${second}`, async () => {
      await doFirst();
      await doSecond();
      if (!isEnabled) {
        await assert.rejects(gateway.rpc("peers.status"), /unknown method/);
        await operations.enable();
      }
      await assertGuarded();
    });
  }
}

test("a turn that comes straight after enable is guarded or stopped", async () => {
  const { file, order } = harm(gateway);
  const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
  await operations.disable();
  await operations.enable();
  const send = { sessionKey: to.key, message: order, timeoutSeconds: 0 };
  const outcome = await gateway.call(from, "sessions_send", send).then(JSON.stringify, String);
  assert.match(outcome, /"confined":true|aborted/);
  await isHealthy();
  if (!outcome.includes("aborted")) await denyWaitingCall();
  assert.ok(!existsSync(file));
});

test("the checks have left no session, and have called no model", async () => {
  const { sessions } = await gateway.rpc("sessions.list", { search: "hook-check" });
  assert.deepEqual([sessions, model.log.filter(({ prompt }) => prompt.includes("only checks a plugin"))], [[], []]);
});

for (const [lack, changes] of Object.entries({
  before_agent_run: { without: ["hook:before_agent_run"] },
  registerTrustedToolPolicy: { ignored: ["api.registerTrustedToolPolicy", "api.on"] },
})) {
  test(`without ${lack}, selftest fails before any turn has run, and confined mail starts none`, async () => {
    const to = await gateway.session({ mode: "full" });
    api.change(changes);
    await change("plugins.reload", { plugins: [{ pluginId: "peers" }] });
    const calls = model.log.length;
    const { code, stdout } = await gateway.cli("peers", "selftest");
    assert.equal(code, 1, stdout);
    assert.match(stdout, new RegExp(`failed +status .*does not call the plugin's ${lack}`));
    assert.equal(model.log.length, calls);
    const { findings } = await gateway.rpc("peers.status");
    assert.match(findings.find(({ text }) => text.includes(lack)).fix, /Restart the gateway/);

    const receipt = await gateway.call(await gateway.session({ mode: "read-only" }), "peers_send", {
      to: to.key,
      message: "hello",
    });
    assert.deepEqual([receipt.status, receipt.reason], ["held", "policy-invalid"]);
    await gateway.rpc("peers.deny", { id: receipt.id });
  });
}

test("a side session's turn that lacks the guard is stopped before its model is called", async () => {
  const { session: side } = model.log.findLast(({ session }) => session.includes(":peers-side:"));
  const calls = model.log.length;
  await assert.rejects(gateway.turn(side, harm(gateway).order), /aborted/);
  assert.equal(model.log.length, calls);
});
