/** The plugin listens for changes to sessions only while it has something to judge, and misses none that matters. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { followPatch, followSessionChanges } from "../../../../plugin/gateway/hooks/session-changes.ts";
import { Simulation } from "../../../../plugin/simulator/simulation.ts";
import { FULL, peer } from "../../tools/setup.ts";

async function following(t) {
  const simulation = new Simulation();
  t.after(() => simulation[Symbol.dispose]());
  const { mail, host } = simulation;
  const [web, dev, ops] = [peer("web"), peer("dev"), peer("ops", FULL)];
  for (const session of [web, dev, ops]) host.directory.add(session);
  const listeners = new Set();
  const onSessionsChanged = (listener) => (listeners.add(listener), () => listeners.delete(listener));
  let round, stop;
  followSessionChanges({
    mail,
    context: { gatewayEvents: { onSessionsChanged } },
    sessionId: ({ sessionKey }) => sessionKey,
    onStop: (work) => (stop = work),
    every: (_ms, _doing, work) => (round = work),
  });
  assert.equal(listeners.size, 1, "stored always-allow goes unwatched until the first round");
  await round();
  assert.equal(listeners.size, 0, "it listens with nothing to judge");
  function setPowers(session, powers) {
    session.powers = powers;
    const describe = async (_key, entry) => entry;
    followPatch({ mail, directory: { noteChange() {}, describe } }, session.id, { ...session });
    // The gateway reports a patch that a turn follows closely under the turn's reason.
    for (const listener of listeners) listener({ sessionKey: session.id, reason: "agent.run.started" });
  }
  return { simulation, mail, host, web, dev, ops, listeners, round, stop, setPowers };
}

test("always-allow ends at a change that is undone before any round", async (t) => {
  const { simulation, mail, web, ops, setPowers } = await following(t);
  await mail.holds.approve((await mail.sender.send({ from: web, to: ops, text: "hello" })).id, {
    by: "a person",
    always: true,
  });
  assert.equal(mail.judge.grants.all().length, 1);
  const { powers } = ops;
  setPowers(ops, web.powers);
  setPowers(ops, powers);
  await simulation.settled();
  assert.deepEqual(mail.judge.grants.all(), []);
});

test("always-allow alone keeps it listening, until the service stops", async (t) => {
  const { simulation, mail, web, ops, listeners, round, stop } = await following(t);
  await mail.holds.approve((await mail.sender.send({ from: web, to: ops, text: "hello" })).id, {
    by: "a person",
    always: true,
  });
  await simulation.settled();
  await round();
  assert.deepEqual([mail.messages.open(), listeners.size], [[], 1]);
  stop();
  assert.equal(listeners.size, 0);
});

test("queued mail is judged again for a change before it listened, and for one after", async (t) => {
  const { simulation, mail, host, web, dev, ops, listeners, round, setPowers } = await following(t);
  host.beginTurn(dev.id);
  const { id } = await mail.sender.send({ from: web, to: dev, text: "hello" });
  const statusAfter = async (powers) => (setPowers(dev, powers), await round(), mail.messages.get(id).status);
  assert.deepEqual([await statusAfter(ops.powers), await statusAfter(web.powers)], ["held", "queued"]);
  host.endTurn(dev.id);
  await simulation.settled();
  await round();
  assert.equal(listeners.size, 0);
});
