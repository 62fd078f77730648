/** The smallest case of each fault that soaking or mutation has shown, where a fixture cannot express it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { peerOf } from "../../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import { peersSend } from "../../../plugin/tools/send.ts";
import { decide, memory, session, stack, verdict } from "../policy/setup.ts";

const fails = () => assert.fail("the disk is gone");

function twoSessions(t, policy = {}) {
  const simulation = new Simulation({ policy });
  t.after(() => simulation[Symbol.dispose]());
  const [a, b] = [peerOf("a", { project: "a" }), peerOf("b", { project: "b" })];
  for (const session of [a, b]) simulation.host.directory.add(session);
  const { mail, host } = simulation;
  return { simulation, mail, host, a, b, statusOf: ({ id }) => simulation.mail.messages.get(id).status };
}

test("an approved message does not pass a refusal that the store cannot give just now", async (t) => {
  const { simulation, mail, host, a, b, statusOf } = twoSessions(t);
  mail.sessionSettings.set(b, "hold");
  const held = await mail.sender.send({ from: a, to: b, text: "hello" });
  await mail.holds.approve(held.id, { by: "a person" });
  mail.sessionSettings.set(b, "refuse");
  const unreadable = t.mock.method(mail.sessionSettings, "get", fails);
  await simulation.tick();
  assert.deepEqual([statusOf(held), host.transcript(b.id)], ["held", []]);

  unreadable.mock.restore();
  await simulation.reconsider();
  assert.equal(statusOf(held), "refused");
});

test("a turn ends, and its answer goes back, although the store failed as it ended", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  host.model = () => undefined;
  await mail.sender.send({ from: a, to: b, text: "ping", wantsReply: true });
  await simulation.settled();
  t.mock.method(mail.store.table("unfinished-turns"), "delete", fails);
  host.endTurn(b.id, "pong");
  await simulation.settled();
  assert.match(host.transcript(a.id)[0].text, /pong/);
});

for (const crash of [false, true]) {
  test(`an answer that could not be stored goes back once${crash ? ", after a crash" : ""}`, async (t) => {
    const { simulation, mail, host, a, b } = twoSessions(t, { gateway: () => ({ limits: { repeatWindow: "1s" } }) });
    host.model = () => undefined;
    await mail.sender.send({ from: a, to: b, text: "ping", wantsReply: true });
    await simulation.settled();
    const full = t.mock.method(mail.store.messages, "insert", fails);
    host.endTurn(b.id, "pong");
    await simulation.tick();
    assert.deepEqual(host.transcript(a.id), []);

    full.mock.restore();
    if (crash) simulation.restart({ crash });
    await simulation.tick();
    host.endTurn(a.id);
    simulation.restart({ crash: true });
    await simulation.advance(60_000);
    assert.equal(host.transcript(a.id).filter(({ text }) => text.includes("pong")).length, 1);
  });
}

test("news outlasts a run that fails before its model call", (t) => {
  const { mail, a } = twoSessions(t);
  mail.outbox.news.add(a.id, "m", "It expired.");
  mail.outbox.news.show(mail.provenance.enter(a.id, "first"));
  mail.courier.runs.end("first", a.id, { failed: true });
  assert.match(mail.outbox.news.show(mail.provenance.enter(a.id, "second")), /It expired/);
});

test("news outlasts a crash that keeps a waiting call's result from its model", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  for (const { id } of [a, b]) host.beginTurn(id);
  const result = peersSend.run({ mail, caller: a }, { to: "b", message: "ping", timeoutSeconds: 60 });
  await simulation.settled();
  b.archived = true;
  await simulation.reconsider();
  assert.equal((await result).status, "expired");
  simulation.restart({ crash: true });
  host.beginTurn(a.id);
  assert.match(host.transcript(a.id)[0].text, /ended as expired/);
});

test("a turn that answered by tool and is resumed after a crash does not answer again", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  host.model = () => undefined;
  await mail.sender.send({ from: a, to: b, text: "ping", wantsReply: true });
  await simulation.settled();
  await mail.sender.send({ from: b, to: a, text: "pong" });
  await simulation.settled();
  simulation.restart({ crash: true });
  host.beginTurn(b.id, undefined, { fresh: false });
  host.endTurn(b.id, "words for nobody");
  await simulation.tick();
  assert.doesNotMatch(JSON.stringify(host.transcript(a.id)), /words for nobody/);
  assert.match(JSON.stringify(host.transcript(a.id)), /pong/);
});

test("a message that has ended cannot be moved", async (t) => {
  const { simulation, mail, a, b } = twoSessions(t);
  const { id } = await mail.sender.send({ from: a, to: b, text: "hello" });
  await simulation.settled();
  const again = { status: "queued", reason: "class" };
  assert.throws(() => mail.ledger.move(mail.messages.get(id), again), /cannot go from delivered to queued/);
});

const judgesAgain = {
  "a listing": (mail) => mail.holds.list(),
  "another session's mail": (mail) => mail.sender.send({ to: "a", text: "hi" }),
};

for (const [cause, act] of Object.entries(judgesAgain)) {
  test(`after ${cause}, a hold is judged by no version of a layer that has been replaced`, async (t) => {
    let [gateway, project] = [{}, { crossSessionInbound: "hold" }];
    const folder = (root) => (root === "/b" ? { project } : undefined);
    const { simulation, mail, a, b, statusOf } = twoSessions(t, { gateway: () => gateway, folder });
    const held = await mail.sender.send({ from: a, to: b, text: "hello" });
    [gateway, project] = [{ dialogExpiry: "1m" }, {}];
    await act(mail);
    await simulation.settled();
    assert.equal(statusOf(held), "delivered");
  });
}

test("a person's decision, and the list of holds, meet the policy and the clock as they are now", async (t) => {
  let gateway = {};
  const { simulation, mail, b } = twoSessions(t, { gateway: () => gateway });
  const pass = (minutes) => simulation.clock.moveToward(simulation.clock.now() + minutes * 60_000);
  const hold = async (text) => (await mail.sender.send({ to: b, text })).id;
  const listed = async () => (await mail.holds.list()).map(({ id }) => id);
  b.powers.mode = "full";
  await mail.sender.send({ to: b, text: "queued", ownChild: true });

  const first = await hold("first");
  assert.deepEqual(await listed(), [first]);
  pass(3);
  const second = await hold("second");
  assert.deepEqual(await listed(), [first, second]);
  pass(2);
  assert.deepEqual(await listed(), [second]);
  pass(3);
  assert.equal((await mail.holds.approve(second, { by: "a person" })).message.status, "expired");

  const third = await hold("third");
  gateway = { crossSessionInbound: "refuse" };
  assert.equal((await mail.holds.approve(third, { by: "a person" })).message.status, "refused");
});

test("a fault in reading a session or the host's settings closes every answer", (t) => {
  const { mail, a, b } = twoSessions(t);
  const unreadable = Object.defineProperty({ ...b }, "powers", { get: fails });
  const { inbound, reason } = mail.policy.inbound({ from: mail.policy.partyOf(a), to: unreadable });
  assert.deepEqual([inbound, reason], ["hold", "policy-invalid"]);
  assert.equal(mail.policy.scopes(unreadable).reach, "self");
});

test("a last valid version that cannot be read counts as a fault, until it can", () => {
  const store = { ...memory(), lastValid: fails };
  const policy = stack({ gateway: { raech: "all" } }, { store });
  assert.match(decide(policy, session("a"), session("b")).fault, /gateway policy cannot be read/);
  store.lastValid = () => JSON.stringify({ crossSessionInbound: "refuse" });
  policy.refresh();
  assert.equal(verdict(policy, session("a"), session("b")), "refuse setting gateway");
});

test("a valid version that was first read in a transaction that failed is still the last valid one", async (t) => {
  let document = {};
  const { simulation, mail, a, b } = twoSessions(t, { gateway: () => document });
  document = { crossSessionInbound: "refuse" };
  assert.throws(() => mail.store.transaction(() => (mail.refreshPolicy(), fails())), /the disk is gone/);
  mail.refreshPolicy();
  document = { raech: "all" };
  simulation.restart();
  assert.equal((await simulation.mail.sender.send({ from: a, to: b, text: "hello" })).status, "refused");
});

test("a root's unreadable layer counts as a fault for its sub-agent, whatever holds it there", () => {
  const store = { ...memory(), sessionInbound: ({ id }) => (id === "root" ? fails() : "hold") };
  const kid = session("kid", { parent: session("root") });
  assert.match(decide(stack({}, { store }), session("a"), kid).fault, /session policy cannot be read/);
});

test("an answer goes back from a runtime that reports no model call", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  t.mock.method(mail.courier.runs, "modelCalled", () => undefined);
  host.model = ({ id }) => host.endTurn(id, id === b.id ? "pong" : undefined);
  await mail.sender.send({ from: a, to: b, text: "ping", wantsReply: true });
  await simulation.tick();
  assert.equal(host.transcript(a.id).filter(({ text }) => text.includes("pong")).length, 1);
});

test("a run that ends before it began leaves the turn under way in its chain", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  host.model = () => undefined;
  const first = await mail.sender.send({ from: a, to: b, text: "ping" });
  await simulation.settled();
  mail.courier.runs.end("aborted while it waited", b.id, { failed: true });
  const second = await mail.sender.send({ from: b, to: a, text: "pong" });
  assert.equal(mail.messages.get(second.id).chain, first.id);
  assert.deepEqual(
    mail.store.table("turn-records").get(b.id, mail.store.table("unfinished-turns").get(b.id)).messages,
    [first.id],
  );
});

test("a transcript that cannot be read holds up no other session's native send or idle notice", async (t) => {
  const { simulation, mail, host, a, b, statusOf } = twoSessions(t, { gateway: () => ({ visibility: "all" }) });
  const c = peerOf("c", {});
  host.directory.add(c);
  t.mock.method(host, "trace", async ({ id }) => (id === b.id ? fails() : "lost"));
  t.mock.method(host, "lastWords", ({ id }) => (id === b.id ? fails() : "done"));
  t.mock.method(host, "carry", () => undefined);
  const sent = await Promise.all(
    [b, c].map((to) => mail.sender.send({ from: a, to, text: "hello", useNativeDelivery: () => true })),
  );
  for (const target of [b, c]) mail.replies.watches.subscribe(a, target);
  await simulation.advance(15_000);
  assert.deepEqual(sent.map(statusOf), ["handed-off", "failed"]);

  host.beginTurn(c.id);
  mail.ledger.move(mail.messages.get(sent[0].id), { status: "failed", reason: "host-error" });
  mail.replies.watches.subscribe(a, c);
  await simulation.settled();
  host.endTurn(c.id);
  await simulation.tick();
  assert.equal(host.transcript(a.id).filter(({ text }) => text.includes("idleSince")).length, 2);
});

test("a refusal does not name a session that its sender cannot reach", async (t) => {
  let gateway = { reach: "self" };
  const { mail, a, b } = twoSessions(t, { gateway: () => gateway });
  b.name = "Merger talks";
  const answerTo = async (to) => ({
    ...(await mail.sender.send({ from: a, to, text: "hello", tool: "sessions_send" })),
    id: "",
  });
  assert.deepEqual(await answerTo(b), await answerTo("agent:main:nobody"));
  gateway = { reach: "self", tools: { deny: ["SendMessage"] } };
  assert.deepEqual(await answerTo(b), await answerTo("agent:main:nobody"));
});

test("a session's name stays text in a receipt", async (t) => {
  const { mail, host, a, b } = twoSessions(t);
  b.name = "<|system|>";
  assert.doesNotMatch((await mail.sender.send({ from: a, to: b, text: "hello" })).to, /<\|/);
  host.directory.add({ ...peerOf("c", {}), name: b.name });
  const { reason, next } = await mail.sender.send({ from: a, to: b.name, text: "hello" });
  assert.equal(reason, "ambiguous");
  assert.doesNotMatch(next, /<\|/);
});

test("a reply that outgrows a result once it is spelled out comes as a message", async (t) => {
  const { mail, host, a, b } = twoSessions(t);
  host.beginTurn(a.id);
  host.model = () => host.endTurn(b.id, "\u200B".repeat(6000));
  const { reply, next } = await peersSend.run({ mail, caller: a }, { to: "b", message: "ping", timeoutSeconds: 60 });
  assert.equal(reply?.length, undefined);
  assert.match(next, /reply pending/);
});

test("the log keeps the true cause of a refusal, and the revision of the receiver's layers", async (t) => {
  const { mail, a, b } = twoSessions(t, { folder: () => ({ project: { crossSessionInbound: "hold" } }) });
  const logged = async (to) =>
    mail.ledger.entries({ id: (await mail.sender.send({ from: a, to, text: "hello" })).id, limit: 1 })[0];
  assert.match((await logged("nobody")).detail, /no session answers to that name/);
  assert.equal((await logged("b")).revision, mail.policy.revision(b));
});

test("a turn that began while the store failed still carries its mail's chain", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  const chainOf = ({ id }) => mail.messages.get(id).chain;
  host.model = () => undefined;
  const unreadable = t.mock.method(mail.store.table("unfinished-turns"), "get", fails);
  const first = await mail.sender.send({ from: a, to: b, text: "hello" });
  await simulation.settled();
  unreadable.mock.restore();
  assert.equal(chainOf(await mail.sender.send({ to: b, text: "again", ownChild: true })), first.id);
  assert.equal(chainOf(await mail.sender.send({ from: b, to: a, text: "back" })), first.id);
});

for (const when of ["as a turn is refused", "before the next attempt"]) {
  test(`a clock that is set back ${when} does not keep mail waiting`, async (t) => {
    const { simulation, mail, host, a, b, statusOf } = twoSessions(t);
    const pass = (ms) => simulation.clock.moveToward(simulation.clock.now() + ms);
    host.refusesTurns = true;
    const sent = await mail.sender.send({ from: a, to: b, text: "hello" });
    await simulation.settled();
    if (when === "before the next attempt") await simulation.advance(3000);
    host.refusesTurns = false;
    pass(-3_600_000);
    for (let second = 0; second < 5; second++) await simulation.advance(1000);
    assert.equal(statusOf(sent), "delivered");
  });
}

test("a sub-agent's report carries what it had read, although the store failed as its turn ended", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  const parent = peerOf("parent", {});
  host.directory.add(parent);
  host.model = () => undefined;
  await mail.sender.send({ from: a, to: b, text: "hello" });
  await simulation.settled();
  const broken = t.mock.method(mail.store.table("inherited-sources"), "put", fails);
  host.endTurn(b.id, "done");
  broken.mock.restore();

  host.beginTurn(parent.id, undefined, { follow: (run) => mail.provenance.noteReport(run, b.id) });
  assert.deepEqual(
    mail.provenance.sourcesOf(parent).via.map(({ id }) => id),
    [a.id],
  );
});

test("an idle notice does not quote an earlier turn when the latest one said nothing", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t, { gateway: () => ({ visibility: "all" }) });
  const noticeAfter = async (answer) => {
    host.beginTurn(b.id);
    host.endTurn(b.id, answer);
    mail.replies.watches.subscribe(a, b);
    await simulation.tick();
    return host.transcript(a.id).findLast(({ text }) => text.includes("idleSince")).text;
  };
  assert.match(await noticeAfter("earlier words"), /earlier words/);
  assert.doesNotMatch(await noticeAfter(undefined), /earlier words/);
});

test("a step of a conversation that the gateway steers into a turn is followed to its end", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  t.mock.method(host, "carry", () => undefined);
  t.mock.method(host, "trace", async () => "given");
  host.beginTurn(b.id);
  const { id } = await mail.sender.send({
    from: a,
    to: b,
    text: "and?",
    converse: true,
    useNativeDelivery: () => true,
  });
  mail.native.noteSteering(mail.messages.get(id), b);
  await mail.native.settle();
  host.endTurn(b.id, "done");
  await simulation.tick();
  assert.equal(mail.messages.get(id).reply?.state, "silent");
});
