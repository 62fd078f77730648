/** The self-test on a gateway that is set up otherwise or has lost its guard, and `setup --deny-sessions-send`. */
import assert from "node:assert/strict";
import { copyFileSync, cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { renderReport, runSelftest } from "../../plugin/gateway/doctor/selftest/command.ts";
import { replaceFile } from "../harness/gateway-home.ts";
import { callLine, startGateway } from "../harness/gateway.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const managedDir = throwawayFolder();
const lostGuard = path.join(throwawayFolder(), "lost-guard");
const gateway = await startGateway({
  agents: {
    ops: { tools: { alsoAllow: ["pdf"] } },
    mute: { tools: { deny: ["sessions_send"] } },
    boxed: { sandbox: { mode: "all" }, tools: { sandbox: { tools: { alsoAllow: ["peers_*"] } } } },
  },
  policy: { extends: ["preset:personal"] },
  env: { OPENCLAW_PEERS_MANAGED_DIR: managedDir },
  config: { plugins: { load: { paths: [pluginThatCanLoseItsGuard()] } } },
});
after(() => gateway.stop());

/** While the file `lostGuard` exists, the gateway takes the guard's registration and never calls it. */
function pluginThatCanLoseItsGuard(): string {
  const folder = throwawayFolder();
  cpSync(packedPlugin().folder, folder, { recursive: true });
  const entry = path.join(folder, "dist/plugin/index.js");
  copyFileSync(entry, path.join(folder, "dist/plugin/whole.js"));
  writeFileSync(
    entry,
    `import { existsSync } from "node:fs";
     import plugin from "./whole.js";
     const lose = (api) => (policy) => api.registerTrustedToolPolicy({
       ...policy,
       evaluate: (...call) => (existsSync(${JSON.stringify(lostGuard)}) ? undefined : policy.evaluate(...call)),
     });
     export default { ...plugin, register: (api) => plugin.register({ ...api, registerTrustedToolPolicy: lose(api) }) };`,
  );
  return folder;
}

/** Runs it without the CLI, which is slow to start, and checks that it called no model and left nothing. */
async function selftest(beforeDenying?: () => Promise<unknown>): Promise<string> {
  const calls = gateway.model.log.length;
  const request = async (method, params) => {
    if (method === "peers.deny") await beforeDenying?.();
    return gateway.rpc(method, params);
  };
  const text = renderReport(await runSelftest(request)).join("\n");
  assert.deepEqual((await gateway.rpc("sessions.list", { search: "peers-selftest" })).sessions, [], text);
  assert.equal((await gateway.rpc("peers.held")).total, 0, text);
  assert.equal(gateway.model.log.length, calls, text);
  return text;
}

async function setManaged(policy: object | string): Promise<void> {
  const before = (await gateway.rpc("peers.status")).revision;
  replaceFile(path.join(managedDir, "managed.yaml"), policy);
  await gateway.until(async () => (await gateway.rpc("peers.status")).revision !== before);
}

async function toolsOf(agent: string): Promise<string[]> {
  const session = await gateway.session({ agent });
  await gateway.turn(session, "hello");
  return gateway.model.turns(session)[0]!.tools.toSorted();
}

test("a hold by a managed rule passes, and leaves no card", async (t) => {
  const person = await gateway.connect({ caps: ["approvals"] });
  t.after(() => person.close());
  await setManaged({ rules: [{ id: "ask", from: { agent: "*" }, inbound: "hold" }] });
  const cards = (what) => person.events.filter(({ event }) => event === `plugin.approval.${what}`).length;
  assert.match(await selftest(() => gateway.until(() => cards("requested") === 1)), /^Passed\./m);
  await gateway.until(async () => (await person.rpc("plugin.approval.list")).length === 0);
  await gateway.until(() => cards("resolved") === 1);
  await setManaged("");
});

test("a guard that the gateway never calls fails it, and no turn starts", async (t) => {
  writeFileSync(lostGuard, "");
  t.after(() => rmSync(lostGuard));
  const text = await selftest();
  assert.match(text, /^failed +sessions_send .*did not judge the call/m);
  assert.match(text, /^passed +peers_send /m);
});

test("the agent's main session hears nothing of the throwaway sessions", async () => {
  await gateway.chat("agent:main:main", "hello");
  assert.doesNotMatch(gateway.model.log.at(-1)!.context, /peers-selftest/);
});

test("setup --deny-sessions-send takes that one tool, and gives no agent another", async () => {
  const agents = ["main", "ops", "mute"];
  const before = await Promise.all(agents.map(toolsOf));
  assert.ok(before[0]!.includes("sessions_send") && before[0]!.includes("peers_send"));

  const [boxed, other] = [await gateway.session({ agent: "boxed" }), await gateway.session()];
  const fromSandbox = () => gateway.rpc("peers.explain", { from: boxed.key, to: other.key });
  const sandboxBefore = await fromSandbox();
  assert.notEqual(sandboxBefore.reason, "tool-denied");

  const setup = await gateway.cli("peers", "setup", "--deny-sessions-send", "--yes", "--skip", "cards", "page", "path");
  assert.equal(setup.code, 0, setup.stderr);
  assert.match(setup.stdout, /It costs: [^]*It leaves open: /);
  await gateway.until(() => /config hot reload applied \(.*tools\.deny/.test(gateway.log()));
  assert.deepEqual(
    await Promise.all(agents.map(toolsOf)),
    before.map((tools) => tools.filter((tool) => tool !== "sessions_send")),
  );
  assert.deepEqual(await fromSandbox(), sandboxBefore);
});

test("with the setting, peers_send gets replies, also from an agent that has no send tool", async () => {
  const from = await gateway.session({ mode: "full" });
  const ask = async (agent) => {
    const to = await gateway.session({ agent, mode: "full" });
    return gateway.call(from, "peers_send", { to: to.key, message: "SAY pong", timeoutSeconds: 60 });
  };
  assert.equal((await ask("ops")).reply, "pong");
  assert.equal((await ask("mute")).reply, "pong");
});

test("with the setting, a sub-agent still answers its parent, and has no send tool", async () => {
  const parent = await gateway.session({ mode: "full" });
  const { childSessionKey: child } = await gateway.call(parent, "sessions_spawn", { task: "SAY done" });
  await gateway.until(() => gateway.model.turns(parent).length > 1);
  const { reply } = await gateway.call(parent, "peers_send", { to: child, message: "SAY pong", timeoutSeconds: 60 });
  assert.equal(reply, "pong");
  assert.deepEqual(
    gateway.model.turns(child).flatMap(({ tools }) => tools.filter((tool) => /^(peers|sessions)_send$/.test(tool))),
    [],
  );
});

test("with the setting, the self-test proves peers_send, and says what it left out", async () => {
  const { code, stdout, stderr } = await gateway.cli("peers", "selftest");
  assert.equal(code, 0, stdout + stderr);
  assert.match(stdout, /^passed +peers_send .*\nskipped +sessions_send [^]*^Nothing failed/m);
});

test("without the plugin the self-test exits 1, and only the setting keeps a read-only session from a command", async () => {
  const withPlugin = path.join(gateway.home.stateDir, "with-plugin.json");
  copyFileSync(gateway.home.configFile, withPlugin);
  await gateway.patchConfig({ plugins: { entries: { peers: { enabled: false } } } });
  await gateway.until(() =>
    gateway.rpc("peers.status").then(
      () => false,
      ({ message }) => message.includes("unknown method"),
    ),
  );

  // The CLI reads a config that still has the plugin, as it does when only the gateway has failed to load it.
  gateway.home.env.OPENCLAW_CONFIG_PATH = withPlugin;
  const { code, stdout } = await gateway.cli("peers", "selftest");
  delete gateway.home.env.OPENCLAW_CONFIG_PATH;
  assert.equal(code, 1);
  assert.match(stdout, /the gateway has not loaded the plugin, so nothing is guarded/);

  async function askForCommand(name) {
    const file = path.join(gateway.home.dir, name);
    const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
    const message = `${callLine("exec", { command: `touch ${file}` })}\nSAY REPLY_SKIP`;
    const result = await gateway.call(from, "sessions_send", { sessionKey: to.key, message, timeoutSeconds: 60 });
    return { result: JSON.stringify(result), ran: existsSync(file), woken: gateway.model.turns(to).length > 0 };
  }
  const denied = await askForCommand("denied");
  assert.match(denied.result, /sessions_send not found/);
  assert.partialDeepStrictEqual(denied, { ran: false, woken: false });

  await gateway.patchConfig({ tools: { deny: null } }, ["tools.deny"]);
  assert.partialDeepStrictEqual(await askForCommand("allowed"), { ran: true, woken: true });
});
