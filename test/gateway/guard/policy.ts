// Policy on the real gateway.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { afterEach, describe, test } from "node:test";
import { runSelftest } from "../../../plugin/gateway/doctor/selftest/command.ts";
import { replaceFile } from "../../harness/gateway-home.ts";
import { idsGiven, reaches } from "../../harness/mailroom.ts";
import { clearPolicy, fixtures, gateway, places } from "./setup.ts";

fixtures([
  "the class table",
  "always allow is deleted when either session changes class, even if it changes back",
  "a project file tightens even managed, and never loosens",
]);

describe("layers", () => {
  afterEach(clearPolicy);

  test("a managed refuse beats the gateway's accept", async () => {
    const [from, to] = [await gateway.session(), await gateway.session()];
    gateway.setPolicy({ crossSessionInbound: "accept" });
    replaceFile(places.managedFile, "crossSessionInbound: refuse");
    const receipt = await gateway.call(from, "peers_send", { to: to.name, message: "hello" });
    assert.partialDeepStrictEqual(receipt, { status: "refused", reason: "setting", layer: "managed" });
    assert.deepEqual(gateway.model.turns(to), []);
  });

  for (const [how, write] of Object.entries({ "in place": writeFileSync, "by rename": replaceFile })) {
    test(`an edit ${how} releases a held message, with nobody asking`, async () => {
      const [from, to] = [await gateway.session(), await gateway.session()];
      gateway.setPolicy("crossSessionInbound: hold  ");
      const receipt = await gateway.call(from, "peers_send", { to: to.name, message: "hello" });
      assert.equal(receipt.status, "held");
      write(gateway.home.policyFile, "crossSessionInbound: accept");
      await gateway.until(() => gateway.model.turns(to).length > 0);
      assert.deepEqual(await idsGiven(gateway, to), [receipt.id]);
    });
  }

  test("/peers inbound sets the layer of the session that it is typed in", async () => {
    const [from, to] = [await gateway.session({ mode: "guarded" }), await gateway.session({ mode: "full" })];
    const send = (message) => gateway.call(from, "peers_send", { to: to.name, message });
    const held = await send("first");
    assert.equal(held.status, "held");
    await gateway.chat(to, "/peers inbound accept");
    assert.equal((await reaches(gateway, held, "delivered")).layer, "session");
    await gateway.chat(to, "/peers inbound refuse");
    assert.partialDeepStrictEqual(await send("second"), { status: "refused", layer: "session" });
  });
});

describe("profiles", () => {
  afterEach(clearPolicy);
  const everyPluginTool = ["peers_history", "peers_list", "peers_send", "peers_status"];
  const nativeTools = ["session_status", "sessions_list", "subagents"];
  for (const [profile, offered, blocked] of [
    ["full", everyPluginTool, []],
    ["coding", everyPluginTool, []],
    ["messaging", everyPluginTool, ["subagents"]],
    ["minimal", ["peers_status"], ["sessions_list", "subagents"]],
  ]) {
    test(`${profile}: a denied plugin tool is not offered, and a denied native one is blocked`, async () => {
      gateway.setPolicy({ tools: { profile } });
      const session = await gateway.session();
      const callEach = ({ results }) => nativeTools[results.length] && { tool: nativeTools[results.length], args: {} };
      await gateway.turn(session, gateway.model.task(callEach));

      const { tools, results } = gateway.model.requests(session).at(-1);
      assert.deepEqual(tools.filter((tool) => tool.startsWith("peers_")).sort(), offered);
      assert.equal(results.length, nativeTools.length);
      const denied = nativeTools.filter((_, index) => results[index].includes("tool-denied"));
      assert.deepEqual(denied, blocked);
      for (const tool of blocked)
        assert.match(results[nativeTools.indexOf(tool)], new RegExp(`gateway policy.*${profile}`));
    });
  }
});

describe("advice", () => {
  afterEach(clearPolicy);

  test("the change that explain ends with gets a message through", async () => {
    const from = await gateway.session({ agent: "support", mode: "read-only" });
    const to = await gateway.session({ agent: "infra", mode: "full" });
    const { outcome, changes, remedy } = await gateway.rpc("peers.explain", { from: from.key, to: to.key });
    assert.equal(outcome, "unreachable");
    assert.ok(changes.at(-1).includes(`in ${gateway.home.policyFile}, set agents.support.reach: all`), changes.at(-1));
    gateway.setPolicy({ agents: { support: { reach: "all" } }, rules: [remedy.edits[1].value] });
    await reaches(gateway, await gateway.call(from, "peers_send", { to: to.key, message: "hello" }), "delivered");
  });

  test("status warns of what strangers can reach, but not under the recommended preset, where selftest passes", async () => {
    await gateway.session({ mode: "guarded" });
    const warning = async () => (await gateway.rpc("peers.status")).findings.find(({ part }) => part === "exposure");
    const only = (inbound) => ({ id: inbound, from: { kind: "script" }, inbound });
    gateway.setPolicy({ rules: [only("accept"), { id: "rest", from: { agent: "*" }, inbound: "refuse" }] });
    assert.match((await warning()).text, /from a script without a token to /);
    gateway.setPolicy({ extends: "preset:recommended" });
    assert.equal(await warning(), undefined);
    const { ok, checks } = await runSelftest((method, params) => gateway.rpc(method, params));
    assert.ok(ok, JSON.stringify(checks));
    assert.match(
      checks.find(({ name }) => name === "classes").text,
      /is confined \(confined by rule [\w-]+ in gateway\)/,
    );
  });

  test("hideRefusing leaves a session that would refuse out of peers_list", async () => {
    const [from, to] = [await gateway.session(), await gateway.session()];
    const listed = async (hideRefusing) => {
      gateway.setPolicy({ hideRefusing, rules: [{ id: "apart", to: { key: to.key }, inbound: "refuse" }] });
      const { sessions } = await gateway.call(from, "peers_list", { search: to.name });
      return sessions.some(({ key }) => key === to.key);
    };
    assert.deepEqual([await listed(false), await listed(true)], [true, false]);
  });
});
