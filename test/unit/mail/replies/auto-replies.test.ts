/** The smallest case of each way in which the soak saw an answer, or word of why none came, go astray. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { three } from "../../tools/setup.ts";

const MINUTE = 60_000;

test("an asker that no longer waits hears once that the turn gave no answer", async (t) => {
  const { a, b, ask, finish, nextTurnOf } = three(t);
  const id = await ask(a, b);
  await finish(b, "NO_REPLY");
  nextTurnOf(a);
  await finish(a);
  assert.equal(nextTurnOf(a), `[peers] Your message ${id} to "b" has no reply: its turn ended without an answer.`);
});

test("an asker hears that its answer was refused, or was held and then denied", async (t) => {
  const { mail, a, b, c, ask, finish, nextTurnOf } = three(t);
  mail.sessionSettings.set(a, "refuse");
  mail.sessionSettings.set(c, "hold");
  for (const asker of [a, c]) {
    await ask(asker, b);
    await finish(b, "the answer");
  }
  await mail.holds.deny(mail.messages.open()[0].id, { by: "a person" });
  assert.match(nextTurnOf(a), /has no reply: its answer was refused \(setting\)\.$/);
  assert.match(nextTurnOf(c), /has no reply: its answer ended as denied \(denied\)\.$/);
});

test("a conversation that ends in silence leaves no news", async (t) => {
  const { a, b, ask, finish, nextTurnOf } = three(t);
  await ask(a, b, { converse: true });
  await finish(b, "REPLY_SKIP");
  assert.equal(nextTurnOf(a), "");
});

for (const [reader, rules] of Object.entries({ itself: [], "a side session": [{ id: "c", inbound: "confine" }] })) {
  for (const converse of [false, true]) {
    test(`an asker hears that its receiver was deleted while ${reader} worked (converse: ${converse})`, async (t) => {
      const { simulation, mail, host, a, b, ask, finish, nextTurnOf } = three(t, { rules });
      const id = await ask(a, b, { converse });
      await simulation.tick();
      host.directory.delete(b.id);
      await finish({ id: mail.messages.get(id).reader ?? b.id }, "the answer");
      assert.match(nextTurnOf(a), /has no reply: its receiver was deleted or replaced \(session-ended\)\.$/);
    });
  }
}

test("a session that replaces an asker gets neither its news nor an answer in its place", async (t) => {
  const { mail, host, add, a, b, c, ask, nextTurnOf } = three(t);
  mail.sessionSettings.set(c, "hold");
  await mail.holds.deny(await ask(a, c), { by: "a person" });
  const question = await ask(a, b);
  host.directory.delete(a.id);
  const successor = add("a");
  assert.equal(nextTurnOf(successor), "");
  const { id } = await mail.sender.send({ from: b, to: successor, text: "hello", replyTo: question });
  assert.equal(mail.messages.get(id).answer, undefined);
});

test("an answer to work that outlasts queueExpiry is still the answer", async (t) => {
  const { simulation, mail, a, b, ask, finish } = three(t, { limits: { queueExpiry: "5m" } });
  const id = await ask(a, b);
  await simulation.advance(6 * MINUTE);
  await finish(b, "the answer");
  assert.equal(mail.messages.get(id).reply.state, "answered");
});

test("a plain message has the failure of a turn whose question goes on with a sub-agent", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t);
  host.connected = false;
  const ids = [await ask(a, b), await ask(a, b, { text: "plain", wantsReply: false })];
  host.connected = true;
  await simulation.tick();
  t.mock.method(host, "resultOf", async () => ({ kind: "failed", cause: "HTTP 429" }));
  t.mock.method(host, "hasDelegatedWork", async () => true);
  await finish(b);
  assert.deepEqual(
    ids.map((id) => mail.messages.get(id).reply.state),
    ["delegated", "failed"],
  );
});

test("a person's turn that is resumed does not answer for an earlier turn that was cut off", async (t) => {
  const { simulation, host, a, b, read, ask, finish } = three(t);
  await ask(a, b);
  await host.showToolResult(b.id, "done");
  simulation.restart({ crash: true });
  host.beginTurn(b.id);
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  await finish(b, "for the person");
  assert.doesNotMatch(read(a), /for the person/);
});

test("a turn that was cut off has not failed once another run has seen it to its end", async (t) => {
  const { simulation, host, a, b, ask, finish } = three(t);
  const id = await ask(a, b);
  const [{ run: first }] = host.transcript(b.id);
  t.mock.method(host, "resultOf", async (_, run) =>
    run === first ? { kind: "failed", cause: "cut off" } : { kind: "done" },
  );
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  await finish(b, "NO_REPLY");
  await simulation.advance(5000);
  assert.equal(simulation.mail.messages.get(id).reply.state, "silent");
});

test("a report answers the question that started the turn, though another session asked in that turn too", async (t) => {
  const { mail, host, add, a, b, c, read, ask, finish } = three(t);
  await ask(a, b);
  await ask(c, b);
  await host.showToolResult(b.id, "done");
  const child = add("child", { parent: b, role: "leaf" });
  mail.provenance.noteSpawn(mail.provenance.current(b.id), child.id);
  host.beginTurn(child.id);
  await finish(b);
  host.endTurn(child.id);
  host.beginTurn(b.id, undefined, { follow: (run) => mail.questions.takeUpReport(run, child.id) });
  await finish(b, "the answer");
  assert.deepEqual([read(a).includes("the answer"), read(c).includes("the answer")], [true, false]);
});

test("a report has what its sub-agent was given, though a later turn of that sub-agent ended first", async (t) => {
  const { mail, host, add, a, b, c, ask, finish } = three(t, { visibility: "all" });
  await ask(a, b);
  const child = add("child", { parent: b, role: "leaf" });
  mail.provenance.noteSpawn(mail.provenance.current(b.id), child.id);
  host.beginTurn(child.id, undefined, { follow: (run) => mail.provenance.noteTask(run) });
  await mail.sender.send({ from: c, to: child, text: "for its task" });
  await host.showToolResult(child.id, "done");
  await finish(child);
  await finish(b);
  await mail.sender.send({ to: child, text: "more" });
  await finish(b);
  await finish(child);
  host.beginTurn(b.id, undefined, { follow: (run) => mail.provenance.noteReport(run, child.id) });
  const keys = mail.provenance.sourcesOf(b).via.map(({ key = "a script" }) => key);
  assert.deepEqual(keys.sort(), ["a script", a.key, c.key]);
});

test("one fault of the host does not end a message that has waited long for its run", async (t) => {
  const { simulation, mail, host, a, b, ask } = three(t);
  t.mock.method(host, "startTurn", async () => undefined);
  const trace = t.mock.method(host, "trace", async () => "pending");
  const id = await ask(a, b);
  await simulation.advance(16 * MINUTE);
  trace.mock.mockImplementationOnce(() => Promise.reject(new Error("the connection broke")));
  await simulation.advance(2000);
  assert.deepEqual([mail.messages.get(id).status, host.warnings.length], ["queued", 1]);
});

test("a report has what its sub-agent read in a turn that a crash kept from ending", async (t) => {
  const { simulation, host, add, b, c, finish } = three(t, { visibility: "all" });
  host.beginTurn(b.id);
  const child = add("child", { parent: b, role: "leaf" });
  simulation.mail.provenance.noteSpawn(simulation.mail.provenance.current(b.id), child.id);
  host.beginTurn(child.id);
  await simulation.mail.sender.send({ from: c, to: child, text: "for its task" });
  await host.showToolResult(child.id, "done");
  simulation.restart({ crash: true });
  host.beginTurn(child.id);
  await finish(child);
  const { provenance } = simulation.mail;
  host.beginTurn(b.id, undefined, { follow: (run) => provenance.noteReport(run, child.id) });
  assert.deepEqual(
    provenance.sourcesOf(b).via.map(({ key }) => key),
    [c.key],
  );
});

test("a resumed turn does not answer a question that a crash kept from its model", async (t) => {
  const { simulation, host, a, b, ask } = three(t);
  host.beginTurn(b.id);
  const id = await ask(a, b);
  const write = t.mock.method(host, "write", () => {});
  await host.showToolResult(b.id, "done");
  write.mock.restore();
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  const sent = await simulation.mail.sender.send({ from: b, to: a, text: "something else" });
  const { status, reply } = simulation.mail.messages.get(id);
  assert.deepEqual(
    [status, reply.state, simulation.mail.messages.get(sent.id).replyTo],
    ["queued", "working", undefined],
  );
});

test("an asker whose question joined another asker's turn is told nothing of that asker's answer", async (t) => {
  const { host, a, b, c, ask, finish, nextTurnOf } = three(t);
  await ask(a, b);
  const id = await ask(c, b);
  await host.showToolResult(b.id, "done");
  await finish(b, "for a");
  assert.equal(nextTurnOf(c), `[peers] Your message ${id} to "b" has no reply: its turn ended without an answer.`);
});

test("a resumed turn answers a question that stands whole in a tool's result from before the crash", async (t) => {
  const { simulation, host, a, b, ask } = three(t);
  host.beginTurn(b.id);
  const id = await ask(a, b);
  const callModel = t.mock.method(host, "callModel", async () => {});
  await host.showToolResult(b.id, "done");
  callModel.mock.restore();
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  await simulation.settled();
  const sent = await simulation.mail.sender.send({ from: b, to: a, text: "the answer" });
  const [answer, question] = [sent.id, id].map((each) => simulation.mail.messages.get(each));
  assert.deepEqual([answer.answer, question.reply], [true, { state: "answered", by: sent.id }]);
});

test("a send does not answer a question that was cut from a tool's result, whose own turn does", async (t) => {
  const { simulation, mail, host, a, b, read, ask, finish } = three(t);
  host.beginTurn(b.id);
  await ask(a, b);
  host.middleware = () => "cut";
  await host.showToolResult(b.id, "done");
  const sent = await mail.sender.send({ from: b, to: a, text: "something else" });
  assert.equal(mail.messages.get(sent.id).answer, undefined);
  await finish(b);
  await simulation.advance(5000);
  await finish(b, "the answer");
  await finish(a);
  assert.match(read(a), /the answer/);
});

test("a send does not answer a question in the result of a tool that was called together with it", async (t) => {
  const { mail, host, a, b, ask } = three(t);
  host.beginTurn(b.id);
  const id = await ask(a, b);
  assert.match(await mail.courier.mailForToolResult(mail.provenance.current(b.id), "done"), /question/);
  const sent = await mail.sender.send({ from: b, to: a, text: "something else" });
  assert.deepEqual([mail.messages.get(sent.id).answer, mail.messages.get(id).reply.state], [undefined, "working"]);
});

for (const why of ["names it", "comes from a runtime that the turn fell back on"]) {
  test(`a send answers a question in a tool's result with no model call reported, if it ${why}`, async (t) => {
    const { mail, host, a, b, ask } = three(t);
    host.beginTurn(b.id);
    const id = await ask(a, b);
    const run = mail.provenance.current(b.id);
    if (why !== "names it") mail.provenance.noteAttempt(run);
    await mail.courier.mailForToolResult(run, "done");
    const sent = await mail.sender.send({ from: b, to: a, text: "four", replyTo: why === "names it" ? id : undefined });
    assert.deepEqual(mail.messages.get(id).reply, { state: "answered", by: sent.id });
  });
}

test("a send that names a question which was cut short does not take the place of its answer", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t);
  host.beginTurn(b.id);
  const id = await ask(a, b, { text: "long ".repeat(1000) });
  host.middleware = (result) => result.slice(0, 600);
  await host.showToolResult(b.id, "done");
  await mail.sender.send({ from: b, to: a, text: "it was cut short", replyTo: id });
  for (const text of ["bye", "four"]) {
    await finish(b, text);
    await simulation.advance(5000);
  }
  assert.equal(mail.store.messages.text(mail.messages.get(id).reply.by), "four");
});

test("a send that names a question which was cut short answers no other question", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t);
  const first = await ask(a, b, { text: "two and two?" });
  const cut = await ask(a, b, { text: "long ".repeat(1000) });
  host.middleware = (result) => result.slice(0, 600);
  await host.showToolResult(b.id, "done");
  await mail.sender.send({ from: b, to: a, text: "it was cut short", replyTo: cut });
  await finish(b, "four");
  await simulation.advance(5000);
  assert.equal(mail.store.messages.text(mail.messages.get(first).reply.by), "four");
});

test("a session that replaces a receiver does not sign the final text of the one before it", async (t) => {
  const { mail, host, add, a, b, ask, finish } = three(t);
  const id = await ask(a, b);
  t.mock.method(host, "hasDelegatedWork", async () => (host.directory.delete(b.id), add("b"), false));
  await finish(b, "the answer");
  assert.equal(mail.messages.get(id).reply.state, "silent");
});

for (const isAnswer of [false, true]) {
  test(`after a crash, a native ${isAnswer ? "answer that asks gets no" : "question gets the"} final text`, async (t) => {
    const { simulation, mail, host, a, b, ask, finish } = three(t);
    if (isAnswer) await ask(a, b);
    const id = await ask(b, a, { useNativeDelivery: () => true });
    const follow = (run) => mail.courier.deliveries.offerNatively(run, mail.messages.get(id));
    host.beginTurn(a.id, { run: "native", prompt: `<peer-message id=${id}` }, { follow });
    simulation.restart({ crash: true });
    host.beginTurn(a.id, undefined, { fresh: false });
    await finish(a, "a final text");
    await simulation.advance(5000);
    assert.equal(simulation.mail.messages.get(id).reply.state, isAnswer ? "silent" : "answered");
  });
}

test("a send that names a message which was cut short, and has since come whole, answers the open question", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t);
  host.beginTurn(b.id);
  const long = await ask(a, b, { wantsReply: false, text: "long ".repeat(1000) });
  const { middleware } = host;
  host.middleware = (result) => result.slice(0, 600);
  await host.showToolResult(b.id, "done");
  host.middleware = middleware;
  await finish(b, "done");
  await simulation.advance(15_000);
  assert.partialDeepStrictEqual(mail.messages.get(long), { cut: true, status: "delivered" });

  const question = await ask(a, b, { text: "and?" });
  await host.showToolResult(b.id, "done");
  const { id } = await mail.sender.send({ from: b, to: a, text: "the answer", replyTo: long });
  assert.deepEqual(mail.messages.get(question).reply, { state: "answered", by: id });
});

for (const [how, end, why] of [
  ["archived", (_, session) => (session.archived = true), /its answer was refused \(unreachable\)/],
  ["deleted", (host, session) => host.directory.delete(session.id), /ended before its answer could be sent/],
]) {
  test(`a conversation's record says why an answer did not go to a session that was ${how}`, async (t) => {
    const { mail, host, a, b, ask, finish } = three(t);
    const id = await ask(a, b, { converse: true });
    await finish(b, "Which one?");
    const answer = mail.messages.get(id).reply.by;
    end(host, b);
    await finish(a, "The second.");
    assert.match(mail.messages.get(answer).reply.why, why);
  });
}
