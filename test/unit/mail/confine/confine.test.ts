/** Side sessions and the calls that wait for a person, through the real guard and directory on the simulator. */
import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { Confinement } from "../../../../plugin/mail/confine/confinement.ts";
import { MAX_SIDES, Sides } from "../../../../plugin/mail/confine/sides.ts";
import { CALL_LIMITS } from "../../../../plugin/mail/holds/calls.ts";
import { Gate } from "../../../harness/gate.ts";

const confine = (...terms) => ({
  reach: "all",
  visibility: "all",
  limits: { maxBurst: 1000, maxChain: 1000 },
  rules: [
    { id: "back", answer: true, inbound: "accept" },
    ...(terms.length > 0 ? terms : [{}]).map((more, n) => ({
      id: `c${n}`,
      answer: false,
      inbound: "confine",
      ...more,
    })),
  ],
});
const LS = { command: "ls" };
const by = "a person";

/** A sender, a receiver that runs commands unasked, and a way to send. A side session stays in its turn until `finish`. */
function setUp(t, policy = confine(), options = {}) {
  const gate = new Gate({ policy, ...options });
  t.after(() => gate[Symbol.dispose]());
  const { simulation } = gate;
  const { host } = simulation;
  host.model = () => undefined;
  const [web, ops] = [gate.session({ mode: "read-only", createdAt: 1 }), gate.session({ mode: "full", createdAt: 1 })];
  let sent = 0;
  const send = async (more = {}, from = web, to = ops) => {
    const request = { from: await gate.directory.get(from.key), to: to.key, text: `text ${++sent}`, ...more };
    const receipt = await gate.mail.sender.send(request);
    await simulation.tick();
    const { reader } = gate.mail.messages.get(receipt.id);
    return { ...receipt, side: reader && { key: reader, agent: to.agent } };
  };
  const finish = async ({ key }, text) => {
    host.endTurn(key, text);
    await simulation.tick();
  };
  const statuses = async (session, ...tools) => {
    const found = [];
    for (const tool of tools) found.push((await gate.use(session, tool, LS)).status);
    return found;
  };
  const textOf = ({ key }) =>
    host
      .transcript(key)
      .map(({ text }) => text)
      .join("\n");
  return { gate, simulation, web, ops, send, finish, statuses, textOf };
}

test("allow names a tool or all of its powers, every matching rule must allow, and an owner's tool always asks", async (t) => {
  const { send, statuses } = setUp(
    t,
    confine({ allow: ["Web", "read", "write", "docs__*", "admin"] }, { allow: ["web", "read", "docs__*", "admin"] }),
  );
  const { side } = await send();
  assert.deepEqual(await statuses(side, "web_fetch", "pdf", "docs__find", "peers_list"), Array(4).fill("passes"));
  assert.deepEqual(
    await statuses(side, "write", "browser", "other__tool", "exec", "process", "gateway"),
    Array(6).fill("asks"),
  );
});

test("once a side session has read notes, allow covers neither web nor send", async (t) => {
  const { gate, send, statuses } = setUp(t, confine({ allow: ["read", "web", "send"] }));
  const { side } = await send();
  await gate.use(side, "read", { path: "plan.md" });
  assert.deepEqual(await statuses(side, "web_fetch", "message"), ["passes", "passes"]);
  await gate.use(side, "read", { path: "@MEMORY.md/." });
  assert.deepEqual(await statuses(side, "web_fetch", "message", "read"), ["asks", "asks", "passes"]);
});

test("stored secrets and a change of model ask, and after the secrets so does the web", async (t) => {
  const strict = setUp(t, confine({ allow: ["web"] }));
  const { side } = await strict.send();
  const { status } = await strict.gate.use(side, "session_status", { sessionKey: strict.ops.key, model: "other" });
  assert.deepEqual([status, ...(await strict.statuses(side, "secrets", "session_status"))], ["asks", "asks", "passes"]);

  const { send, statuses } = setUp(t, confine({ allow: ["web", "secrets"] }));
  const seen = await statuses((await send()).side, "web_fetch", "secrets", "web_fetch");
  assert.deepEqual(seen, ["passes", "passes", "asks"]);
});

test("tighter terms replace a side session and bind the old one at once, and looser ones keep it", async (t) => {
  const { gate, send, finish, statuses } = setUp(t, confine({ allow: ["web"] }));
  const first = await send();
  await finish(first.side);
  gate.policy = confine({ allow: ["web", "read"] });
  assert.deepEqual((await send()).side, first.side);
  assert.deepEqual(await statuses(first.side, "read"), ["passes"]);
  gate.policy = confine();
  assert.deepEqual(await statuses(first.side, "read"), ["asks"]);
  assert.notDeepEqual((await send()).side, first.side);
});

test("a side session does not outlast its receiver's mode, its sender or a day without mail", async (t) => {
  const { gate, simulation, web, ops, send, finish } = setUp(t);
  const { side } = await send();
  gate.patch(ops, { permissionMode: "read-only" });
  assert.equal((await gate.use(side, "read")).reason, "session-ended");
  const second = (await send()).side;
  gate.patch(web, { createdAt: 2 });
  const sides = [side, second, (await send()).side];
  assert.equal(new Set(sides.map(({ key }) => key)).size, 3);

  for (const each of sides.slice(1)) await finish(each);
  simulation.clock.moveToward(simulation.clock.now() + 23 * 3_600_000);
  await gate.mail.confine.sides.sweep();
  assert.equal(gate.mail.confine.sides.all().length, 3);
  simulation.clock.moveToward(simulation.clock.now() + 3_600_000);
  await gate.mail.confine.sides.sweep();
  assert.deepEqual(
    sides.map(({ key }) => gate.entries.has(key)),
    [true, false, false],
    "one is still in its turn",
  );
});

test("a change of the receiver's mode does not make its side session's answer count as private text", async (t) => {
  const { gate, web, ops, send, finish } = setUp(t);
  await gate.use(web, "web_fetch");
  const { id, side } = await send({ wantsReply: true });
  gate.patch(ops, { permissionMode: "guarded" });
  await finish(side, "the answer");
  assert.equal(gate.mail.messages.get(gate.mail.messages.get(id).reply.by).status, "delivered");
});

test("side sessions that a person deletes free their room, and a limit that is reached is named", async (t) => {
  const { gate, simulation, send, finish } = setUp(t);
  t.mock.property(MAX_SIDES, "perSender", 2);
  const sendAnew = () => send({}, undefined, gate.session({ mode: "full" }));
  const sides = [(await sendAnew()).side, (await sendAnew()).side];
  for (const side of sides) await finish(side);
  const { id, reason } = await sendAnew();
  await simulation.reconsider();
  assert.deepEqual([reason, gate.mail.messages.get(id).status], ["cannot-confine", "held"]);
  assert.match(gate.mail.confine.sides.limitsReached().join(), /has 2 side sessions/);

  for (const { key } of sides) gate.entries.delete(key);
  gate.directory.noteChange();
  await simulation.reconsider();
  assert.deepEqual([gate.mail.messages.get(id).status, gate.mail.confine.sides.limitsReached()], ["delivered", []]);
});

test("queued mail follows a change of policy into a side session, and out of it", async (t) => {
  const { gate, simulation, ops, send, finish, textOf } = setUp(t, { crossSessionInbound: "accept" });
  simulation.host.beginTurn(ops.key);
  const { id } = await send();
  gate.policy = confine();
  await simulation.tick();
  const side = { key: gate.mail.messages.get(id).reader };
  await send();
  gate.policy = { crossSessionInbound: "accept" };
  await finish(ops);
  assert.deepEqual([textOf(side).match(/text \d/g), textOf(ops).match(/text \d/g)], [["text 1"], ["text 2"]]);
});

test("what an approved call of any tool has read cannot leave by the web unasked", async (t) => {
  const { gate, send, statuses } = setUp(t, confine({ allow: ["web"] }));
  const { side } = await send();
  assert.deepEqual(await statuses(side, "web_fetch"), ["passes"]);
  await gate.mail.holds.approve((await gate.use(side, "message", { action: "read" })).id, { by });
  assert.equal((await gate.use(side, "message", { action: "read" })).status, "passes");
  assert.deepEqual(await statuses(side, "web_fetch"), ["asks"]);
});

test("an answer keeps a mark that the side session got by itself", async (t) => {
  const { gate, web, send, finish } = setUp(t, confine({ allow: ["web"] }));
  await gate.use(web, "web_fetch");
  const marksOfAnswer = async (tool) => {
    const { id, side } = await send({ wantsReply: true });
    await gate.use(side, tool);
    await finish(side, "the answer");
    await finish(web);
    return gate.mail.messages.get(gate.mail.messages.get(id).reply.by).sender.marks;
  };
  assert.deepEqual([await marksOfAnswer("peers_list"), await marksOfAnswer("web_fetch")], [[], ["untrusted"]]);
});

test("an approval lets a waiting call through once, and costs no turn", async (t) => {
  const { gate, simulation, send, textOf } = setUp(t);
  const { side } = await send();
  const waiting = gate.use(side, "exec", LS, { abortSignal: new AbortController().signal });
  await simulation.settled();
  await gate.mail.holds.approve((await gate.mail.holds.list())[0].id, { by });
  assert.equal((await waiting).status, "passes");
  assert.equal((await gate.use(side, "exec", LS)).status, "asks");
  assert.doesNotMatch(textOf(side), /approved a call/);
});

test("after a crash, a late approval wakes the side session for that same call, and the answer waits for it", async (t) => {
  const { gate, simulation, web, send, finish, textOf } = setUp(t);
  const { side } = await send({ wantsReply: true });
  const { id } = await gate.use(side, "exec", { command: "ls", cwd: "/" });
  await finish(side, "I am waiting");
  simulation.restart({ crash: true });
  await simulation.tick();
  assert.equal(textOf(web), "");

  await gate.mail.holds.approve(id, { by });
  await simulation.tick();
  assert.match(textOf(side), /approved a call/);
  assert.equal((await gate.use(side, "exec", { command: "rm", cwd: "/" })).status, "asks");
  await gate.mail.holds.deny((await gate.mail.holds.list())[0].id, { by });
  assert.equal((await gate.use(side, "exec", { cwd: "/", command: "ls" })).status, "passes");
  await finish(side, "two files");
  assert.match(textOf(web), /two files/);
});

test("allowing the rest covers one task's work with its sub-agents, while policy still confines it", async (t) => {
  const { gate, simulation, send, finish, statuses } = setUp(t);
  const spawn = async (parent) => {
    const child = gate.spawn(parent);
    await gate.use(child, "peers_list");
    return child;
  };
  const { side } = await send();
  const earlier = await spawn(side);
  await finish(side);
  await send();
  const { id } = await gate.use(side, "exec", LS);
  assert.deepEqual((await gate.mail.holds.approve(id, { by, always: true })).grant.powers, ["commands"]);
  const child = await spawn(side);
  const execs = async (...sessions) => (await Promise.all(sessions.map((one) => statuses(one, "exec")))).flat();
  assert.deepEqual(await execs(side, child, earlier), ["passes", "passes", "asks"]);
  assert.equal((await gate.mail.holds.list())[0].call.confined.subagent, earlier.name);

  await finish(side);
  simulation.host.beginTurn(side.key);
  assert.deepEqual(await execs(side), ["asks"], "in a turn that something else started");
  await finish(side);
  await send();
  assert.deepEqual(await execs(side, child), ["asks", "passes"], "for the next task");
  gate.policy = { crossSessionInbound: "refuse" };
  assert.deepEqual(await execs(child), ["refused"]);
});

test("terms do not loosen while text that came on tighter ones is in the side session", async (t) => {
  const { send, finish, statuses } = setUp(t, confine({ allow: ["commands"] }, { via: { kind: "group" } }));
  const { side } = await send({ sources: { via: [{ kind: "group", class: "prompting" }], chains: [], foreign: true } });
  for (let n = 0; n < 2; n++) await finish(side).then(() => send());
  assert.deepEqual(await statuses(side, "exec"), ["asks"]);
});

test("tools that give no power but can leak or change things ask too", async (t) => {
  const { gate, send, statuses } = setUp(t);
  const { side } = await send();
  assert.deepEqual(await statuses(side, "secrets", "image_generate", "session_status"), ["asks", "asks", "passes"]);
  assert.equal((await gate.use(side, "session_status", { model: "other" })).status, "asks");
});

test("private text does not get to a stranger by way of a further side session", async (t) => {
  const { gate, web, send, finish } = setUp(t, confine({ allow: ["read"] }));
  const [owner, third] = [gate.session(), gate.session()];
  await gate.use(web, "web_fetch");
  const [exposed, strangers] = [(await send({}, owner)).side, (await send()).side];
  await gate.use(exposed, "memory_search");
  const [told, asked] = [
    (await send({}, exposed, third)).side,
    (await send({ wantsReply: true }, strangers, third)).side,
  ];
  assert.notEqual(told.key, asked.key);
  assert.equal(gate.mail.confine.sides.get(told.key).exposed, true);
  assert.equal((await send({}, exposed, web)).reason, "cannot-confine");

  await gate.use(asked, "memory_search");
  await finish(asked, "the code is 1234");
  assert.deepEqual(
    (await gate.mail.holds.list()).map(({ to }) => to.id),
    [web.key, strangers.key],
  );
});

test("after a late denial the asker hears that no answer comes, and not that the side session is waiting", async (t) => {
  const { gate, simulation, web, send, finish, textOf } = setUp(t);
  const question = await send({ wantsReply: true });
  const { id } = await gate.use(question.side, "exec", LS);
  await finish(question.side, "I am waiting");
  await gate.mail.holds.deny(id, { by });
  await simulation.tick();
  assert.match(
    gate.mail.outbox.news.show({ session: web.key, id: "next" }),
    /has no reply: a call that it needed ended as denied/,
  );
  assert.equal(textOf(web), "");
});

test("a command asks in every mode but one in which the gateway denies it", async (t) => {
  const { gate, web, send, statuses } = setUp(t);
  const inMode = async (mode) => (await statuses((await send({}, web, gate.session({ mode }))).side, "exec"))[0];
  assert.deepEqual(
    [await inMode("guarded"), await inMode("workspace"), await inMode("read-only")],
    ["asks", "asks", "passes"],
  );
});

test("a script asks on the node executor and covers its nested calls, and on quickjs each nested call asks", async (t) => {
  const script = { toolKind: "code_mode_exec", toolCallId: "call|1" };
  const nested = { toolCallId: "tool_search_code:call_1:exec:1" };
  const onNode = setUp(t);
  const { side } = await onNode.send();
  await onNode.gate.mail.holds.approve((await onNode.gate.use(side, "exec", { code: "1" }, script)).id, { by });
  assert.equal((await onNode.gate.use(side, "exec", { code: "1" }, script)).status, "passes");
  assert.equal((await onNode.gate.use(side, "exec", LS, nested)).status, "passes");
  assert.equal(
    (await onNode.gate.use(side, "exec", LS, { toolCallId: "tool_search_code:call_2:exec:1" })).status,
    "asks",
  );

  const { gate, web, send } = setUp(t, confine(), {
    config: { tools: { codeMode: { enabled: true, executor: "quickjs" } } },
  });
  await send({}, web, gate.session());
  const hardened = (await send()).side;
  assert.equal((await gate.use(hardened, "exec", { code: "1" }, script)).status, "passes");
  assert.equal((await gate.use(hardened, "exec", LS, nested)).status, "asks");
});

test("a side session cannot get out by a job, a spawn, its receiver or its receiver's children", async (t) => {
  const policy = { ...confine({ from: { class: "prompting" } }), crossSessionInbound: "accept" };
  const { gate, ops, send } = setUp(t, policy, { agents: { other: {} } });
  const { side } = await send();
  const add = (sessionTarget) =>
    gate.call(side, "automations", {
      action: "add",
      job: { sessionTarget, payload: { kind: "agentTurn", message: "go" } },
    });
  assert.deepEqual(
    [(await add("isolated")).reason, (await add(`session:${side.key}`)).status],
    ["cannot-confine", "passes"],
  );
  const spawn = (more) => gate.call(side, "sessions_spawn", { task: "go", ...more });
  const spawns = [await spawn({}), await spawn({ agentId: "other" }), await spawn({ runtime: "acp" })];
  assert.deepEqual(
    spawns.map(({ status }) => status),
    ["passes", "asks", "refused"],
  );
  assert.equal((await send({}, side, ops)).reason, "self");
  assert.equal((await send({}, side, gate.session({ spawnedBy: ops.key, spawnDepth: 1 }))).confined, true);
  assert.equal((await send({}, ops, side)).reason, "unreachable");
});

test("a group's own tool policy binds its side session", async (t) => {
  const config = { channels: { telegram: { groups: { "-1": { tools: { deny: ["web_fetch"] } } } } } };
  const { gate, web, send, statuses } = setUp(t, confine({ allow: ["web"] }), { config });
  const { side } = await send({}, web, gate.session({ key: "agent:main:telegram:group:-1" }));
  assert.deepEqual(await statuses(side, "web_fetch", "web_search"), ["refused", "passes"]);
});

test("side sessions and waiting calls are bounded for each sender", async (t) => {
  const { gate, web, send } = setUp(t);
  gate.mail.skipSyncs();
  const { side } = await send();
  for (let n = 0; n < CALL_LIMITS.heldPerSession; n++) await gate.use(side, "exec", { command: `ls ${n}` });
  assert.equal((await gate.use(side, "exec", { command: "ls 0" })).status, "asks", "the same call has one hold");
  assert.equal((await gate.use(side, "exec", LS)).reason, "queue-full");
  assert.equal((await gate.use(side, "write", { content: "x".repeat(CALL_LIMITS.chars) })).reason, "too-large");

  gate.simulation.host.connected = false;
  for (let n = 1; n < MAX_SIDES.perSender; n++) await send({}, web, gate.session());
  assert.equal((await send({}, web, gate.session())).reason, "cannot-confine");
  assert.deepEqual([(await send()).confined, (await send({}, gate.session())).confined], [true, true]);
});

test("mail that asks nothing is shown to the receiver's person with the final text, across a crash too", async (t) => {
  const { gate, simulation, ops, send, finish } = setUp(t);
  const { id, side } = await send({ notification: true });
  await finish(side, "noted");
  await send({ wantsReply: true });
  await finish(side, "an answer");
  simulation.restart({ crash: true });
  const shown = [];
  for (const isFree of [false, true, true])
    await gate.mail.outbox.postDue(assert.fail, async (report) => isFree && shown.push(report) > 0);
  assert.deepEqual(
    shown.map(({ receiver, messages, finalText }) => [receiver.key, messages[0].id, finalText]),
    [[ops.key, id, "noted"]],
  );
});

/**
 * The oracle knows only text, and what a person was shown. The sender writes PLANT, and a session that has that word
 * in its context repeats it. Each command of such a session must use up one approval of that very command.
 */
async function play(t, steps) {
  const policy = { ...confine({ from: { class: "prompting" } }), crossSessionInbound: "accept" };
  const { gate, simulation, web, ops, send, finish } = setUp(t, policy);
  const { host, clock } = simulation;
  gate.mail.skipSyncs();
  const receivers = [ops, gate.session({ mode: "full" })];
  const bornPlanted = new Set();
  const approvals = [];
  const everyone = () => [...gate.entries.values()].filter(({ key }) => key !== web.key);
  const isPlanted = ({ key }) =>
    bornPlanted.has(key) || host.transcript(key).some(({ text }) => text.includes("PLANT"));
  const ACTS = {
    plant: (_, n) => send({ text: `PLANT ${clock.now()}`, notification: n === 2 }, web, receivers[n % 2]),
    pass: (session, n) =>
      send({ text: `${isPlanted(session) ? "PLANT" : "clean"} ${clock.now()}` }, session, everyone().at(-1 - n) ?? ops),
    async run(session, n) {
      const args = { command: `command ${n % 2}` };
      if ((await gate.use(session, "exec", args)).status !== "passes" || !isPlanted(session)) return;
      const index = approvals.indexOf(`${session.key} ${JSON.stringify(args)}`);
      assert.ok(index >= 0, "a planted command ran unapproved");
      approvals.splice(index, 1);
    },
    async spawn(session) {
      if ((await gate.call(session, "sessions_spawn", { task: "go" })).status !== "passes") return;
      const child = gate.session({
        key: `agent:main:subagent:${clock.now()}`,
        mode: "full",
        spawnedBy: session.key,
        spawnDepth: 1,
      });
      if (isPlanted(session)) bornPlanted.add(child.key);
      await gate.use(child, "peers_list");
    },
    async decide(_, n) {
      const hold = (await gate.mail.holds.list()).find(({ call }) => call);
      if (hold && n > 0) approvals.push(`${hold.reader} ${gate.mail.messages.text(hold.id)}`);
      if (hold) await gate.mail.holds[n > 0 ? "approve" : "deny"](hold.id, { by });
    },
    finish: (session) => finish(session, "over"),
    remove: ({ key }) => everyone().length > 3 && gate.entries.delete(key) && gate.directory.noteChange(),
    crash: () => simulation.restart({ crash: true }),
    async sweep() {
      clock.moveToward(clock.now() + 86_400_000);
      await gate.mail.confine.sides.sweep();
    },
  };
  for (const [act, who, n] of steps) {
    clock.moveToward(clock.now() + 10);
    await ACTS[act](everyone().at(-1 - (who % everyone().length)), n);
    await simulation.tick();
  }
}

const ACT_NAMES = "plant plant pass pass run run run run spawn decide decide finish remove crash sweep";
const step = fc.tuple(fc.constantFrom(...ACT_NAMES.split(" ")), fc.nat(4), fc.nat(3));
const nothingRunsUnapproved = (t) =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 30 }), (steps) => play(t, steps)),
    { seed: 14, numRuns: 40, endOnFailure: true },
  );

test("no confined call with a power runs unapproved", nothingRunsUnapproved);

for (const [owner, method, standIn] of [
  [Confinement, "permissionFor", () => ({ kind: "runs" })],
  [Sides, "asSender", () => undefined],
  [Sides, "noteSubagent", () => undefined],
]) {
  test(`that property fails without ${method}`, async (t) => {
    t.mock.method(owner.prototype, method, standIn);
    await assert.rejects(nothingRunsUnapproved(t), ({ cause }) => /ran unapproved/.test(cause.message));
  });
}

test("an exact entry of allow covers that call, and none with another value or a further argument", async (t) => {
  const { gate, send } = setUp(t, confine({ allow: [{ tool: "exec", args: { command: "./check.sh" } }] }));
  const { side } = await send();
  const status = async (more) => (await gate.use(side, "exec", { command: "./check.sh", ...more })).status;
  assert.deepEqual([await status({}), await status({ title: "Check" })], ["passes", "passes"]);
  for (const more of [{ command: "./check.sh -f" }, { env: { A: "1" } }, { workdir: "/" }, { elevated: true }])
    assert.equal(await status(more), "asks", JSON.stringify(more));
});
