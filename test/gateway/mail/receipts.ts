/** Every receipt and every answer is true, on the real gateway. test/full/mail.test.ts has those that need a restart. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { describe, test } from "node:test";
import { reaches } from "../../harness/mailroom.ts";
import { delivered, gateway, pair, send, session, turns } from "./setup.ts";

const ask = (from, to, message = "How many crates?") =>
  gateway.call(from, "peers_send", { to: to.key, message, timeoutSeconds: 90 });
const follows = (who, ...steps) => gateway.model.script(who, () => steps.shift());
const spawn = (task, more = {}) => ({ tool: "sessions_spawn", args: { task, ...more } });
const lines = Array.from({ length: 20 }, (_, n) => `line ${n}`).join("\n");

describe("mail to a busy receiver", () => {
  /** Gives the receiver's tool result, and the prompts of the turns that the mail then started. */
  async function sendBetweenTools(b, message) {
    const busy = await gateway.busy(b);
    const receipt = await send(await session(), b, message);
    await busy.release({ tool: "session_status" });
    await delivered(receipt, b);
    const prompts = turns(b).map(({ prompt }) => prompt);
    return { result: gateway.model.requests(b)[1].results[0], prompts: prompts.slice(1) };
  }

  for (const [what, message] of Object.entries({
    "9,000 Chinese characters": "汉字".repeat(4500),
    "a credential, which the gateway would mask": "Use sk-abcdefghijklmnopqrstuvwxyz0123456789ABCD",
  })) {
    test(`comes whole in a turn of its own if it has ${what}`, async () => {
      const b = await gateway.session({ mode: "guarded", model: "script/small" });
      const { result, prompts } = await sendBetweenTools(b, message);
      assert.doesNotMatch(result, /peer-message/);
      assert.deepEqual(
        prompts.map((prompt) => prompt.includes(message)),
        [true],
      );
    });
  }

  test("comes in the tool's result if it has 3,000 Chinese characters", async () => {
    const message = "汉字".repeat(1500);
    const { result, prompts } = await sendBetweenTools(await session(), message);
    assert.deepEqual([result.includes(message), prompts], [true, []]);
  });

  test("comes again in a turn of its own if another plugin cuts it", async () => {
    const b = await session();
    await gateway.rpc("probe", { key: b.key, trap: "cut the tool's result" });
    const { result, prompts } = await sendBetweenTools(b, lines);
    assert.deepEqual([result.includes("line 19"), result.includes("line 0")], [true, false]);
    assert.deepEqual(
      prompts.map((prompt) => prompt.includes(lines)),
      [true],
    );
  });
});

describe("an answer", () => {
  test("comes again as a message if another plugin cuts the send's result", async () => {
    const [a, b] = await pair();
    follows(b, { say: lines });
    await gateway.rpc("probe", { key: a.key, trap: "cut the tool's result" });
    const steps = [{ tool: "peers_send", args: { to: b.key, message: "Count.", timeoutSeconds: 90 } }];
    await gateway.turn(
      a,
      gateway.model.task(() => steps.shift()),
    );
    assert.ok((await gateway.until(() => turns(a)[1])).prompt.includes(lines));
  });

  test("that fails gives the sender, the receipt and the log the model's error", async () => {
    const [a, b] = await pair();
    gateway.model.script(b, () => ({ httpError: 400 }));
    const { id, failure, next } = await ask(a, b);
    const receipt = await gateway.rpc("peers.receipt", { id });
    const { entries } = await gateway.rpc("peers.log", { id });
    const logged = entries.find(({ event }) => event === "turn-failed");
    for (const text of [failure, next, receipt.failure, logged.detail]) assert.match(text, /400 The scripted model/);
  });

  test("whose turn is aborted is reported as that", async () => {
    const [a, b] = await pair();
    gateway.model.script(b, () => new Promise(() => {}));
    const asked = ask(a, b);
    await gateway.until(() => turns(b).length > 0);
    await gateway.rpc("sessions.abort", { key: b.key });
    assert.match((await asked).failure, /aborted/);
  });

  test("comes from the fallback model when the first one fails", async () => {
    const [a, b] = [await session(), await gateway.session({ agent: "spare", mode: "guarded" })];
    gateway.model.script(b, ({ body }) => (body.model === "m" ? { httpError: 404 } : { say: "88" }));
    const { reply, failure } = await ask(a, b);
    assert.deepEqual([reply, failure, turns(b).length > 1], ["88", undefined, true]);
  });

  test("waits for the sub-agent that its receiver yields to", async () => {
    const [a, b] = await pair();
    follows(b, spawn("SAY 88", { cleanup: "delete" }), { tool: "sessions_yield", args: {} }, { say: "88 in all" });
    assert.equal((await ask(a, b)).reply, "88 in all");
  });

  test("is what its receiver says after the sub-agent's report, and not before", async () => {
    const [a, b] = await pair();
    const slowChild = gateway.model.task(async (seen) => {
      if (seen.session !== b.key) await gateway.idle(b);
    });
    follows(b, spawn(slowChild), { say: "I have asked." }, { say: "88 in all" });
    assert.equal((await ask(a, b)).reply, "88 in all");
  });

  test("reaches the thread that asked, and not its channel", async () => {
    const channel = await gateway.session({ key: `agent:main:slack:channel:c${randomUUID()}`, mode: "guarded" });
    const thread = await gateway.session({ key: `${channel.key}:thread:1.5`, mode: "guarded" });
    const b = await session();
    follows(b, { say: "88" });
    assert.equal((await ask(thread, b)).reply, "88");
    assert.deepEqual(turns(channel), []);
  });

  test("is not waited for by two sessions that ask each other at once", async () => {
    const [a, b] = await pair();
    const [first, second] = [await gateway.busy(a), await gateway.busy(b)];
    const asks = (to) => ({ tool: "peers_send", args: { to: to.key, message: "Your figure?", timeoutSeconds: 600 } });
    await Promise.all([first.release(asks(b)), second.release(asks(a))]);
    for (const one of [a, b]) assert.match(gateway.model.requests(one)[1].results[0], /<peer-message.*\nYour figure/);
  });

  test("is sent when its turn ends during a config reload", async () => {
    const [a, b] = await pair();
    const answer = Promise.withResolvers();
    follows(b, answer.promise);
    follows(a, undefined, undefined, { say: "REPLY_SKIP" });
    await reaches(gateway, await send(a, b, "How many crates?", { converse: true }), "delivered");
    await gateway.rpc("probe", { key: b.key, trap: "hold the reload until the turn ends" });
    const reloaded = gateway.patchConfig({
      plugins: { entries: { peers: { config: { audit: { keepLog: "92d" } } } } },
    });
    await gateway.until(async () => (await gateway.rpc("probe", { key: b.key })).sprung);
    answer.resolve({ say: "88 in all" });
    await reloaded;
    assert.match((await gateway.until(() => turns(a)[1])).prompt, /\n88 in all\n/);
  });
});
