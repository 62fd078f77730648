/** Which message is an answer, when it is owed, and where it goes. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { decide } from "../../../../plugin/mail/decision/decide.ts";
import { receiptOf } from "../../../../plugin/mail/text/receipt.ts";
import { FULL, three } from "../../tools/setup.ts";

const HOUR = 3_600_000;

test("a rule can hold a question and let its answer through, once and however late", async (t) => {
  const rules = [
    { id: "questions", answer: false, inbound: "hold" },
    { id: "answers", answer: true, inbound: "accept" },
  ];
  const { simulation, mail, a, b, read, ask, finish } = three(t, { rules });
  const question = await ask(a, b);
  assert.equal(mail.messages.get(question).rule, "questions");
  await mail.holds.approve(question, { by: "a person" });
  await simulation.settled();
  await finish(b, "NO_REPLY");

  const reply = (text) => mail.sender.send({ from: b, to: a, text, replyTo: question });
  assert.deepEqual([(await reply("first")).rule, (await reply("second")).rule], ["answers", "questions"]);
  await simulation.settled();
  assert.match(read(a), /first/);
});

test("in a conversation only the receiver's turns are answers", async (t) => {
  const { mail, a, b, ask, finish } = three(t);
  const answers = [];
  mail.events.on("message", ({ answer = false }, before) => before || answers.push(answer));
  await ask(a, b, { converse: true });
  for (const speaker of [b, a, b]) await finish(speaker, `turn ${answers.length}`);
  assert.deepEqual(answers, [false, true, false, true]);
});

for (const inResult of [true, false]) {
  test(`an answer ${inResult ? "in a result" : "that comes late"} cannot claim the asker's final text`, async (t) => {
    const { simulation, mail, host, a, b, c, read, ask, finish, call } = three(t);
    if (inResult) await ask(c, a);
    const result = inResult ? call(a, "peers_send", { to: "b", message: "question", timeoutSeconds: 60 }) : ask(a, b);
    await simulation.settled();
    await mail.sender.send({ from: b, to: a, text: "tell me more", converse: true });
    if (inResult) await host.showToolResult(a.id, JSON.stringify(await result));
    await finish(b);
    await finish(a, "for someone else");
    assert.match(read(a), /tell me more/);
    assert.doesNotMatch(read(b), /for someone else/);
    assert.equal(read(c).includes("for someone else"), inResult);
  });
}

test("each session in a ring of waits that has a question to read stops waiting", async (t) => {
  const { simulation, host, a, b, c, call, read } = three(t);
  for (const { id } of [a, b, c]) host.beginTurn(id);
  const pairs = [
    [a, "b"],
    [b, "c"],
    [c, "a"],
  ];
  const results = await Promise.all(
    pairs.map(([from, to]) => call(from, "peers_send", { to, message: `meant for ${to}`, timeoutSeconds: 3600 })),
  );
  for (const { next } of results) assert.match(next, /a question waits for you/);
  await host.showToolResult(a.id, "");
  await simulation.settled();
  assert.match(read(a), /meant for a/);
});

test("a wait ends before the gateway's watchdog would abort the turn", async (t) => {
  const { simulation, a, call } = three(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const result = call(a, "peers_send", { to: "b", message: "question", timeoutSeconds: 3600 });
  await simulation.settled();
  t.mock.timers.tick(899_000);
  assert.match((await result).next, /reply pending/);
});

test("a thread that asks gets its answer, and takes no other mail", async (t) => {
  const { mail, add, a, b, read, ask, finish } = three(t);
  const thread = add("a:thread:1", { threadOf: a.id });
  await ask(thread, b);
  await finish(b, "the answer");
  assert.deepEqual([read(thread).includes("the answer"), read(a)], [true, ""]);
  assert.equal((await mail.sender.send({ from: b, to: thread.key, text: "more" })).reason, "thread-target");
});

test("with threads allowed, a thread takes mail and its own replies", async (t) => {
  const { mail, add, a, b } = three(t, { threads: "allow" });
  const thread = add("a:thread:1", { threadOf: a.id });
  assert.equal((await mail.sender.send({ from: b, to: thread.key, text: "hello" })).status, "queued");
  const { id } = await mail.sender.send({ from: thread, to: b, text: "hello" });
  assert.equal(mail.messages.get(id).replyAddress, thread.id);
});

for (const wantsReply of [true, false]) {
  test(`the sender of ${wantsReply ? "a question" : "a plain message"} learns why the receiver's turn failed`, async (t) => {
    const { mail, host, a, b, read, ask, finish } = three(t);
    t.mock.method(host, "resultOf", async () => ({ kind: "failed", cause: "HTTP 429" }));
    const id = await ask(a, b, { wantsReply });
    await finish(b);
    host.beginTurn(a.id);
    assert.equal(receiptOf(mail.messages.get(id)).failure, "HTTP 429");
    assert.equal(mail.ledger.entries({ id, limit: 1 })[0].detail, "HTTP 429");
    assert.match(read(a), /turn failed \(HTTP 429\)/);
  });
}

test("work that never ends fails after a day", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t);
  t.mock.method(host, "hasDelegatedWork", async () => true);
  const id = await ask(a, b);
  await finish(b, "wait for it");
  await simulation.advance(23 * HOUR);
  assert.equal(mail.messages.get(id).reply.state, "delegated");
  await simulation.advance(HOUR);
  assert.match(receiptOf(mail.messages.get(id)).failure, /within a day/);
});

test("a transcript that cannot be read holds up a receiver's mail for no more than a quarter of an hour", async (t) => {
  const { simulation, host, a, b, read, ask } = three(t);
  host.refusesTurns = true;
  const stuck = await ask(a, b);
  host.refusesTurns = false;
  t.mock.method(host, "trace", () => Promise.reject(new Error("it is in cold storage")));
  await ask(a, b, { text: "later" });
  await simulation.advance(15 * 60_000 + 1000);
  assert.match(receiptOf(simulation.mail.messages.get(stuck)).next, /could not tell: it is in cold storage/);
  assert.match(read(b), /later/);
});

test("a write from an old snapshot changes nothing", async (t) => {
  const { simulation, mail, host, a, b, ask } = three(t);
  host.connected = false;
  const snapshot = mail.messages.get(await ask(a, b));
  host.connected = true;
  await simulation.tick();
  assert.throws(
    () => mail.courier.deliveries.offerAsPrompt("another run", [snapshot]),
    /has changed since it was read/,
  );
  assert.equal(mail.messages.get(snapshot.id).status, "delivered");
});

test("the envelope names a tool that the receiver has, and says when no reply can reach the sender", async (t) => {
  const { simulation, mail, host, add, a, b, c, read, ask } = three(t);
  t.mock.method(host, "hasTool", (_session, tool) => tool === "sessions_send");
  await ask(a, b, { wantsReply: false });
  assert.match(read(b), /sessions_send \{"sessionKey":"agent:main:a"/);

  await ask(add("cron:job:run:1", { kind: "cron" }), c, { wantsReply: false });
  assert.match(read(c), /scheduled job, so do not reply/);

  host.connected = false;
  await mail.sender.send({ from: b, to: a, text: "goodbye" });
  host.directory.delete(b.id);
  host.connected = true;
  await simulation.tick();
  assert.match(read(a), /sender has ended/);
});

test("the envelope says that a person let a message through", async (t) => {
  const { simulation, mail, add, a, read, ask } = three(t);
  const ops = add("ops", FULL);
  await mail.holds.approve(await ask(a, ops), { by: "a person" });
  await simulation.settled();
  assert.match(read(ops), /held, and a person let it through\. That does not approve/);
});

test("each logged decision can be made again from its input, which holds no text", async (t) => {
  const { mail, add, a, b, ask, finish } = three(t, { rules: [{ id: "no", from: { key: "*:c" }, inbound: "refuse" }] });
  await ask(a, add("ops", FULL), { text: "secret words" });
  await ask(add("c"), b, { text: "secret words" });
  await ask(a, b, { text: "secret words" });
  await finish(b, "secret answer");
  const judged = mail.ledger.entries({ limit: 100 }).filter(({ input }) => input);
  assert.deepEqual(
    judged.map(({ input }) => decide(mail.policy, input).status),
    ["held", "refused", "queued", "queued"],
  );
  assert.deepEqual(
    judged.map(({ status }) => status),
    ["held", "refused", "queued", "queued"],
  );
  assert.doesNotMatch(JSON.stringify(judged), /secret/);
});

/** `parent`, in its turn, spawns a child. The function that this gives has the child report, and `parent` answer. */
function delegating({ mail, host, finish }, t) {
  const running = new Set();
  t.mock.method(host, "hasDelegatedWork", async () => running.size > 0);
  return (parent, child) => {
    running.add(child);
    mail.provenance.noteSpawn(mail.provenance.current(parent.id), child);
    return (text) => {
      running.delete(child);
      host.beginTurn(parent.id);
      const run = mail.provenance.current(parent.id);
      mail.provenance.noteReport(run, child);
      mail.questions.takeUpReport(run, child);
      return finish(parent, text);
    };
  };
}

test("two askers in one chain each get the result of the sub-agent that was spawned for them", async (t) => {
  const world = three(t);
  const { a, b, c, read, ask, finish } = world;
  const spawn = delegating(world, t);
  const sources = { via: [], chains: ["shared"], foreign: true };
  const reports = [];
  for (const asker of [a, c]) {
    await ask(asker, b, { sources });
    reports.push(spawn(b, `child for ${asker.name}`));
    await finish(b);
  }
  await reports[1]("result for c");
  await reports[0]("result for a");
  assert.deepEqual(
    [a, c].map((asker) => read(asker).match(/result for ./g)),
    [["result for a"], ["result for c"]],
  );
});

/** Two questions whose turn said "four" while a sub-agent was at work. `goOn` starts a turn for one of them alone. */
async function twoDelegatedQuestions(t) {
  const world = three(t);
  const { mail, host, a, b, ask, finish } = world;
  const hasDelegatedWork = t.mock.method(host, "hasDelegatedWork", async () => true);
  host.beginTurn(b.id);
  const ids = [await ask(a, b, { text: "first" }), await ask(a, b, { text: "second" })];
  await finish(b);
  await finish(b, "four");
  const goOn = (id) => {
    host.beginTurn(b.id);
    const question = mail.messages.get(id);
    const runs = [...question.reply.runs, mail.provenance.current(b.id).id];
    mail.ledger.amend(question, { reply: { ...question.reply, state: "working", runs } });
  };
  const answers = () => ids.map((id) => mail.messages.text(mail.messages.get(id).reply.by));
  return { ...world, ids, goOn, answers, endDelegation: () => hasDelegatedWork.mock.restore() };
}

for (const [lastText, expected] of [
  ["REPLY_SKIP", ["four", "four"]],
  ["five", ["four", "five"]],
]) {
  test(`each final text is sent once when one of two questions goes on in a turn that says ${lastText}`, async (t) => {
    const { simulation, a, b, read, finish, ids, goOn, answers, endDelegation } = await twoDelegatedQuestions(t);
    goOn(ids[1]);
    endDelegation();
    await simulation.advance(5000);
    await finish(b, lastText);
    await finish(a);
    assert.deepEqual(answers(), expected);
    assert.deepEqual(read(a).match(/four|five/g), [...new Set(expected)]);
  });
}

test("one final text is sent once, as a reply to the later question, when both go on in different turns", async (t) => {
  const { simulation, mail, a, b, read, finish, ids, goOn, endDelegation } = await twoDelegatedQuestions(t);
  goOn(ids[0]);
  await finish(b, "REPLY_SKIP");
  goOn(ids[1]);
  endDelegation();
  await simulation.advance(5000);
  await finish(b, "REPLY_SKIP");
  await finish(a);
  assert.deepEqual(read(a).match(/four/g), ["four"]);
  assert.equal(mail.messages.get(mail.messages.get(ids[0]).reply.by).replyTo, ids[1]);
});

test("one final text is sent once, though one of its questions still waits for a held call", async (t) => {
  const { simulation, mail, a, b, read, finish, ids, goOn, endDelegation } = await twoDelegatedQuestions(t);
  goOn(ids[1]);
  const { id } = mail.provenance.current(b.id);
  const isPending = t.mock.method(mail.questions, "canWake", ({ reply }) => reply.runs.includes(id));
  endDelegation();
  await finish(b, "REPLY_SKIP");
  isPending.mock.restore();
  await simulation.advance(5000);
  await finish(a);
  await finish(a);
  assert.deepEqual(read(a).match(/four/g), ["four"]);
});

test("an answer does not wait for a question that was cut from its turn, nor for the next turn", async (t) => {
  const { simulation, mail, host, a, b, ask } = three(t);
  const ids = [await ask(a, b, { text: "first" }), await ask(a, b, { text: "second" })];
  host.middleware = () => "cut";
  await host.showToolResult(b.id, "done");
  host.endTurn(b.id, "four");
  host.beginTurn(b.id);
  await simulation.advance(2000);
  assert.deepEqual(
    ids.map((id) => mail.messages.get(id).reply.state),
    ["answered", "working"],
  );
});

test("one answer to two questions has what the turns of both had read", async (t) => {
  const { simulation, mail, host, add, a, b, c, ask, finish } = three(t, { visibility: "all" });
  const hasDelegatedWork = t.mock.method(host, "hasDelegatedWork", async () => true);
  const first = await ask(a, b, { text: "first" });
  await mail.sender.send({ from: c, to: b, text: "for the first" });
  await host.showToolResult(b.id, "done");
  mail.marks.add(b, [{ name: "payroll", steps: [] }]);
  await finish(b);
  await simulation.advance(1000);
  b.startedAt = host.now();
  await simulation.advance(1000);
  await ask(a, b, { text: "second" });
  await finish(b);
  const child = add("child", { parent: b, role: "leaf" });
  host.beginTurn(b.id, undefined, { follow: (run) => mail.questions.takeUpReport(run, child.id) });
  hasDelegatedWork.mock.restore();
  await finish(b, "four");
  const { via, sender } = mail.messages.get(mail.messages.get(first).reply.by);
  assert.deepEqual([mail.marks.namesOf(b), sender.marks], [[], ["payroll"]]);
  assert.deepEqual(
    via.map(({ key }) => key),
    [a.key, c.key],
  );
});

for (const [ownText, expected] of [
  ["four", "four"],
  ["REPLY_SKIP", undefined],
  ["", "other work"],
]) {
  test(`after "${ownText}", a report on other work leaves the answer ${expected}`, async (t) => {
    const world = three(t);
    const { host, a, b, read, ask, finish } = world;
    host.beginTurn(b.id);
    const report = delegating(world, t)(b, "child");
    await finish(b);
    await ask(a, b);
    await finish(b, ownText);
    assert.equal(read(a), "");
    await report("other work");
    assert.equal(/four|other work/.exec(read(a))?.[0], expected);
  });
}

for (const ownText of ["said at once", ""]) {
  test(`the gateway passes on a native question's own turn ("${ownText}"), and the plugin only a later one`, async (t) => {
    const world = three(t);
    const { simulation, a, b, read, ask, finish } = world;
    const spawn = delegating(world, t);
    await ask(a, b, { useNativeDelivery: () => true });
    await simulation.tick();
    const report = spawn(b, "child");
    await finish(b, ownText);
    await report("from the report");
    assert.equal(/said at once|from the report/.exec(read(a))?.[0], ownText ? undefined : "from the report");
  });
}

test("each of two questions in one turn can have its own answer, however long the turn takes", async (t) => {
  const { simulation, mail, host, a, b, ask, finish } = three(t, { limits: { queueExpiry: "10m" } });
  host.beginTurn(b.id);
  const questions = [await ask(a, b), await ask(a, b, { text: "another" })];
  await finish(b);
  await simulation.advance(HOUR);
  for (const replyTo of questions) {
    const { id } = await mail.sender.send({ from: b, to: a, text: "yes", replyTo });
    assert.deepEqual([mail.messages.get(id).answer, mail.messages.get(replyTo).reply.by], [true, id]);
  }
});

test("a conversation does not take a final text that is owed to another asker", async (t) => {
  const { simulation, host, a, b, c, read, ask, finish, call } = three(t);
  await ask(c, a);
  const result = call(a, "peers_send", { to: "b", message: "question", timeoutSeconds: 60, converse: true });
  await simulation.settled();
  await finish(b, "advice");
  await host.showToolResult(a.id, JSON.stringify(await result));
  await finish(a, "owed to c");
  assert.deepEqual([read(c).includes("owed to c"), read(b).includes("owed to c")], [true, false]);
});

test("a sub-agent's report keeps the via of its spawn, whatever it read later", async (t) => {
  const { mail, host, add, a, b, ask, finish } = three(t);
  const child = add("child", { parent: b, role: "leaf" });
  await ask(a, b, { wantsReply: false });
  mail.provenance.noteSpawn(mail.provenance.current(b.id), child.id);
  await finish(b);
  await ask(b, child, { wantsReply: false });
  await finish(child);
  host.beginTurn(b.id);
  mail.provenance.noteReport(mail.provenance.current(b.id), child.id);
  assert.ok(mail.provenance.sourcesOf(b).via.some(({ id }) => id === a.id));
});

test("each job's first run joins the chain that set it up, and its later runs do not", (t) => {
  const { mail, b } = three(t);
  for (const text of ["water the plants", "feed the cat"]) mail.provenance.jobs.add(b.id, { chain: "ring", text });
  const chainsOf = (prompt, n) => {
    const run = mail.provenance.enter(b.id, `run ${n}`, { fresh: true });
    mail.provenance.jobs.noteRun(run, prompt);
    return mail.provenance.sourcesOfRun(run).chains;
  };
  assert.deepEqual(["water the plants", "water the plants", "feed the cat"].map(chainsOf), [["ring"], [], ["ring"]]);
});

test("a sub-agent whose spawn could not be noted passes nothing on in that turn", async (t) => {
  const { mail, host, add, a, b, ask } = three(t);
  const child = add("child", { parent: b, role: "leaf" });
  await ask(a, b);
  const broken = t.mock.method(mail.store.table("inherited-sources"), "put", () => assert.fail("the store is full"));
  assert.throws(() => mail.provenance.noteSpawn(mail.provenance.current(b.id), child.id), /full/);
  broken.mock.restore();
  host.beginTurn(child.id);
  assert.match(
    (await mail.sender.send({ to: child, text: "hello", ownChild: true })).next,
    /Not sent.*what this turn has read/,
  );
});

for (const mayAnswer of [true, false]) {
  test(`after a crash, a turn that ${mayAnswer ? "resumes" : "only might resume"} another has its chain`, async (t) => {
    const { simulation, a, b, ask } = three(t);
    const question = await ask(a, b);
    simulation.restart({ crash: true });
    const { provenance, questions } = simulation.mail;
    const run = provenance.enter(b.id, "next", { mayAnswer });
    assert.deepEqual([provenance.sourcesOfRun(run).chains, questions.takesFinalText(run)], [[question], mayAnswer]);
  });
}
