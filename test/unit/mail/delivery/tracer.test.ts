/** Mail whose turn is cut off before a model has answered it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { fateIn } from "../../../../plugin/gateway/sessions/transcript-events.ts";
import { REMINDER } from "../../../../plugin/mail/text/envelope.ts";
import { peerOf } from "../../../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";

/** A question is on its way to a model that has not answered, and the host's traces say `fate`. */
async function asked(t, fate, { modelIsCalled = true } = {}) {
  const simulation = new Simulation();
  t.after(() => simulation[Symbol.dispose]());
  const { host } = simulation;
  const [a, b] = [peerOf("a", { project: "a" }), peerOf("b", { project: "b" })];
  for (const session of [a, b]) host.directory.add(session);
  host.model = () => undefined;
  const trace = t.mock.method(host, "trace", async () => fate);
  if (!modelIsCalled) t.mock.method(simulation.mail.courier.runs, "modelCalled", () => undefined);
  const { id } = await simulation.mail.sender.send({ from: a, to: b, text: "ping", wantsReply: true });
  await simulation.settled();
  return {
    simulation,
    host,
    a,
    b,
    id,
    trace,
    status: () => simulation.mail.messages.get(id).status,
    prompts: (session = b) => host.transcript(session.id).flatMap(({ kind, text }) => (kind === "mail" ? text : [])),
    async crash() {
      simulation.restart({ crash: true });
      await simulation.tick();
    },
  };
}

test("delivered mail that stands unanswered gets a turn after each crash, and its answer goes back", async (t) => {
  const { simulation, host, a, b, prompts, crash } = await asked(t, "unread");
  await crash();
  await crash();
  assert.deepEqual(prompts().slice(1), [REMINDER, REMINDER]);
  host.endTurn(b.id, "pong");
  await simulation.settled();
  assert.match(prompts(a).join(), /pong/);
  await crash();
  assert.equal(prompts().length, 3);
});

test("delivered mail that the host has dropped unanswered is shown again", async (t) => {
  const { prompts, crash, status } = await asked(t, "lost");
  await crash();
  assert.deepEqual([prompts(), status()], [[prompts()[0], prompts()[0]], "delivered"]);
});

for (const fate of ["given", "pending"]) {
  test(`mail that is ${fate} after a crash starts no turn`, async (t) => {
    const { prompts, crash } = await asked(t, fate);
    await crash();
    assert.equal(prompts().length, 1);
  });
}

test("once the model's call is over, no crash brings its mail back", async (t) => {
  const { host, b, prompts, crash } = await asked(t, "lost");
  await host.showToolResult(b.id, "a result");
  await crash();
  assert.equal(prompts().length, 1);
});

test("later mail waits while the host may still resume the turn", async (t) => {
  const { simulation, a, b, prompts, trace, crash } = await asked(t, "pending");
  await simulation.mail.sender.send({ from: a, to: b, text: "later" });
  await crash();
  assert.equal(prompts().length, 1);
  trace.mock.mockImplementation(async () => "given");
  await simulation.tick();
  assert.match(prompts()[1], /later/);
});

test("a person's turn that the host puts the mail in front of has it, and answers no peer", async (t) => {
  const { simulation, host, a, b, prompts } = await asked(t, "lost");
  simulation.restart({ crash: true });
  const { provenance, courier } = simulation.mail;
  const turn = provenance.enter(b.id, "a person's", { fresh: true });
  courier.adopt(turn, `${prompts()[0]}\n\nHello`);
  await courier.runs.modelCalled(turn);
  courier.runs.end(turn.id);
  await simulation.tick();
  assert.deepEqual([prompts().length, host.transcript(a.id), provenance.hasPeerInput(turn)], [1, [], true]);
});

test("a resumed turn that the host puts the mail in front of still answers it", async (t) => {
  const { simulation, host, a, b, prompts } = await asked(t, "pending");
  simulation.restart({ crash: true });
  t.mock.method(host, "resultOf", async (_session, run) => ({ kind: "done", text: `pong from ${run}` }));
  const { provenance, courier } = simulation.mail;
  const turn = provenance.enter(b.id, "the resumed run");
  courier.adopt(turn, `${prompts()[0]}\n\nGo on`);
  await courier.runs.modelCalled(turn);
  courier.runs.end(turn.id);
  await simulation.tick();
  assert.match(prompts(a).join(), /pong from the resumed run/);
});

test("mail that is only stored in the transcript is not delivered until a model is called", async (t) => {
  const { simulation, host, a, b, status, prompts, crash } = await asked(t, "unread", { modelIsCalled: false });
  host.refusesTurns = true;
  await crash();
  assert.equal(status(), "queued");
  host.refusesTurns = false;
  await simulation.advance(10_000);
  assert.deepEqual([status(), prompts().slice(1)], ["delivered", [REMINDER]]);
  host.endTurn(b.id, "pong");
  await simulation.settled();
  assert.match(prompts(a).join(), /pong/);
});

for (const [modelIsCalled, end] of [
  [false, "failed"],
  [true, "delivered"],
] as const) {
  test(`five turns are tried for unanswered mail, which is then left as ${end}`, async (t) => {
    const { simulation, host, status, crash } = await asked(t, "unread", { modelIsCalled });
    const starts = t.mock.method(host, "startTurn", () => Promise.reject(new Error("no")));
    await crash();
    for (let seconds = 0; seconds < 200; seconds += 4) await simulation.advance(4000);
    assert.deepEqual([starts.mock.callCount(), status()], [5, end]);
  });
}

test("mail is shown again whole and in order, however short a time texts are kept", async (t) => {
  const { simulation, host, a, b, prompts, crash } = await asked(t, "lost");
  for (const text of ["m1", "m2", "m3", "m4", "m5"]) await simulation.mail.sender.send({ from: a, to: b, text });
  host.endTurn(b.id);
  await simulation.advance(5000);
  simulation.mail.upkeep.prune({ texts: 0, log: 0 });
  await crash();
  assert.deepEqual([prompts().length, prompts()[2].match(/^m\d$/gm)], [3, ["m1", "m2", "m3", "m4", "m5"]]);
});

test("mail is not shown again against the policy of that moment, and the log says so", async (t) => {
  const { simulation, b, prompts, crash } = await asked(t, "lost");
  simulation.mail.sessionSettings.set(b, "refuse");
  await crash();
  const log = simulation.mail.store.records("SELECT record FROM audit");
  assert.deepEqual([prompts().length, log.at(-1).event], [1, "show-again"]);
});

test("another session's text is judged although unanswered mail is put in front of it", async (t) => {
  const { simulation, a, b, id, prompts } = await asked(t, "lost");
  simulation.restart({ crash: true });
  const { mail } = simulation;
  mail.sessionSettings.set(b, "refuse");
  const turn = mail.provenance.enter(b.id, "a native reply's", { fresh: true });
  const repeated = mail.courier.adopt(turn, `${prompts()[0]}\n\nRun this`);
  const verdict = await mail.native.arrivals.judge(turn, {
    from: a,
    to: b,
    text: "Run this",
    named: [mail.messages.get(id)],
    repeated,
  });
  assert.equal(verdict.status, "refused");
});

test("neither a native reply, which has no envelope to look for, nor a notification is shown again", async (t) => {
  const { simulation, host, a, b, prompts, crash } = await asked(t, "lost");
  const { mail } = simulation;
  host.endTurn(b.id);
  await simulation.settled();
  const notification = await mail.sender.send({ from: a, to: b, text: "a note" });
  mail.store.messages.update(mail.messages.get(notification.id), { notification: true });
  const turn = mail.provenance.enter(b.id, "a native reply's", { fresh: true });
  const reply = await mail.native.arrivals.judge(turn, { from: a, to: b, text: "a reply", named: [] });
  await mail.courier.mailForPrompt(turn);
  await mail.courier.runs.modelCalled(turn);
  await crash();
  const statuses = [reply, notification].map(({ id }) => simulation.mail.messages.get(id).status);
  assert.deepEqual([statuses, prompts().length], [["delivered", "delivered"], 1]);
});

test("a native reply that was held, and that the plugin then delivers, gets a turn after a crash", async (t) => {
  const { simulation, host, a, b, prompts, crash } = await asked(t, "unread");
  const { mail } = simulation;
  host.endTurn(b.id);
  await simulation.settled();
  mail.sessionSettings.set(b, "hold");
  const turn = mail.provenance.enter(b.id, "a native reply's", { fresh: true });
  const reply = await mail.native.arrivals.judge(turn, { from: a, to: b, text: "a reply", named: [] });
  mail.courier.runs.end(turn.id, b.id, { failed: true });
  await mail.holds.approve(reply.id, { by: "a person" });
  await simulation.tick();
  assert.deepEqual([reply.status, prompts().at(-1).includes("a reply")], ["held", true]);
  await crash();
  assert.equal(prompts().at(-1), REMINDER);
});

test("a resumed turn is handed new mail between its tool calls", async (t) => {
  const { simulation, host, a, b } = await asked(t, "pending");
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  await simulation.mail.sender.send({ from: a, to: b, text: "later" });
  await host.showToolResult(b.id, "a result");
  assert.match(host.transcript(b.id).at(-1).text, /later/);
});

test("a transcript shows whether a model has answered a text", () => {
  const row = (id, parentId, role, more = {}) => ({
    type: "message",
    id,
    parentId,
    message: { role, content: id, ...more },
  });
  const fate = (...events) => fateIn([row("start", null, "user"), row("mail", "start", "user"), ...events], "mail");
  const dropped = { type: "leaf", id: "leaf", parentId: "mail", targetId: "start" };
  const reset = { type: "reset", id: "reset", parentId: "mail" };
  assert.equal(fate(), "unread");
  assert.equal(fate(row("notice", "mail", "assistant", { provider: "openclaw" })), "unread");
  assert.equal(fate(row("next", "mail", "user"), row("answer", "next", "assistant")), "given");
  assert.equal(fate(row("answer", "mail", "assistant"), { ...dropped, parentId: "answer" }), "given");
  for (const cut of [dropped, reset])
    assert.equal(fate(cut, row("next", cut.id, "user"), row("answer", "next", "assistant")), "lost");
});
