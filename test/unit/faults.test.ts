/** The smallest case of each fault that soaking or mutation has shown, where a fixture cannot express it. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { approve, listHeld } from "../../plugin/mail/holds.ts";
import { move } from "../../plugin/mail/ledger.ts";
import { post, send } from "../../plugin/mail/send.ts";
import { peerOf } from "../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { peersSend } from "../../plugin/tools/send.ts";

const fails = () => assert.fail("the disk is gone");

function twoSessions(t, policy = {}) {
  const simulation = new Simulation({ policy });
  t.after(() => simulation[Symbol.dispose]());
  const [a, b] = [peerOf("a", { project: "a" }), peerOf("b", { project: "b" })];
  for (const session of [a, b]) simulation.host.directory.add(session);
  const { mail, host } = simulation;
  return { simulation, mail, host, a, b, statusOf: ({ id }) => simulation.mail.store.messages.get(id).status };
}

test("an approved message does not pass a refusal that the store cannot give just now", async (t) => {
  const { simulation, mail, host, a, b, statusOf } = twoSessions(t);
  mail.store.sessionLayers.put("hold", b.id);
  const held = send(mail, { from: a, to: b, text: "hello" });
  approve(mail, held.id, { by: "a person" });
  mail.store.sessionLayers.put("refuse", b.id);
  const unreadable = t.mock.method(mail.store.sessionLayers, "get", fails);
  await simulation.tick();
  assert.deepEqual([statusOf(held), host.transcript(b.id)], ["held", []]);

  unreadable.mock.restore();
  await simulation.reconsider();
  assert.equal(statusOf(held), "refused");
});

test("a turn ends, and its answer goes back, although the store failed as it ended", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  host.model = () => undefined;
  send(mail, { from: a, to: b, text: "ping", wantsReply: true });
  await simulation.settled();
  t.mock.method(mail.store.turns, "delete", fails);
  host.endTurn(b.id, "pong");
  await simulation.settled();
  assert.match(host.transcript(a.id)[0].text, /pong/);
});

test("news outlasts a run that fails before its model call", (t) => {
  const { mail, a } = twoSessions(t);
  mail.store.news.put({ id: "m", line: "It expired." }, a.id, "m");
  mail.turns.newsFor(mail.turns.enter(a.id, "first"));
  mail.turns.end("first", a.id, { failed: true });
  assert.match(mail.turns.newsFor(mail.turns.enter(a.id, "second")), /It expired/);
});

test("news outlasts a crash that keeps a waiting call's result from its model", async (t) => {
  const { simulation, mail, host, a, b } = twoSessions(t);
  for (const { id } of [a, b]) host.beginTurn(id);
  const result = peersSend.run({ mail, caller: a }, { to: "b", message: "ping", timeoutSeconds: 60 });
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
  send(mail, { from: a, to: b, text: "ping", wantsReply: true });
  await simulation.settled();
  send(mail, { from: b, to: a, text: "pong" });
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
  const { id } = send(mail, { from: a, to: b, text: "hello" });
  await simulation.settled();
  const again = { status: "queued", reason: "class" };
  assert.throws(() => move(mail, mail.store.messages.get(id), again), /cannot go from delivered to queued/);
});

const judgesAgain = { "a listing": listHeld, "another session's mail": (mail) => post(mail, { to: "a", text: "hi" }) };

for (const [cause, act] of Object.entries(judgesAgain)) {
  test(`after ${cause}, a hold is judged by no version of a layer that has been replaced`, (t) => {
    let [gateway, project] = [{}, { crossSessionInbound: "hold" }];
    const folder = (root) => (root === "/b" ? { project } : undefined);
    const { mail, a, b, statusOf } = twoSessions(t, { gateway: () => gateway, folder });
    const held = send(mail, { from: a, to: b, text: "hello" });
    [gateway, project] = [{ dialogExpiry: "1m" }, {}];
    act(mail);
    assert.equal(statusOf(held), "queued");
  });
}
