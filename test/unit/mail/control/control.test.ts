/** Following, cancelling, stopping and pausing tasks. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS } from "../../../../plugin/operator/operations.ts";
import { Team } from "../../../harness/team.ts";
import { FULL, three } from "../../tools/setup.ts";

const DAY = 86_400_000;

function setUp(t, policy?) {
  const world = three(t, policy);
  const { simulation, host, call } = world;
  const run = (name, params = {}, more = {}) => {
    const context = { mail: simulation.mail, by: "the owner", admin: true, mask: (text) => text, checks: [], ...more };
    return OPERATIONS.find((each) => each.name === name).run(context, params);
  };
  const send = async (from, to, more = {}) => {
    if (!host.busy(from)) host.beginTurn(from.id);
    const receipt = await call(from, "peers_send", { to: to.name, message: `to ${to.name} ${host.newId()}`, ...more });
    await simulation.tick();
    return receipt;
  };
  const taskOf = async (id) => (await run("tasks", { id })).tasks[0];
  const progress = (id) => simulation.mail.questions.receiptOf(simulation.mail.messages.get(id)).progress;
  const report = (session, tokens) =>
    simulation.mail.tasks.noteTokens(simulation.mail.provenance.current(session.id), tokens);
  return { ...world, run, send, taskOf, progress, report };
}

test("a turn that sends nothing writes nothing, and a refused send begins no task", async (t) => {
  const { mail, host, a, finish, run, call } = setUp(t);
  const write = t.mock.method(mail.store, "run");
  host.beginTurn(a.id);
  await finish(a, "hello");
  assert.equal(write.mock.callCount(), 0);
  assert.equal((await call(a, "peers_send", { to: "nobody", message: "hello" })).task, undefined);
  assert.deepEqual((await run("tasks")).tasks, []);
});

test("an asker gets the result of a receiver that had to ask a third session, and the task then ends", async (t) => {
  const { host, a, b, c, ask, finish, read, taskOf, progress } = setUp(t);
  host.origins.set(a.id, { by: "owner", isPerson: true, text: "How many are in stock?" });
  host.beginTurn(a.id);
  const question = await ask(a, b, { text: "the stock?" });
  await finish(a);
  await ask(b, c);
  await finish(b, "I have asked c");
  assert.equal(progress(question), "working");
  await finish(c, "fourteen");
  assert.match(read(b), /final answer goes back to the session whose question/);
  await finish(b, "14 in all");
  assert.match(read(a), /14 in all[^]*It answers your message that began: "the stock\?"/);
  assert.doesNotMatch(read(a), /I have asked/);
  await finish(a);
  assert.partialDeepStrictEqual(await taskOf(question), {
    ...{ state: "done", sessionNames: ["a", "b", "c"], modelCalls: 5, tokens: null, unmetered: 5 },
    origin: { by: "owner", session: a.id, text: "How many are in stock?" },
  });
});

test("an asker and a side session that answer each other with questions do not wait for each other", async () => {
  using team = new Team();
  const { desk, ops } = team;
  const side = await team.send(desk, ops, { wantsReply: true });
  await team.send(side, desk, { wantsReply: true });
  await team.finish(side);
  await team.send(desk, ops, { wantsReply: true });
  for (let round = 0; round < 5; round++) for (const session of [desk, side]) await team.finish(session);
  assert.deepEqual(team.mail.tasks.allOpen(), []);
});

test("the earlier text is the answer if the third session gives none", async (t) => {
  const { a, b, c, ask, finish, read, simulation } = setUp(t);
  await ask(a, b);
  await ask(b, c);
  await finish(b, "all I know");
  await finish(c, "NO_REPLY");
  await simulation.advance(2000);
  assert.match(read(a), /all I know/);
});

for (const [finalText, texts] of [
  ["sum 61", ["on it", "sum 61"]],
  ["on it", ["on it"]],
  ["REPLY_SKIP", ["on it"]],
]) {
  test(`after an acknowledgement by the tool, the final text "${finalText}" arrives once if it is new`, async (t) => {
    const { a, b, ask, send, finish, read, progress } = setUp(t);
    const question = await ask(a, b);
    assert.match((await send(b, a, { message: "on it" })).next, /final answer still goes back/);
    await finish(b, finalText);
    await finish(a);
    assert.deepEqual([read(a).match(/^(on it|sum 61)$/gm), progress(question)], [texts, "answered"]);
  });
}

test("a coordinator sees its open questions, cancels one with all that it caused, and gets the other's result", async (t) => {
  const { host, add, a, b, c, ask, call, finish, read, progress, taskOf } = setUp(t);
  const d = add("d");
  host.beginTurn(a.id);
  const [first, second] = [await ask(a, b, { text: "part one" }), await ask(a, c, { text: "part two" })];
  const onward = await ask(b, d);
  const open = async () => (await call(a, "peers_status")).openQuestions.map(({ id, text }) => [id, text]);
  assert.deepEqual(await open(), [
    [first, "part one"],
    [second, "part two"],
  ]);

  assert.match((await call(c, "peers_send", { cancel: first })).error, /not sent a message with that id/);
  assert.match((await call(a, "peers_send", { cancel: "nosuch" })).error, /not sent a message with that id/);
  assert.equal(host.busy(b), true);
  assert.equal((await call(a, "peers_send", { cancel: first })).cancelled, true);
  assert.deepEqual(
    [a, b, c, d].map((one) => host.busy(one)),
    [true, false, true, false],
  );
  assert.deepEqual([first, onward].map(progress), ["stopped", "stopped"]);
  assert.deepEqual(await open(), [[second, "part two"]]);

  await finish(a);
  await finish(c, "two is done");
  assert.equal((await call(a, "peers_send", { cancel: first })).cancelled, false);
  await finish(a);
  assert.deepEqual([read(a).match(/two is done/g).length, (await taskOf(first)).state], [1, "done"]);
});

test("a stop leaves the asking person's turn and other tasks, and nothing of it wakes anyone", async (t) => {
  const { simulation, mail, host, add, a, b, c, send, run, finish, read } = setUp(t);
  const [ops, other] = [add("ops", FULL), add("other")];
  const { task } = await send(a, b, { notifyWhenIdle: true });
  const held = await send(b, ops);
  const unrelated = await send(other, c);
  const queued = await send(b, c, { when: "idle" });
  const { stopped } = await run("stop", { session: "b" });
  assert.partialDeepStrictEqual(stopped, [{ id: task, aborted: ["b"], withdrawn: [held.id, queued.id] }]);
  assert.deepEqual(
    [a, b, c].map((one) => host.busy(one)),
    [true, false, true],
  );
  assert.equal((await send(a, c)).reason, "stopped");
  for (const session of [a, c, other]) await finish(session);
  await simulation.advance(DAY);
  assert.deepEqual(
    [a, b, c].map((one) => host.busy(one)),
    [false, false, false],
  );
  assert.doesNotMatch(read(a), /idle notice/);
  assert.deepEqual(mail.tasks.allOpen(), []);
  assert.deepEqual(await run("stop", { task }), { stopped: [], state: "stopped" });
  assert.deepEqual(await run("stop", { task: unrelated.task }), { stopped: [], state: "done" });
  await assert.rejects(run("stop", { task: "nosuch" }), /no task has the id "nosuch"/);
});

test("a turn that a crash resumes is stopped again, even if the crash came before the first abort", async (t) => {
  const { simulation, host, a, b, send } = setUp(t);
  const { task } = await send(a, b);
  simulation.mail.tasks.change(task, () => ({ stopped: { at: host.now(), by: "the owner" } }));
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  assert.equal(simulation.mail.tasks.stopsRun(simulation.mail.provenance.current(b.id)), true);
  await simulation.tick();
  assert.equal(host.busy(b), false);
});

test("another's turn that a stopped message had joined is told once, and goes on", async (t) => {
  const { mail, host, a, b, send, run } = setUp(t);
  host.beginTurn(b.id);
  const { id, task } = await send(a, b);
  await host.showToolResult(b.id, "done");
  await run("stop", { task });
  const turn = mail.provenance.current(b.id);
  assert.deepEqual([mail.control.newlyStoppedIn(turn)?.id, mail.control.newlyStoppedIn(turn)], [id, undefined]);
  assert.equal(mail.tasks.stopsRun(turn), false);
});

test("a pause outlasts a restart and queueExpiry, and lets only a person's message through", async (t) => {
  const { simulation, a, b, send, run, read, finish, taskOf } = setUp(t);
  await run("pause");
  const { id, next } = await send(a, b, { message: "from a", timeoutSeconds: 60 });
  assert.match(next, /paused/);
  await finish(a);
  simulation.restart({ crash: true });
  await run("send", { to: "b", text: "from a person" });
  await simulation.tick();
  await simulation.advance(3 * DAY);
  await finish(b);
  assert.deepEqual([read(b).match(/from a.*/g), (await taskOf(id)).waitsFor], [["from a person"], [{ for: "pause" }]]);
  assert.equal((await run("resume")).changed, true);
  await simulation.tick();
  assert.match(read(b), /^from a$/m);
  assert.equal((await run("resume")).changed, false);
});

for (const limit of ["maxTaskTokens", "maxDailyTokens"]) {
  test(`work waits at ${limit} and not below it, and the owner is asked once`, async (t) => {
    const { mail, simulation, host, a, b, c, send, run, report, finish, taskOf } = setUp(t, {
      limits: { [limit]: 100 },
    });
    const { task } = await send(a, b);
    report(a, 5000);
    await finish(a);
    report(b, 99);
    await send(b, c);
    assert.equal(host.busy(c), true);
    await finish(b);
    report(c, 1);
    await send(c, a, { when: "next-turn" });
    host.beginTurn(b.id);
    await send(c, b, { when: "idle" });
    await finish(c);
    await finish(b);
    await simulation.advance(10_000);
    assert.equal(host.busy(b), false);
    assert.deepEqual(
      mail.outbox.owners.due.all().map((item) => item.limit),
      [limit],
    );
    assert.partialDeepStrictEqual(await taskOf(task), { state: "waiting", tokens: 5100, waitsFor: [{ for: limit }] });
    await run("resume", limit === "maxTaskTokens" ? { task } : {});
    await simulation.tick();
    assert.equal(host.busy(b), true);
  });
}

test("two sessions that thank each other are one failed task, and one post", async (t) => {
  const { mail, a, b, send, finish, run, taskOf } = setUp(t, { limits: { maxChain: 4 } });
  let last;
  for (const [from, to] of [
    [a, b],
    [b, a],
    [a, b],
    [b, a],
    [a, b],
  ]) {
    last = await send(from, to, { when: "idle" });
    if (last.status === "refused") await send(from, to);
    await finish(from);
  }
  assert.equal(last.reason, "chain-limit");
  assert.deepEqual(
    mail.outbox.owners.due.all().map(({ limit }) => limit),
    ["maxChain"],
  );
  const { exchanges } = await run("digest");
  assert.deepEqual([exchanges.length, (await taskOf(exchanges[0].task)).state], [1, "failed"]);
});

test("`when` keeps a message out of a running turn, or starts no turn", async (t) => {
  const { host, a, b, c, send, finish, read, call } = setUp(t);
  host.beginTurn(b.id);
  await send(a, b, { message: "for later", when: "idle" });
  await host.showToolResult(b.id, "done");
  assert.doesNotMatch(read(b), /for later/);
  await finish(b);
  assert.match(read(b), /for later/);
  await send(a, c, { when: "next-turn" });
  assert.equal(host.busy(c), false);
  assert.match(
    (await call(a, "peers_send", { to: "c", message: "x", when: "next-turn", timeoutSeconds: 5 })).error,
    /wakes nobody/,
  );
});

test("the note of a denial reaches the sender as a person's words, in the same task", async (t) => {
  const { simulation, mail, add, a, send, run, finish, read } = setUp(t);
  const { id, task } = await send(a, add("ops", FULL));
  await finish(a);
  await run("deny", { id, note: "No, use staging" });
  await simulation.tick();
  assert.match(
    read(a),
    /A person who runs this gateway sent you this[^]*I have denied your message .* No, use staging/,
  );
  assert.equal(mail.provenance.placeOf(mail.provenance.current(a.id)).task, task);
});

test("an answer whose asker was deleted is logged, and is due to the owners", async (t) => {
  const { mail, host, a, b, ask, finish, run } = setUp(t);
  await ask(a, b);
  host.directory.delete(a.id);
  await finish(b, "the figure");
  const [{ message }] = mail.outbox.owners.due.all();
  assert.equal((await run("log", { id: message })).entries[0].preview, "the figure");
});

test("a sub-agent that a late approval wakes reports, and its parent's answer waits for that", async (t) => {
  const { simulation, mail, host, add, a, b, ask, finish, read, run } = setUp(t);
  await ask(a, b);
  const child = add("child", { parent: b, role: "leaf" });
  const [from, to] = [b, child].map(({ id, key, name }) => ({ id, key, name }));
  mail.tasks.noteSpawn(from, to);
  host.beginTurn(child.id, undefined, { follow: (turn) => mail.provenance.noteTask(turn) });
  const ruling = { status: "held", reason: "rule" };
  const hold = mail.holds.calls.hold({
    caller: child,
    tool: "exec",
    args: {},
    from: to,
    to,
    sender: mail.policy.partyOf(child),
    ruling,
  });
  await finish(child, "it waits");
  await finish(b, "the child waits");
  await run("approve", { id: hold.id });
  await simulation.tick();
  await finish(child, "it ran");
  assert.match(read(b), /it ran/);
  await finish(b, "all done");
  assert.deepEqual(read(a).match(/all done|child waits/g), ["all done"]);
});

test("nothing that an open task needs is pruned, and an ended task goes with the log", async (t) => {
  const { simulation, mail, host, add, a, b, send, finish, taskOf } = setUp(t);
  host.origins.set(a.id, { by: "owner", text: "the request" });
  const { task } = await send(a, b);
  const child = add("child", { parent: b, role: "leaf" });
  mail.tasks.noteSpawn({ id: b.id, name: "b" }, { id: child.id, name: "child" });
  await simulation.advance(2 * DAY);
  mail.upkeep.prune({ texts: 0, log: 0 });
  assert.equal(mail.provenance.spawnOf(child.id).task, task);
  for (const session of [a, b]) await finish(session);
  await simulation.tick();
  await simulation.advance(1000);
  mail.upkeep.prune({ texts: 0, log: DAY });
  assert.equal((await taskOf(task)).origin.text, undefined);
  await simulation.advance(2 * DAY);
  mail.upkeep.prune({ texts: 0, log: DAY });
  await assert.rejects(taskOf(task), /no task has the id/);
});

test("a chat that its agent may overhear is not shown a stranger's request", async (t) => {
  const { mail, a, b, run } = setUp(t);
  await mail.sender.send({ to: b, text: "from a script" });
  const textFor = async (context) => (await run("tasks", {}, context)).tasks[0].origin.text;
  assert.deepEqual([await textFor({}), await textFor({ here: a.id })], ["from a script", undefined]);
});
