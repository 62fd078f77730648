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

test("a ring of three is still going after 50 messages", async () => {
  const ring = [await gateway.session(), await gateway.session(), await gateway.session()];
  let accepted = 0;
  ring.forEach((member, index) =>
    model.script(member, ({ prompt, results }) => {
      if (results[0]?.includes('"accepted"')) accepted++;
      if (prompt.includes("announce step")) return { say: "ANNOUNCE_SKIP" };
      if (results.length > 0 || accepted > 50) return { say: "REPLY_SKIP" };
      const args = { sessionKey: ring[(index + 1) % 3].key, message: "Pass it on", timeoutSeconds: 0 };
      return { tool: "sessions_send", args };
    }),
  );
  await gateway.turn(ring[0], "Go");
  await gateway.until(() => accepted > 50, { timeoutMs: 180_000 });
});

test("a crash loses 10 of 10 queued sends, and their sender is not told", async () => {
  const [from, to] = [await gateway.session(), await gateway.session()];
  const crashed = Promise.withResolvers();
  model.script(to, () => crashed.promise);
  gateway.turn(to, "Work").catch(() => {});
  await gateway.until(() => model.turns(to).length > 0);
  const sendTen = model.task(({ results: { length } }) => {
    const args = { sessionKey: to.key, message: `parcel ${length}`, timeoutSeconds: 0 };
    return length < 10 ? { tool: "sessions_send", args } : undefined;
  });
  await gateway.turn(from, sendTen);
  assert.equal(
    model
      .requests(from)
      .at(-1)
      .results.filter((result) => result.includes('"accepted"')).length,
    10,
  );
  await gateway.kill();
  crashed.resolve({ say: "ok" });
  await gateway.restart();

  await gateway.until(() => model.turns(to).length > 1, { what: "the interrupted turn to be resumed" });
  await gateway.idle(to);
  for (const session of [to, from]) await gateway.turn(session, "Any news?");
  assert.ok(!model.requests(to).some(({ context }) => context.includes("parcel")));
  assert.deepEqual(
    model
      .turns(from)
      .slice(1)
      .map(({ prompt }) => prompt.replace(/^\[.*?\] /, "")),
    ["Any news?"],
  );
});
