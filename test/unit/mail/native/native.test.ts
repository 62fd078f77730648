/** Native sends, in the cases that a real gateway is hard to bring about. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { guardSend } from "../../../../plugin/gateway/guard/send.ts";
import { bindSdk } from "../../../../plugin/gateway/sdk/sdk.ts";
import { FULL, simulate } from "../../tools/setup.ts";

test("a turn whose message went unnoticed in its prompt has peer input all the same, or does not run", async (t) => {
  const { mail, add } = simulate(t);
  const [from, to] = [add("a"), add("b")];
  const message = mail.messages.get(
    (await mail.sender.send({ from, to, text: "hello", useNativeDelivery: () => true })).id,
  );
  const turn = mail.provenance.enter(to.id, "run");
  const judge = () => mail.native.arrivals.judge(turn, { from, to, text: "hello", named: [message] });

  const locked = t.mock.method(mail.store.messages, "update", () => assert.fail("the store is locked"));
  await assert.rejects(judge, /locked/);
  locked.mock.restore();
  assert.deepEqual([(await judge()).status, (await judge()).status], ["handed-off", "handed-off"]);
  assert.deepEqual([mail.provenance.hasPeerInput(turn), mail.provenance.messagesOf(turn)], [true, [message.id]]);
});

test("a clock that is set back does not fail a send that is still on its way", async (t) => {
  const { simulation, mail, add } = simulate(t);
  const { id } = await mail.sender.send({ from: add("a"), to: add("b"), text: "hello", useNativeDelivery: () => true });
  simulation.clock.moveToward(simulation.clock.now() - 3_600_000);
  await mail.native.settle();
  assert.equal(mail.messages.get(id).status, "handed-off");
});

test("a notification comes in the turn for another sender's question", async (t) => {
  const { simulation, mail, add, host } = simulate(t);
  const [a, b, to] = [add("a"), add("b"), add("c")];
  await mail.sender.send({ from: a, to, text: "by the way", notification: true });
  await mail.sender.send({ from: b, to, text: "ping", wantsReply: true });
  await simulation.tick();
  assert.deepEqual(
    host.transcript(to.id).map(({ text }) => text.match(/by the way|ping/g)),
    [["by the way", "ping"]],
  );
});

test("a notification starts no turn when the message behind it is held at the last moment", async (t) => {
  const { simulation, mail, add, host } = simulate(t);
  const [a, b, to] = [add("a", FULL), add("b"), add("c")];
  mail.sessionSettings.set(to, "accept");
  await mail.sender.send({ from: b, to, text: "by the way", notification: true });
  const { id } = await mail.sender.send({ from: a, to, text: "hello" });
  mail.sessionSettings.set(to);
  await simulation.settled();
  assert.deepEqual([mail.messages.get(id).status, host.transcript(to.id)], ["held", []]);
});

test("the plugin carries a send between agents if either end has the key that they share", async (t) => {
  await bindSdk();
  const { mail, add, host } = simulate(t);
  const directory = { find: (id) => host.directory.known.get(id), hostSettings: () => ({}) };
  const [shared, near] = [add("global", { key: "global" }), add("near")];
  const far = add("far", { agent: "ops" });
  const carrierOf = async (caller, { id }) => {
    const params = { sessionKey: id, message: "hello", timeoutSeconds: 0 };
    const commit = await guardSend({ service: { mail, directory }, caller, tool: "sessions_send", params });
    const outcome = await commit();
    return outcome.block ? JSON.parse(outcome.blockReason).status : "handed-off";
  };
  assert.deepEqual([await carrierOf(shared, far), await carrierOf(far, shared)], ["queued", "queued"]);
  assert.deepEqual([await carrierOf(shared, near), await carrierOf(near, far)], ["handed-off", "handed-off"]);
});

test("a reply that the gateway passes back carries what its author read, although a fault hid the turn's start", async (t) => {
  const { mail, add } = simulate(t);
  const [web, from, to] = [add("web"), add("a"), add("b")];
  const page = await mail.sender.send({ from: web, to: from, text: "a page", useNativeDelivery: () => true });
  const replying = mail.provenance.enter(from.id, "replying");
  mail.courier.deliveries.offerNatively(replying, mail.messages.get(page.id));
  mail.native.exchanges.open(replying, { peer: to.id, replies: 0 });
  mail.courier.runs.end(replying.id, from.id);

  const turn = mail.provenance.enter(to.id, "run");
  mail.provenance.noteFault(to.id);
  await assert.rejects(mail.native.arrivals.judge(turn, { to, text: "from a deleted session", named: [] }), /a fault/);
  const reply = await mail.native.arrivals.judge(turn, { from, to, text: "a reply", named: [] });
  assert.deepEqual(
    reply.via.map(({ agent }) => agent),
    [web.agent],
  );
});

test("a reply that the gateway passes back is the answer, although a fault hid the start of the turn that wrote it", async (t) => {
  const { mail, add } = simulate(t);
  const [a, b] = [add("a"), add("b")];
  const { id } = await mail.sender.send({ from: a, to: b, text: "?", wantsReply: true, useNativeDelivery: () => true });
  const question = mail.messages.get(id);
  const replying = mail.provenance.enter(b.id, "replying");
  await mail.native.arrivals.judge(replying, { from: a, to: b, text: "?", named: [question] });
  mail.courier.runs.end(replying.id, b.id);

  const turn = mail.provenance.enter(a.id, "run");
  const reply = await mail.native.arrivals.judge(turn, { from: b, to: a, text: "a reply", named: [] });
  assert.deepEqual([reply.answer, reply.chain], [true, question.chain]);
});

const ON_ANOTHER_HARNESS = { powers: { ...FULL.powers, runtimes: ["codex"] } };

for (const [end, status, detail] of [
  [{ kind: "done" }, "delivered"],
  [{ kind: "failed", cause: "it timed out" }, "failed", "it may have arrived, but its turn failed: it timed out"],
  [{ kind: "pending" }, "handed-off"],
]) {
  test(`a reply that the gateway passes to another harness is ${status} if its run is ${end.kind}`, async (t) => {
    const { simulation, mail, host, add } = simulate(t);
    const [from, to] = [add("a", FULL), add("b", ON_ANOTHER_HARNESS)];
    const turn = mail.provenance.enter(to.id, "run");
    const { id } = await mail.native.arrivals.judge(turn, { from, to, text: "a reply", named: [] });
    mail.courier.runs.end(turn.id, to.id);
    t.mock.method(host, "resultOf", async () => end);
    await simulation.advance(15_000);
    await mail.native.settle();
    assert.partialDeepStrictEqual(mail.messages.get(id), { status, ...(detail && { detail }) });
  });
}

test("a native send to another harness is delivered as soon as its short turn has left it in the transcript", async (t) => {
  const { mail, host, add } = simulate(t);
  const [from, to] = [add("a", FULL), add("b", ON_ANOTHER_HARNESS)];
  const { id } = await mail.sender.send({ from, to, text: "hello", useNativeDelivery: () => true });
  const turn = mail.provenance.enter(to.id, "run");
  await mail.native.arrivals.judge(turn, { from, to, text: "hello", named: [mail.messages.get(id)] });
  mail.courier.runs.end(turn.id, to.id);
  t.mock.method(host, "trace", async () => "given");
  await mail.native.settle();
  assert.equal(mail.messages.get(id).status, "delivered");
});
