/** A setting, a hold, an approval or a grant lasts no longer than what it was given for. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { FULL, simulate } from "../../tools/setup.ts";

const by = "a person";

function world(t, policy?) {
  const made = simulate(t, policy);
  const { mail, host, add } = made;
  const recreate = ({ id, name, powers }) => (host.directory.delete(id), add(name, { powers }));
  const send = (from, to, text = "hello") => mail.sender.send({ from, to, text });
  const verdict = ({ id }) => `${mail.messages.get(id).status} ${mail.messages.get(id).reason}`;
  return { ...made, recreate, send, verdict };
}

for (const stored of [true, false]) {
  test(`a session's setting ends with the session${stored ? "" : ", though it was made before that was stored"}`, async (t) => {
    const { simulation, mail, add, recreate, send } = world(t, { rules: [{ id: "no", inbound: "refuse" }] });
    const [a, b] = [add("a"), add("b")];
    mail.sessionSettings.set(stored ? b : { id: b.id }, "accept");
    await simulation.reconsider();
    assert.equal((await send(a, b)).status, "queued");
    assert.equal((await send(a, recreate(b), "again")).rule, "no");
  });
}

test("mail does not reach a session that took its receiver's key", async (t) => {
  const { simulation, mail, host, add, recreate, send, verdict } = world(t);
  const [a, ops] = [add("a"), add("ops", FULL)];
  host.beginTurn(ops.id);
  const [held, approved] = [await send(a, ops, "held"), await send(a, ops, "approved")];
  await mail.holds.approve(approved.id, { by });
  recreate(ops);
  assert.equal((await mail.holds.approve(held.id, { by })).decided, false);
  host.endTurn(ops.id);
  await simulation.tick();
  assert.deepEqual([held, approved].map(verdict), ["expired session-ended", "expired session-ended"]);
  assert.deepEqual(host.transcript(ops.id), []);
});

test("neither an answer nor an idle notice reaches a session that took the asker's key", async (t) => {
  const { simulation, mail, host, add, recreate } = world(t);
  const [a, b] = [add("a"), add("b")];
  host.model = () => undefined;
  const { id } = await mail.sender.send({ from: a, to: b, text: "question", wantsReply: true });
  await simulation.settled();
  mail.replies.watches.subscribe(a, b);
  recreate(a);
  host.endTurn(b.id, "the answer");
  await simulation.tick();
  assert.deepEqual([host.transcript(a.id), mail.messages.unsettled(), mail.replies.watches.all()], [[], [], []]);
  const byTool = await mail.sender.send({ from: b, to: a.key, text: "the answer", replyTo: id });
  assert.equal(mail.messages.get(byTool.id).answer, undefined);
});

test("an approval lapses for good when its receiver becomes bypassing", async (t) => {
  const { simulation, mail, host, add, send, verdict } = world(t, { crossSessionInbound: "hold" });
  const [a, b] = [add("a"), add("b")];
  host.beginTurn(b.id);
  const sent = await send(a, b);
  await mail.holds.approve(sent.id, { by });
  for (const mode of ["full", "guarded"]) {
    b.powers.mode = mode;
    await simulation.reconsider();
    assert.equal(verdict(sent), "held setting");
  }
});

test("an idle notice quotes no words that a via rule would refuse", async (t) => {
  const rules = [{ id: "no-web", via: { key: "*:web" }, to: { key: "*:asker" }, inbound: "refuse" }];
  const { simulation, mail, host, add, send } = world(t, { visibility: "all", rules });
  const [web, middle, asker] = ["web", "middle", "asker"].map((name) => add(name));
  const noticed = async () => {
    mail.replies.watches.subscribe(asker, middle);
    await simulation.tick();
    return host.transcript(asker.id).at(-1).text;
  };
  host.model = ({ id }) => host.endTurn(id, id === middle.id ? "words from the web" : undefined);
  await send(web, middle);
  await simulation.settled();
  assert.match(await noticed(), /idle notice/);
  assert.doesNotMatch(host.transcript(asker.id).at(-1).text, /words from the web/);

  host.beginTurn(middle.id);
  host.endTurn(middle.id, "words for its person");
  assert.match(await noticed(), /words for its person/);
});

test("always-allow for a job covers its later runs, and no other job", async (t) => {
  const { simulation, mail, host, add, send } = world(t);
  const ops = add("ops", FULL);
  const runOf = (job, run) => add(`cron:${job}:run:${run}`, { kind: "cron", jobId: `agent:main:cron:${job}` });
  const first = runOf("report", 1);
  const held = await send(first, ops);
  host.directory.delete(first.id);
  await mail.holds.approve(held.id, { by, always: true });
  await simulation.reconsider();
  assert.equal((await send(runOf("report", 2), ops, "the next report")).reason, "trusted");
  assert.equal((await send(runOf("other", 1), ops)).status, "held");
});

test("always-allow does not cover a session that took the sender's key", async (t) => {
  const { mail, add, recreate, send } = world(t);
  const [a, ops] = [add("a"), add("ops", FULL)];
  const held = await send(a, ops);
  const successor = recreate(a);
  await mail.holds.approve(held.id, { by, always: true });
  assert.equal((await send(successor, ops, "again")).status, "held");
});
