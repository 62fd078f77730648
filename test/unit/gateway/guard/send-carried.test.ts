/** Each form of `sessions_send` means the same when the plugin carries it, and an answer needs no send tool. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { noteRun } from "../../../../plugin/gateway/service/turn-notes.ts";
import { followStateWatches } from "../../../../plugin/gateway/guard/state-watches.ts";
import { Gate } from "../../../harness/gate.ts";

const CARRY = { reach: "all", nativeSends: "carry" };

/** A session stays in its turn until `finish`. A wait runs out at once. */
function setUp(t, { policy = CARRY, ...options } = {}) {
  const gate = new Gate({ policy, agents: { ops: {} }, ...options });
  t.after(() => gate[Symbol.dispose]());
  const { host } = gate.simulation;
  host.model = () => undefined;
  const send = async (from, to, args = {}) => {
    const params = { sessionKey: to?.key, message: "Which build?", timeoutSeconds: 0, ...args };
    const [result] = await Promise.all([
      gate.call(from, "sessions_send", params),
      new Promise((done) => setTimeout(done)),
    ]);
    await gate.simulation.tick();
    return result;
  };
  const finish = ({ key }, text) => (host.endTurn(key, text), gate.simulation.tick());
  const given = ({ key }, words) => host.transcript(key).filter(({ text }) => text.includes(words)).length;
  const childOf = (parent, name = "kid") =>
    gate.session({ key: `agent:main:subagent:${name}`, spawnedBy: parent.key, spawnDepth: 1 });
  return { gate, host, send, finish, given, childOf };
}

const FORMS = {
  "no wait": [{}, 1],
  "a wait that runs out": [{ timeoutSeconds: 5 }, 1],
  "the default wait": [{ timeoutSeconds: undefined }, 1],
  followup: [{ mode: "followup" }, 1],
  "a label": [{ sessionKey: undefined, label: "deploys" }, 1],
  "an agent's id": [{ sessionKey: undefined, agentId: "ops" }, 1],
  steer: [{ mode: "steer" }, 0],
};

for (const [form, [args, answers]] of Object.entries(FORMS)) {
  test(`with ${form}, the final text comes back ${answers} times, and nothing goes back to the receiver`, async (t) => {
    const { gate, send, finish, given } = setUp(t);
    const [from, to] = [gate.session(), gate.session({ key: "agent:ops:main", agent: "ops", name: "deploys" })];
    await send(from, to, args);
    await finish(to, "BUILD-52");
    assert.equal(given(from, "BUILD-52"), answers);
    if (answers > 0) await finish(from, "THANKS");
    assert.deepEqual([given(to, "Which build?"), given(to, "THANKS")], [1, 0]);
  });
}

test("only a send that steers or notifies joins a running turn", async (t) => {
  const { gate, host, send, given } = setUp(t);
  const joins = async (args) => {
    const [from, to] = [gate.session(), gate.session()];
    host.beginTurn(to.key);
    await send(from, to, args);
    await host.showToolResult(to.key, "done");
    return given(to, "Which build?");
  };
  const found = [];
  for (const args of [{}, { timeoutSeconds: 5 }, { mode: "followup" }, { mode: "steer" }, { mode: "notify" }])
    found.push(await joins(args));
  assert.deepEqual(found, [0, 0, 0, 1, 1]);
});

test("a parent gets its child's answer, and a job's run that did not wait gets none", async (t) => {
  const { gate, send, finish, given, childOf } = setUp(t);
  const [parent, job, other] = [gate.session(), gate.session({ key: "agent:main:cron:7:run:1" }), gate.session()];
  const child = childOf(parent);
  await send(parent, child);
  await send(job, other);
  for (const receiver of [child, other]) await finish(receiver, "BUILD-52");
  assert.deepEqual([given(parent, "BUILD-52"), given(other, "Which build?"), given(job, "BUILD-52")], [1, 1, 0]);
});

test("a send that answers a question asks nothing in return, and maxPingPongTurns: 0 passes nothing back", async (t) => {
  const { gate, send } = setUp(t);
  const [a, b, c] = [gate.session(), gate.session(), gate.session()];
  const asks = async (...ends) => gate.mail.messages.get((await send(...ends)).id).repliesLeft;
  assert.deepEqual([await asks(a, b), await asks(b, a)], [1, undefined]);
  gate.policy = { ...CARRY, limits: { maxPingPongTurns: 0 } };
  assert.equal(await asks(a, c), undefined);
});

test("under nativeSends: guard, the plugin passes back the answer only to a send that it had to carry", async (t) => {
  const { gate, send, finish, given } = setUp(t, { policy: { reach: "all" } });
  const [from, near, held] = [gate.session(), gate.session(), gate.session()];
  const [, id] = /<peer-message id=(\w+)/.exec((await send(from, near)).params.message);
  assert.equal(gate.mail.messages.get(id).repliesLeft, undefined);
  gate.mail.sessionSettings.set(await gate.directory.get(held.key), "hold");
  await gate.mail.holds.approve((await send(from, held)).id, { by: "a person" });
  await gate.simulation.tick();
  await finish(held, "BUILD-52");
  assert.equal(given(from, "BUILD-52"), 1);
});

test("resume is refused for a session that is not the caller's sub-agent, even where a send would be held", async (t) => {
  const { gate, send } = setUp(t, { policy: { ...CARRY, crossSessionInbound: "hold" } });
  const { status, next } = await send(gate.session(), gate.session(), { mode: "resume" });
  assert.deepEqual([status, gate.mail.messages.open()], ["refused", []]);
  assert.match(next, /only for a paused sub-agent/);
});

test("the gateway's own limits on whom its tool reaches bind a send that the plugin carries", async (t) => {
  const sandbox = { mode: "all" };
  const statusUnder = async ({ boxed = {}, policy = {}, defaults = {}, tools }) => {
    const { gate, send } = setUp(t, {
      policy: { nativeSends: "carry", ...policy },
      agents: { boxed },
      config: { tools },
    });
    Object.assign(gate.config.agents.defaults, defaults);
    const { status, reason } = await send(
      gate.session({ agent: "boxed", mode: "guarded" }),
      gate.session({ mode: "guarded" }),
    );
    return status === "refused" ? reason : status;
  };
  const lifted = { agents: { boxed: { reachFromSandbox: true } } };
  assert.deepEqual(
    [
      await statusUnder({ tools: { agentToAgent: { enabled: false } } }),
      await statusUnder({ tools: { sessions: { visibility: "agent" } } }),
      await statusUnder({ boxed: { sandbox } }),
      await statusUnder({ boxed: { sandbox }, defaults: { sandbox: { sessionToolsVisibility: "all" } } }),
      await statusUnder({ boxed: { sandbox }, policy: lifted }),
    ],
    ["unreachable", "unreachable", "unreachable", "queued", "queued"],
  );
});

test("a watcher hears of a person's turn in its target, until it is reset, and a held send watches nothing", async (t) => {
  const { gate, host, send, finish } = setUp(t);
  const [from, to, held] = [gate.session({ sessionStartedAt: 1 }), gate.session(), gate.session()];
  const [told, woken] = [[], []];
  const system = {
    enqueueSystemEvent: (text, { sessionKey }) => told.push([sessionKey, text.includes(to.key)]),
    requestHeartbeat: ({ sessionKey }) => woken.push(sessionKey),
  };
  followStateWatches({ api: { runtime: { system } }, mail: gate.mail, directory: gate.directory });
  const personWrites = (session) => {
    host.beginTurn(session.key);
    noteRun(gate.mail.provenance.current(session.key).id, { fromPerson: true });
    return finish(session);
  };
  gate.mail.sessionSettings.set(await gate.directory.get(held.key), "hold");
  assert.equal((await send(from, held, { watch: true })).watched, false);
  assert.equal((await send(from, to, { watch: true })).watched, true);
  await finish(to);
  await personWrites(held);
  assert.deepEqual(told, []);
  await personWrites(to);
  gate.patch(from, { sessionStartedAt: 2 });
  await personWrites(to);
  assert.deepEqual([told, woken], [[[from.key, true]], [from.key]]);
});

const WITHOUT_TOOL = {
  "the gateway's profile minimal": [{ profile: "minimal" }, {}, 1],
  "the gateway's deny list": [{ deny: ["sessions_send"] }, {}, 1],
  "the gateway's allow list": [{ allow: ["read"] }, {}, 1],
  "the policy's deny list": [{}, { deny: ["SendMessage"] }, 0],
  "the policy's profile minimal": [{ profile: "minimal" }, { profile: "minimal" }, 0],
};

for (const [cause, [gateways, policys, answers]] of Object.entries(WITHOUT_TOOL)) {
  test(`a receiver that lacks the send tool by ${cause} ${answers ? "answers" : "does not answer"}`, async (t) => {
    const policy = { ...CARRY, crossSessionInbound: "accept", agents: { ops: { tools: policys } } };
    const { gate, send, finish, given } = setUp(t, { policy, agents: { ops: { tools: gateways } } });
    const [from, to] = [gate.session(), gate.session({ agent: "ops" })];
    await send(from, to, { timeoutSeconds: 5 });
    await finish(to, "BUILD-52");
    assert.equal(given(from, "BUILD-52"), answers);
    const request = { from: await gate.directory.get(to.key), to: from.key, text: "unasked" };
    assert.equal((await gate.mail.sender.send(request)).reason, "tool-denied");
  });
}

test("a sub-agent without the send tool answers an outsider in its own name, and is judged as itself", async (t) => {
  const { gate, send, finish, childOf } = setUp(t);
  const [asker, root] = [gate.session({ mode: "full" }), gate.session({ mode: "full" })];
  const child = childOf(root);
  gate.patch(child, { permissionMode: "read-only" });
  const { id } = await send(asker, child);
  await gate.mail.holds.approve(id, { by: "a person" });
  await gate.simulation.tick();
  await finish(child, "BUILD-52");
  const { from, status, reason } = gate.mail.messages.get(gate.mail.messages.get(id).reply.by);
  assert.deepEqual([from.id, status, reason], [child.key, "held", "class"]);
});
