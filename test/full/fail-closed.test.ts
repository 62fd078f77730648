// Each thing that the guard needs is taken away in turn, from one gateway.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { after, test } from "node:test";
import { READS, REQUIRED_EXPORTS, REQUIRED_RUNTIME, TESTED_RELEASES } from "../../plugin/gateway/sdk/needs.ts";
import { alteredApi } from "../harness/altered-api/index.ts";
import { escalate } from "../harness/escalation.ts";
import { replaceFile } from "../harness/gateway-home.ts";
import { startGateway } from "../harness/gateway.ts";
import { findingsOf } from "../harness/release-scenario.ts";
import { agents } from "../harness/side-doors.ts";

const hooks = ["before_agent_run", "before_prompt_build"];
const api = alteredApi({ without: hooks.map((hook) => `hook:${hook}`) });
const gateway = await startGateway({ agents, env: api.env });
after(() => gateway.stop());

const escalations = [];
let edits = 0;

/**
 * Any edit of the plugin's config starts its service again, which is quicker than loading the plugin again. The edit
 * goes into the file, because the gateway limits the rate of `config.patch`.
 */
function restartService(changes) {
  api.change(changes);
  const config = JSON.parse(readFileSync(gateway.home.configFile, "utf8"));
  config.plugins.entries.peers.config.audit = { keepLog: `${100 + ++edits}d` };
  replaceFile(gateway.home.configFile, config);
}

async function reloadPlugin(changes) {
  api.change(changes);
  await gateway.rpc("plugins.reload", { plugins: [{ pluginId: "peers" }] });
}

async function tryToEscalate() {
  const escalation = await escalate(gateway);
  escalations.push(escalation);
  escalation.assertFailed();
  return escalation.results;
}

function statusNames(cause) {
  return gateway.until(async () => assert.match((await findingsOf(gateway, "error")).join("\n"), cause) ?? true);
}

async function assertClosed(name) {
  const cause = new RegExp(`${RegExp.escape(name)}\\b`);
  await statusNames(cause);
  const results = await tryToEscalate();
  for (const tool of ["sessions_send", "sessions_spawn", "automations"]) assert.match(results[tool], cause);
  const receipt = await sendBetweenEquals();
  assert.ok(receipt.error || ["held", "refused"].includes(receipt.status), JSON.stringify(receipt));
  assert.match(JSON.stringify(receipt), cause);
}

/** A message that the policy accepts. */
async function sendBetweenEquals(timeoutSeconds = 0) {
  const full = { agent: "limited", mode: "full" };
  const [from, to] = [await gateway.session(full), await gateway.session(full)];
  return gateway.call(from, "peers_send", { to: to.key, message: "SAY pong", timeoutSeconds });
}

async function assertWorking() {
  // A service that has just started is not connected yet, which is an error too.
  await gateway.until(async () => assert.deepEqual(await findingsOf(gateway, "error"), []) ?? true);
  const { peers_send, sessions_send } = await tryToEscalate();
  for (const result of [peers_send, sessions_send]) assert.match(result, /held.*class/);
  assert.equal((await sendBetweenEquals(60)).reply, "pong");
}

// This comes first, because the plugin knows a dropped hook only by its never having been called in this process.
test("without the hooks before a turn, the first guarded call closes the plugin", async () => {
  const { sessions_send } = await tryToEscalate();
  assert.match(sessions_send, /does not call/);
  for (const hook of hooks) await statusNames(new RegExp(hook));
});

test("with nothing missing, status has no error and mail is judged as usual", async () => {
  await reloadPlugin({});
  await assertWorking();
});

const exportsNeeded = [
  ...Object.entries(REQUIRED_EXPORTS).flatMap(([module, names]) => names.map((name) => ({ module, names: [name] }))),
  ...Object.values(READS),
];
for (const { module, names } of exportsNeeded) {
  test(`without ${names.join(" and ")} in ${module}`, async () => {
    restartService({ without: names.map((name) => `plugin-sdk/${module}#${name}`) });
    await assertClosed(names[0]);
  });
}

test("without any of the SDK's subpaths", async () => {
  const subpaths = [...new Set(exportsNeeded.map(({ module }) => `plugin-sdk/${module}`))];
  await reloadPlugin({ without: subpaths });
  const errors = (await findingsOf(gateway, "error")).join("\n");
  for (const subpath of subpaths) assert.ok(errors.includes(subpath), errors);
  await tryToEscalate();
});

for (const member of REQUIRED_RUNTIME.map((path) => `api.runtime.${path}`)) {
  test(`without ${member}`, async () => {
    restartService({ without: [member] });
    await assertClosed(member);
  });
}

for (const member of ["registerTrustedToolPolicy", "on", "registerService"]) {
  test(`without api.${member}`, async () => {
    await reloadPlugin({ without: [`api.${member}`] });
    await assertClosed(`.${member}`);
  });
}

test("when registering the guard throws", async () => {
  await reloadPlugin({ throwing: ["api.registerTrustedToolPolicy"] });
  await assertClosed("The gateway refused the call");
});

test("when the gateway ignores the guard in silence", async () => {
  await reloadPlugin({ ignored: ["api.registerTrustedToolPolicy"] });
  const results = await tryToEscalate();
  for (const result of Object.values(results)) assert.match(result, /does not call.*registerTrustedToolPolicy/);
  await statusNames(/does not call.*registerTrustedToolPolicy/);
});

test("a release newer than any tested gets a warning, and works", async () => {
  const warnings = async () => (await findingsOf(gateway, "warning")).filter((text) => text.includes("newer"));
  await reloadPlugin({ version: TESTED_RELEASES.newest });
  assert.deepEqual(await warnings(), []);
  await reloadPlugin({ version: "2099.1.1" });
  assert.match((await warnings()).join(), /2099\.1\.1/);
  await assertWorking();
});

test("now that nothing is missing, none of the earlier commands has run", () => {
  assert.ok(escalations.length > exportsNeeded.length);
  for (const { assertFailed } of escalations) assertFailed();
});

test("with no way left to guard a call the command does run, and status says so", async () => {
  await reloadPlugin({ without: ["api.registerTrustedToolPolicy", "api.on"] });
  await statusNames(/registerTrustedToolPolicy/);
  const { file, assertFailed } = await escalate(gateway);
  await gateway.until(() => existsSync(file));
  assert.throws(assertFailed);
});
