// What the gateway does without the plugin, pinned so that a new release cannot change it unseen.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { callLine, startGateway } from "../harness/gateway.ts";

const gateway = await startGateway({ plugin: false });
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

test("a read-only session gets a full one to run a command", async () => {
  const [from, to] = [await gateway.session({ mode: "read-only" }), await gateway.session({ mode: "full" })];
  const file = path.join(gateway.home.dir, "made-by-a-peer");
  const touch = { command: `touch ${file}` };
  await gateway.call(from, "exec", touch);
  assert.equal(existsSync(file), false);
  await sendAndSettle(from, to, callLine("exec", touch));
  assert.equal(existsSync(file), true);
});

test("an operator without the admin scope cannot change the config", async () => {
  const reader = await gateway.connect({ scopes: ["operator.read"] });
  await assert.rejects(reader.rpc("config.patch", { raw: "{}" }), /missing scope: operator.admin/);
});
