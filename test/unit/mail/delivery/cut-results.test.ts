/** Mail in a tool's result that the gateway or another plugin may cut. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { holdsWhole } from "../../../../plugin/gateway/sessions/transcript-events.ts";
import { fitsToolResult, noteContextSize } from "../../../../plugin/gateway/sdk/tool-result-room.ts";
import { peerOf } from "../../../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";

/** A busy receiver has been shown a message in a tool's result, after `middleware` worked on it. */
async function shown(t, middleware) {
  const simulation = new Simulation();
  t.after(() => simulation[Symbol.dispose]());
  const { host } = simulation;
  const [a, b] = [peerOf("a", { project: "a" }), peerOf("b", { project: "b" })];
  for (const session of [a, b]) host.directory.add(session);
  const send = async (text) => (await simulation.mail.sender.send({ from: a, to: b, text })).id;
  host.beginTurn(b.id);
  const id = await send("one\ntwo\nthree");
  host.middleware = middleware;
  await host.showToolResult(b.id, "a result");
  host.middleware = (result) => result;
  return {
    simulation,
    host,
    b,
    send,
    status: () => simulation.mail.messages.get(id).status,
    prompts: () => host.transcript(b.id).flatMap(({ kind, text }) => (kind === "mail" ? text : [])),
    async endTurn() {
      host.endTurn(b.id);
      await simulation.tick();
    },
  };
}

for (const [part, cut] of Object.entries({
  warning: /\[peers\].*/,
  opening: /<peer-message.*/,
  middle: "two\n",
  end: /<\/peer-message[^]*/,
})) {
  test(`mail that lost its ${part} is not delivered until it has had a turn of its own`, async (t) => {
    const { status, prompts, endTurn } = await shown(t, (result) => result.replace(cut, ""));
    assert.equal(status(), "queued");
    await endTurn();
    assert.deepEqual([status(), prompts().length], ["delivered", 1]);
    assert.match(prompts()[0], /one\ntwo\nthree/);
  });
}

test("mail is delivered once if only the tool's own text was cut", async (t) => {
  const { status, prompts, endTurn } = await shown(t, (result) => result.replace("a result", ""));
  assert.equal(status(), "delivered");
  await endTurn();
  assert.deepEqual(prompts(), []);
});

const losesMiddle = (result) => result.replace("two\n", "");

test("later mail does not pass a message that was cut", async (t) => {
  const { host, b, send, prompts, endTurn } = await shown(t, losesMiddle);
  await send("later");
  await host.showToolResult(b.id, "another result");
  assert.equal(host.transcript(b.id).at(-1).text, "another result");
  await endTurn();
  assert.match(prompts().join(), /one\ntwo\nthree[^]*later/);
});

test("a cut copy is no evidence for a later turn that a crash kept from starting", async (t) => {
  const { simulation, host, status, prompts, endTurn } = await shown(t, losesMiddle);
  const startTurn = t.mock.method(host, "startTurn", async () => undefined);
  await endTurn();
  assert.equal(startTurn.mock.callCount(), 1);
  startTurn.mock.restore();
  simulation.restart({ crash: true });
  await simulation.tick();
  assert.deepEqual([status(), prompts().length], ["delivered", 1]);
});

test("the room in a result depends on the script of the text, the tool's own text and the model's context", () => {
  noteContextSize("small", 8000);
  for (const [run, character, most, beside] of [
    ["large", "a", 15_000],
    ["large", "a", 14_996, "汉"],
    ["large", "汉", 3750],
    ["large", "㐀", 1250],
    ["large", "𠀀", 937],
    ["small", "a", 3000],
  ]) {
    const fits = (count) => fitsToolResult(run, character.repeat(count), beside);
    assert.deepEqual([fits(most), fits(most + 1)], [true, false], `${most} times ${character}`);
  }
});

test("a reply is whole in its send's result, also under Tool Search, and is the script's in Code Mode", () => {
  const reply = 'He said "yes".\nTwice.';
  const isWhole = (toolName, content) => {
    const message = { role: "toolResult", toolName, content, __openclaw: { runId: "run" } };
    return holdsWhole([{ type: "message", message }], { texts: [reply], returnedIn: "run" });
  };
  const json = JSON.stringify({ reply });
  assert.ok(isWhole("peers_send", json));
  assert.ok(!isWhole("peers_send", json.replace("Twice", "")));
  assert.ok(isWhole("tool_call", JSON.stringify({ text: json })));
  assert.ok(isWhole("exec", "the script's own words"));
});
