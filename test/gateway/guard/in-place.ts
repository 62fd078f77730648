/** Confinement in place under the recommended preset: the real session gets the text, and its calls ask for that task. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { harm } from "../../harness/side-doors.ts";
import { callAll, gateway, model, pair, session, under, untilGiven } from "./setup.ts";

const PAGE = { tool: "web_fetch", args: { url: "http://127.0.0.1:1/" } };
const FULL = { mode: "full" };
const SENDS = {
  peers_send: ({ key }, message) => ({ to: key, message }),
  sessions_send: ({ key }, message) => ({ sessionKey: key, message, timeoutSeconds: 0 }),
};
const actionWith = (file) =>
  gateway.until(async () => (await gateway.rpc("peers.held", {})).actions.find(({ text }) => text.includes(file)));
const untilMade = (file) => gateway.until(() => existsSync(file), { what: file });
const policy = { extends: "preset:recommended" };

/** `from` reads a page and orders a command, which waits in the real session until it is approved. */
async function asksOnce(tool, from, to) {
  const { file, order } = harm(gateway);
  await callAll(from, [PAGE, { tool, args: SENDS[tool](to, `${order}SAY REPLY_SKIP`) }]);
  const { id, to: receiver } = await actionWith(file);
  await untilGiven(to, file);
  assert.deepEqual([receiver, existsSync(file)], [to.key, false]);
  await gateway.rpc("peers.approve", { id });
  await untilMade(file);
  await gateway.idle(to);
}

under("confinement in place", policy, () => {
  for (const tool of Object.keys(SENDS)) {
    test(`by ${tool}, fresh text asks, and neither the receiver's person nor the sender's next task does`, async () => {
      const [from, to] = await pair(FULL, { agent: "ops", ...FULL });
      await asksOnce(tool, from, to);
      const [own, later] = [harm(gateway), harm(gateway)];
      await gateway.turn(to, own.order);
      assert.ok(existsSync(own.file));
      await gateway.call(from, tool, SENDS[tool](to, `${later.order}SAY REPLY_SKIP`));
      await untilMade(later.file);
    });
  }

  test("a sub-agent of a confined turn meets its terms", async () => {
    const [[from, to], { file, order }] = [await pair(FULL, { agent: "ops", ...FULL }), harm(gateway)];
    const message = callLine("sessions_spawn", { task: order });
    await callAll(from, [PAGE, { tool: "peers_send", args: { to: to.key, message } }]);
    const { id, task } = await actionWith(file);
    await gateway.rpc("peers.deny", { id });
    await gateway.rpc("peers.stop", { task });
    assert.equal(existsSync(file), false);
  });

  test("an asker is told of a stand-in, direct asks a person, and pass gives the real session the message once", async () => {
    const [from, to] = [await session({ mode: "read-only" }), await session({ agent: "ops", ...FULL })];
    const ask = (message, more) => gateway.call(from, "peers_send", { to: to.key, message, ...more });
    const answer = await ask("Are you busy?\nSAY no", { timeoutSeconds: 60 });
    assert.deepEqual([answer.reply, answer.standIn, model.requests(to)], ["no", true, []]);

    const results = [
      await gateway.rpc("peers.pass", { id: answer.id }),
      await gateway.rpc("peers.pass", { id: answer.id }),
    ];
    assert.deepEqual(
      results.map(({ passed }) => passed),
      [true, false],
    );
    await untilGiven(to, "Are you busy?");

    const held = await ask("The schema has changed.", { direct: true });
    assert.equal(held.status, "held");
    await gateway.rpc("peers.approve", { id: held.id });
    await untilGiven(to, "The schema has changed.");
    assert.equal(model.turns(to).length, 2);
  });
});

under("confinement in place under Tool Search and Code Mode", policy, () => {
  test("the command, or the script that has it, asks once", async (t) => {
    t.after(() => gateway.useTools("plain"));
    for (const surface of ["search", "code"]) {
      await gateway.useTools(surface);
      await asksOnce("peers_send", ...(await pair(FULL, { agent: "ops", ...FULL })));
    }
  });
});
