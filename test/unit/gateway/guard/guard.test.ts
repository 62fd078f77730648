/** The guard on gateways and at moments that a real one here cannot be brought to: later releases, races and faults. */
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { unjudged } from "../../../../plugin/gateway/guard/guard.ts";
import { claimedProvenance, isForeign } from "../../../../plugin/gateway/sessions/origin.ts";
import { noteRun } from "../../../../plugin/gateway/service/turn-notes.ts";
import { ageOf } from "../../../../plugin/gateway/sessions/runtime.ts";
import { decide } from "../../../../plugin/mail/decision/decide.ts";
import { Gate } from "../../../harness/gate.ts";

const policy = { reach: "all" };

async function peersSend(gate, from, to, more = {}) {
  return gate.mail.sender.send({ from: await gate.directory.get(from.key), to: to.key, text: `to ${to.key}`, ...more });
}

const nativeSend = (gate, from, to) =>
  gate.call(from, "sessions_send", { sessionKey: to.key, message: "hello", timeoutSeconds: 0 });

/** Makes a session `full` just after its nth read, whose answer is then out of date. Reads after a delivery do not count. */
function raiseAfterRead(gate, session, nth) {
  let reads = 0;
  const counts = (key) => key === session.key && gate.simulation.host.transcript(key).length === 0;
  gate.afterRead = (key) => counts(key) && ++reads === nth && gate.patch(session, { permissionMode: "full" });
  return () => reads >= nth;
}

describe("facts that change between the gathering and the commit", () => {
  test("let no message through, whichever read is overtaken", async () => {
    let overtaken = 0;
    for (let nth = 1; ; nth++) {
      using gate = new Gate({ policy });
      const [from, to] = [gate.session({ mode: "read-only" }), gate.session({ mode: "guarded" })];
      const wasRaised = raiseAfterRead(gate, to, nth);
      const { id } = await peersSend(gate, from, to);
      await gate.simulation.settled();
      const { status } = gate.mail.messages.get(id);
      if (!wasRaised()) {
        assert.equal(status, "delivered");
        break;
      }
      overtaken++;
      assert.deepEqual([nth, status, gate.simulation.host.transcript(to.key)], [nth, "held", []]);
    }
    assert.ok(overtaken >= 2, "the receiver is read at the send and before delivery");
  });

  test("let no native send and no wake through", async () => {
    using gate = new Gate({ policy });
    const from = gate.session({ mode: "read-only" });
    const [first, second] = [gate.session({ mode: "guarded" }), gate.session({ mode: "guarded" })];
    raiseAfterRead(gate, first, 1);
    assert.equal((await nativeSend(gate, from, first)).status, "held");
    raiseAfterRead(gate, second, 1);
    const wake = await gate.call(from, "automations", { action: "wake", sessionKey: second.key, text: "hello" });
    assert.equal(wake.status, "asks");
  });

  test("include the policy and the gateway's config", async () => {
    using gate = new Gate({ policy, agents: { ops: { tools: { exec: { mode: "ask" } } } } });
    const from = gate.session({ mode: "read-only" });
    const [near, far] = [gate.session({ mode: "guarded" }), gate.session({ agent: "ops" })];
    const { agents } = gate.config;
    const raised = { agents: { ...agents, entries: { ...agents.entries, ops: {} } } };
    gate.afterRead = (key) => key === far.key && (gate.config = raised);
    assert.equal((await peersSend(gate, from, far)).status, "held");
    gate.afterRead = (key) => key === near.key && (gate.policy = { reach: "self" });
    assert.equal((await peersSend(gate, from, near)).reason, "unreachable");
  });

  test("include the sender's own tools", async () => {
    using gate = new Gate({ policy });
    const [from, to] = [gate.session(), gate.session()];
    const denying = { ...gate.config, tools: { deny: ["sessions_send"] } };
    gate.afterRead = (key) => key === to.key && (gate.config = denying);
    assert.equal((await peersSend(gate, from, to)).reason, "tool-denied");
  });

  test("that never come to rest refuse the send", async () => {
    using gate = new Gate({ policy });
    const [from, to] = [gate.session(), gate.session()];
    gate.afterRead = (key) => key === to.key && gate.patch(to, {});
    const { status, reason, next } = await peersSend(gate, from, to);
    assert.deepEqual([status, reason], ["refused", "host-error"]);
    assert.match(next, /kept changing/);
  });

  test("unreported, stop the turn that the mail was handed to", async (t) => {
    using gate = new Gate({ policy });
    const [from, to] = [gate.session({ mode: "read-only" }), gate.session({ mode: "guarded" })];
    const startTurn = t.mock.method(gate.simulation.host, "startTurn", async () => {});
    const { id } = await peersSend(gate, from, to);
    await gate.simulation.settled();
    const [receiver, { run }] = startTurn.mock.calls[0].arguments;
    assert.equal(await gate.mail.holds.review.atTurnStart(receiver, run, [id]), undefined);
    gate.entries.get(to.key).entry.permissionMode = "full";
    const stopped = await gate.mail.holds.review.atTurnStart(receiver, run, [id]);
    assert.deepEqual([stopped.status, gate.mail.messages.get(id).delivery], ["held", { state: "waiting" }]);
  });
});

test("a slow read lets no later send of the same sender overtake", async () => {
  using gate = new Gate({ policy });
  const [sender, to] = [gate.session(), gate.session()];
  const from = await gate.directory.get(sender.key);
  gate.simulation.host.connected = false;
  let reads = 0;
  gate.afterRead = (key) => key === to.key && reads++ === 0 && setImmediate();
  await Promise.all(["first", "second"].map((text) => gate.mail.sender.send({ from, to: to.key, text })));
  const { messages } = gate.mail.store;
  assert.deepEqual(
    messages.open().map(({ id }) => messages.text(id)),
    ["first", "second"],
  );
});

test("a decision's input is plain data, and deciding on it writes nothing", async () => {
  using gate = new Gate({
    policy: { ...policy, rules: [{ id: "apart", sameProject: false, inbound: "refuse" }] },
    agents: { ops: {} },
  });
  const parent = gate.session({ mode: "full" });
  const receivers = [
    parent,
    gate.session({ spawnedBy: parent.key }),
    gate.session({ agent: "ops" }),
    gate.session({ mode: "guarded" }),
  ];
  const from = await gate.directory.get(gate.session({ mode: "read-only" }).key);
  const message = { from, sender: gate.mail.policy.partyOf(from), via: [], chars: 1 };
  const statuses = [];
  for (const { key } of receivers) {
    const { input } = gate.mail.judge.message(message, await gate.directory.get(key), from);
    const ruling = decide(gate.mail.policy, JSON.parse(JSON.stringify(input)));
    assert.deepEqual(ruling, decide(gate.mail.policy, input));
    statuses.push(ruling.status);
  }
  assert.deepEqual(statuses, ["held", "held", "refused", "queued"]);
  assert.deepEqual(gate.mail.ledger.entries({ limit: 1 }), []);
});

describe("on a gateway that lacks something", () => {
  test("calls are blocked with the reason, and mail waits for a person or for the repair", async () => {
    using gate = new Gate({ policy });
    const [from, to, other] = [gate.session(), gate.session(), gate.session()];
    const { host } = gate.simulation;
    host.lack = "the gateway lacks a part";
    for (const tool of ["sessions_send", "sessions_spawn", "automations", "sessions_history"]) {
      assert.match((await gate.call(from, tool, { sessionKey: to.key, message: "hi" })).next, /lacks a part/);
    }
    const [first, second] = [await peersSend(gate, from, to), await peersSend(gate, from, other)];
    assert.deepEqual([first.status, second.status], ["held", "held"]);
    assert.match(first.next, /lacks a part/);

    const statuses = () => [first, second].map(({ id }) => gate.mail.messages.get(id).status);
    await gate.mail.holds.approve(first.id, { by: "a person" });
    await gate.simulation.reconsider();
    assert.deepEqual(statuses(), ["delivered", "held"]);
    host.lack = undefined;
    await gate.simulation.reconsider();
    assert.deepEqual(statuses(), ["delivered", "delivered"]);
  });

  test("what policy refuses stays refused", async () => {
    using gate = new Gate({ policy: { crossSessionInbound: "refuse" } });
    gate.simulation.host.lack = "the gateway lacks a part";
    assert.equal((await peersSend(gate, gate.session(), gate.session())).status, "refused");
  });
});

describe("an owner's tool asks a person if it cannot be told what the turn has read", () => {
  test("with a store that cannot be read", async (t) => {
    using gate = new Gate();
    const session = gate.session();
    assert.equal((await gate.call(session, "gateway", {}, "healthy")).status, "passes");
    t.mock.method(gate.mail.store.table("unfinished-turns"), "get", () => assert.fail("the store is unreadable"));
    assert.equal((await gate.call(session, "gateway", {}, "resumed")).status, "asks");
  });

  test("after a fault as another session's turn began", async () => {
    using gate = new Gate();
    noteRun("unfollowed", { unfollowed: true });
    assert.equal((await gate.call(gate.session(), "gateway", {}, "unfollowed")).status, "asks");
  });

  test("without a service, when the session tools are blocked", () => {
    const down = new Error("the peers service is not running");
    assert.ok(unjudged("peers", "gateway", {}, down).requireApproval);
    assert.match(unjudged("peers", "sessions_send", {}, down).blockReason, /not running/);
  });
});

describe("what later releases do", () => {
  test("a child in another agent may have that agent's exec, although its parent has none", async () => {
    using gate = new Gate({
      policy,
      agents: { plain: { tools: { deny: ["exec"] } }, asks: { tools: { exec: { mode: "ask" } } } },
    });
    const parent = gate.session({ agent: "plain" });
    const spawn = async (agentId) => (await gate.call(parent, "sessions_spawn", { agentId, task: "work" })).status;
    assert.deepEqual([await spawn("main"), await spawn("asks"), await spawn("plain")], ["asks", "passes", "passes"]);

    const stored = (agent, spawnedBy) => gate.session({ agent, spawnedBy, spawnDepth: 1, inheritedToolDeny: ["exec"] });
    const classOf = async ({ key }) => gate.mail.policy.classOf(await gate.directory.get(key));
    const { sends, receives } = await classOf(stored("main", parent.key));
    assert.deepEqual([sends, receives], ["unknown", "bypassing"]);
    assert.equal((await classOf(stored("main", gate.session().key))).receives, "prompting");
  });

  for (const [list, reachable] of [
    [undefined, ["ops", "ops-eu", "home"]],
    [[], []],
    [[" ops "], ["ops"]],
    [["Ops"], []],
    [["OPS*"], ["ops", "ops-eu"]],
  ]) {
    test(`tools.agentToAgent.send ${JSON.stringify(list)} binds both ways of sending`, async () => {
      const agents = { web: { tools: { agentToAgent: { send: list } } }, ops: {}, "ops-eu": {}, home: {} };
      using gate = new Gate({ policy, agents });
      const from = gate.session({ agent: "web" });
      for (const agent of ["ops", "ops-eu", "home", "web"]) {
        const to = gate.session({ agent });
        const refusals = [await peersSend(gate, from, to), await nativeSend(gate, from, to)].map(
          ({ reason }) => reason === "unreachable",
        );
        const expected = agent !== "web" && !reachable.includes(agent);
        assert.deepEqual([agent, refusals], [agent, [expected, expected]]);
      }
    });
  }

  test("an agent that may send to none still answers, and reaches its own child", async () => {
    using gate = new Gate({ policy, agents: { web: { tools: { agentToAgent: { send: [] } } } } });
    const [asker, web] = [gate.session(), gate.session({ agent: "web" })];
    const { id } = await peersSend(gate, asker, web);
    await gate.simulation.settled();
    assert.equal((await peersSend(gate, web, asker, { replyTo: id })).status, "queued");
    assert.equal((await peersSend(gate, web, gate.session({ spawnedBy: web.key }))).reason, "family");
  });

  test("a session's communication setting refuses or holds, over the config's", async () => {
    using gate = new Gate({ policy, config: { session: { communication: { receive: "ask" } } } });
    const [from, mute] = [gate.session(), gate.session({ communication: { send: "never" } })];
    const to = (receive) => gate.session({ communication: { receive } });
    const status = async (...ends) => (await peersSend(gate, ...ends)).status;
    assert.deepEqual(
      [
        await status(from, to("always")),
        await status(from, to()),
        await status(from, to("never")),
        await status(mute, to("always")),
      ],
      ["queued", "held", "refused", "refused"],
    );
    const { id } = await peersSend(gate, from, to("ask"));
    await gate.mail.holds.approve(id, { by: "a person" });
    await gate.simulation.settled();
    assert.equal(gate.mail.messages.get(id).status, "delivered");
  });

  test("a sender's communication setting binds its sub-agent's mail, outlives it, and covers other gateways", async () => {
    using gate = new Gate({ policy: { ...policy, subagents: { alsoAllow: ["peers_send"] } } });
    const [root, stranger] = [gate.session({ communication: { receive: "never" } }), gate.session()];
    const child = (communication) => gate.session({ spawnedBy: root.key, communication });
    assert.equal((await peersSend(gate, child({ send: "never" }), stranger)).status, "refused");
    assert.equal((await peersSend(gate, child(), root)).status, "refused");
    assert.equal((await peersSend(gate, root, child())).reason, "family");

    const asking = gate.session({ communication: { send: "ask" } });
    const { id } = await peersSend(gate, asking, stranger);
    const far = { id: "agent:main:dev@far", key: "agent:main:dev", agent: "main", kind: "other", gateway: "far" };
    const leaving = await peersSend(gate, asking, far, { to: far });
    gate.entries.delete(asking.key);
    await gate.simulation.reconsider();
    assert.deepEqual(
      [id, leaving.id].map((each) => gate.mail.messages.get(each).status),
      ["held", "held"],
    );
  });

  test("sessions_create is a handover", async () => {
    using gate = new Gate({ policy });
    const create = async (mode, params) =>
      (await gate.call(gate.session({ mode }), "sessions_create", { message: "work", ...params })).status;
    assert.deepEqual(
      [await create("read-only"), await create("read-only", { permissionMode: "guarded" }), await create("full")],
      ["asks", "passes", "passes"],
    );
  });

  test("a harness's completion is the session's own work", () => {
    assert.equal(isForeign({ kind: "inter_session", sourceTool: "agent_harness_completion" }), false);
  });
});

test("naming peers_send in place of sessions_send gives it to no agent that is denied it", async () => {
  const config = { tools: { deny: ["sessions_send"], alsoAllow: ["peers_send"] } };
  using gate = new Gate({ policy, config, agents: { mute: { tools: { deny: ["peers_send"] } } } });
  const reasonFor = async (agent) => (await peersSend(gate, gate.session({ agent }), gate.session())).reason;
  assert.deepEqual([await reasonFor("main"), await reasonFor("mute")], ["class", "tool-denied"]);
});

test("a prompt's header tells where it is from, only at its start", () => {
  const header =
    "[Inter-session message] sourceSession=agent:a:b sourceChannel=x sourceTool=sessions_send isUser=false\n";
  const provenance = { kind: "inter_session", sourceSessionKey: "agent:a:b", sourceTool: "sessions_send" };
  assert.deepEqual(
    [claimedProvenance(`[Mon 09:00] ${header}`), claimedProvenance(`Look:\n${header}`)],
    [provenance, undefined],
  );
});

test("releases are compared by their numbers, and an unknown one is newer", () => {
  const versions = [
    "2026.8.33",
    "2026.9.3",
    "2026.9.4",
    "2026.9.6-1",
    "2026.9.7",
    "2026.9.33",
    "2026.10.1-beta.1",
    "unknown",
    undefined,
  ];
  assert.deepEqual(versions.map(ageOf), [
    "older",
    "older",
    "tested",
    "tested",
    "newer",
    "newer",
    "newer",
    "newer",
    "newer",
  ]);
});
