// Policy on the real gateway.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { afterEach, describe, test } from "node:test";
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
