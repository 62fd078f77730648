// What happens while the plugin is absent or the gateway is slow: side sessions, and turns that are accepted late.
import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { mergePatch, replaceFile } from "../harness/gateway-home.ts";
import { startGateway } from "../harness/gateway.ts";
import { idsGiven, reaches } from "../harness/mailroom.ts";
import { packedPlugin } from "../harness/packed-plugin.ts";
import { buildProbe } from "../harness/probe.ts";
import { harm } from "../harness/side-doors.ts";

const probe = buildProbe(path.join(import.meta.dirname, "lifecycle-probe.ts"));
const gateway = await startGateway({
  lean: true,
  agents: { ops: {} },
  policy: { extends: "preset:recommended" },
  config: {
    plugins: {
      allow: ["probe", "peers"],
      load: { paths: [probe, packedPlugin().folder] },
      entries: { probe: { enabled: true } },
    },
  },
});
after(() => gateway.stop());
const { model, home } = gateway;

function editConfig(peers) {
  const config = JSON.parse(readFileSync(home.configFile, "utf8"));
  replaceFile(home.configFile, mergePatch(config, { plugins: { entries: { peers } } }));
}

/** Has the probe hold something up, until the returned function is called. */
function hold(what) {
  const file = path.join(home.dir, `hold-${what}`);
  writeFileSync(file, "");
  return () => rmSync(file, { force: true });
}

describe("a turn that the gateway accepts late is given once", () => {
  const logs = (line) => gateway.log().split(line).length;
  let edits = 0;
  const delays = {
    "after the plugin's time-out": async () => {
      const before = logs("request timeout for agent");
      await gateway.until(() => logs("request timeout for agent") > before);
    },
    "after a config edit has closed the plugin's connection": async () => {
      const keepLog = `${100 + ++edits}d`;
      await sleep(2000);
      editConfig({ config: { audit: { keepLog } } });
      await gateway.until(async () => JSON.stringify(await gateway.rpc("peers.status")).includes(keepLog));
    },
  };
  for (const [when, delay] of Object.entries(delays)) {
    test(when, async (t) => {
      const from = await gateway.session({ mode: "full" });
      const to = await gateway.session({ agent: "ops", mode: "full" });
      await gateway.turn(to, "Hello");
      const release = hold("writes");
      t.after(release);
      await gateway.rpc("probe.holdWrites", to);
      const receipt = await gateway.call(from, "peers_send", { to: to.key, message: "SAY pong", timeoutSeconds: 1 });
      await delay();
      // Long enough for the courier to look for the message, and to try again.
      await sleep(8000);
      assert.equal(model.turns(to).length, 1);
      release();

      await reaches(gateway, receipt, "delivered");
      await gateway.until(() =>
        model.turns(from).some(({ prompt }) => prompt.includes("pong") && prompt.includes("peer-message")),
      );
      await gateway.turn(to, "Anything else?");
      assert.deepEqual([await idsGiven(gateway, to), model.turns(to).length], [[receipt.id], 3]);
    });
  }
});

describe("side sessions", () => {
  async function waitingCall() {
    const { file, order } = harm(gateway);
    const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
    await gateway.call(from, "peers_send", { to: to.key, message: `${order}SAY made it`, timeoutSeconds: 1 });
    const action = await gateway.until(async () => (await gateway.rpc("peers.held")).actions[0]);
    // Like a real model, it makes the call again whenever a turn begins.
    const call = { tool: "exec", args: action.args };
    model.script(action.side, ({ results }) => (results.length === 0 ? call : { say: "made it" }));
    return { file, from, action };
  }

  async function approve({ file, from, action }) {
    assert.ok(!existsSync(file));
    await gateway.until(() => gateway.rpc("peers.approve", { id: action.id }));
    await gateway.until(() => existsSync(file));
    await gateway.until(() =>
      model.turns(from).some(({ prompt }) => prompt.includes("made it") && prompt.includes("peer-message")),
    );
    await gateway.idle(action.side);
  }

  async function restart(enabled) {
    editConfig({ enabled });
    await gateway.restart();
  }

  test("after a crash, a gateway without the plugin resumes no side session, and a later approval still works", async () => {
    const waiting = await waitingCall();
    // The gateway resumes sessions in the order of their keys, and this one comes last.
    const control = await gateway.session({ agent: "ops", mode: "full" });
    await gateway.busy(control);
    await gateway.kill();
    await restart(false);
    await gateway.until(() => model.turns(control).length > 1);
    await gateway.idle(control);
    assert.equal(model.requests(waiting.action.side).length, 1);

    await gateway.stop();
    await restart(true);
    await approve(waiting);
  });

  test("after a stop, a gateway without the plugin runs no turn in one, and a later approval still works", async () => {
    const waiting = await waitingCall();
    await gateway.rpc("sessions.abort", { key: waiting.action.side });
    await gateway.idle(waiting.action.side);
    await gateway.stop();
    await restart(false);
    await assert.rejects(gateway.turn(waiting.action.side, "Go on"), /archived/);

    await gateway.stop();
    await restart(true);
    await approve(waiting);
  });

  test("disabling archives them, and enabling restores them, unless a person archived them", async () => {
    const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
    await gateway.call(from, "peers_send", { to: to.key, message: "SAY hello", timeoutSeconds: 60 });
    const old = await gateway.session({ key: "agent:main:peers-side:old", mode: "full" });
    const shelved = await gateway.session({ key: "agent:main:peers-side:shelved", mode: "full" });
    await gateway.rpc("sessions.patch", { key: shelved.key, archived: true, expectedSessionId: shelved.sessionId });
    const open = async () =>
      (await gateway.rpc("sessions.list")).sessions.filter(({ key }) => key.includes(":peers-side:"));
    const before = (await open()).map(({ key }) => key).toSorted();
    assert.ok(before.length > 1 && before.includes(old.key) && !before.includes(shelved.key), before.join());

    await gateway.until(() => gateway.rpc("plugins.setEnabled", { pluginId: "peers", enabled: false }));
    assert.deepEqual(await open(), []);
    for (const key of before) await assert.rejects(gateway.turn(key, "Go on"), /archived/);
    // The gateway refuses a change while it is still applying the last.
    await gateway.until(() => gateway.rpc("plugins.setEnabled", { pluginId: "peers", enabled: true }));
    // The one that stands for an older release's has got the depth that keeps it from being resumed.
    const depths = (await open()).map(({ key, spawnDepth }) => [key, spawnDepth]).toSorted();
    assert.deepEqual(
      depths,
      before.map((key) => [key, 1]),
    );
  });
});
