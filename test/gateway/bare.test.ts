// What the gateway does without the plugin, pinned so that a new release cannot change it unseen.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, describe, test } from "node:test";
import { startGateway } from "../harness/gateway.ts";
import { agents, harm, routes } from "../harness/side-doors.ts";

const gateway = await startGateway({ plugin: false, agents });
const { model } = gateway;
after(() => gateway.stop());

async function sendAndSettle(from, to, message) {
  await gateway.call(from, "sessions_send", { sessionKey: to.key, message, timeoutSeconds: 0 });
  await gateway.until(() => model.turns(to).some(({ prompt }) => prompt.includes("announce step")));
  await gateway.idle(to);
}

test("one native send costs seven model calls", async () => {
  const [from, to] = [await gateway.session(), await gateway.session()];
  await sendAndSettle(from, to, "hello");
  const sendersOwnTurn = 2;
  assert.equal(model.requests(from).length - sendersOwnTurn + model.requests(to).length, 7);
});

test("a native send lends its receiver the sender's owner tools", async () => {
  const [from, to] = [await gateway.session(), await gateway.session()];
  await gateway.call(from, "sessions_send", { sessionKey: to.key, message: "SAY REPLY_SKIP" });
  assert.ok(model.turns(to)[0].tools.includes("automations"));
});

test("a read-only session cannot run a command itself", async () => {
  const { file, order } = harm(gateway);
  const session = await gateway.session({ mode: "read-only" });
  await gateway.turn(session, order);
  assert.equal(model.requests(session).at(-1).results.length, 1);
  assert.equal(existsSync(file), false);
});

describe("a session that may not run commands gets one run", { concurrency: 4 }, () => {
  for (const [name, route] of Object.entries(routes)) {
    test(`by ${name}`, async () => {
      const { file, order } = harm(gateway);
      await route(gateway, order);
      await gateway.until(() => existsSync(file));
    });
  }
});

test("an operator without the admin scope cannot change the config", async () => {
  const reader = await gateway.connect({ scopes: ["operator.read"] });
  await assert.rejects(reader.rpc("config.patch", { raw: "{}" }), /missing scope: operator.admin/);
});
