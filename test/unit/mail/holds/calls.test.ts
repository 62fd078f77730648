/** What a decision about a call covers, when it ends, and what the log then says. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS } from "../../../../plugin/operator/operations.ts";
import { Gate } from "../../../harness/gate.ts";

const confine = (terms = {}) => ({
  reach: "all",
  visibility: "all",
  rules: [{ id: "up", from: { class: "prompting" }, answer: false, inbound: "confine", ...terms }],
});
const REFUSE = { reach: "all", crossSessionInbound: "refuse" };
const LS = { command: "ls" };
const by = "a person";
const waits = () => ({ abortSignal: new AbortController().signal });

/** A side session of `ops` that is at work on a message from `web`. It stays in its turn until `finish`. */
async function setUp(t, policy = confine()) {
  const gate = new Gate({ policy, agents: { other: {} } });
  t.after(() => gate[Symbol.dispose]());
  const { simulation } = gate;
  const { host } = simulation;
  host.model = () => undefined;
  const [web, ops] = [gate.session({ mode: "read-only", createdAt: 1 }), gate.session({ mode: "full", createdAt: 1 })];
  let sent = 0;
  const send = async () => {
    const { id } = await gate.mail.sender.send({
      from: await gate.directory.get(web.key),
      to: ops.key,
      text: `${++sent}`,
    });
    await simulation.tick();
    return { key: gate.mail.messages.get(id).reader, agent: ops.agent };
  };
  const side = await send();
  const run = (name, params = {}) =>
    OPERATIONS.find((each) => each.name === name).run(
      { mail: gate.mail, by, admin: true, mask: (text) => text },
      params,
    );
  return {
    ...{ gate, simulation, host, web, ops, side, send, run },
    status: async (tool, args = LS, session = side) => (await gate.use(session, tool, args)).status,
    allowRest: async (tool, args = {}) => run("approve", { id: (await gate.use(side, tool, args)).id, always: true }),
    async finish({ key } = side) {
      host.endTurn(key, "over");
      await simulation.tick();
    },
    steps: async (id) => (await run("log", { id })).entries.map(({ status, outcome }) => status ?? outcome),
    textOf: ({ key }) => JSON.stringify(host.transcript(key)),
  };
}

test("allowing the rest covers the powers of the approved call, and no others", async (t) => {
  const { gate, side, run, allowRest, status } = await setUp(t);
  await gate.use(side, "read", { path: "a" });
  assert.partialDeepStrictEqual((await run("held")).actions, [{ offersAlways: true, powers: ["read"] }]);
  assert.partialDeepStrictEqual(await allowRest("read", { path: "a" }), { allowedRest: true, powers: ["read"] });
  assert.deepEqual([await status("read"), await status("ls")], ["passes", "passes"]);
  for (const tool of ["exec", "write", "web_fetch", "pdf", "docs__find"])
    assert.equal(await status(tool), "asks", tool);
});

test("the rest cannot be allowed at a call of an owner's tool, which always asks", async (t) => {
  const { allowRest, run } = await setUp(t);
  assert.equal((await allowRest("gateway")).allowedRest, false);
  assert.deepEqual((await run("trust")).trusted, []);
});

test("leave to use the web does not cover what the side session learns afterwards", async (t) => {
  const { gate, side, allowRest, status } = await setUp(t);
  await allowRest("web_fetch");
  assert.equal(await status("web_fetch"), "passes");
  gate.mail.confine.sides.expose(await gate.directory.get(side.key));
  assert.equal(await status("web_fetch"), "asks");
  await allowRest("web_fetch", LS);
  assert.equal(await status("web_search"), "passes");
});

test("each call under a grant is counted, and is in the log with its arguments and the person", async (t) => {
  const { allowRest, status, run, simulation } = await setUp(t);
  const { id } = await allowRest("exec");
  await status("exec", {});
  const commands = Array.from({ length: 30 }, (_, n) => `touch ${n}`);
  for (const command of commands) assert.equal(await status("exec", { command }), "passes");
  const entries = (await run("log", { limit: 100, status: "delivered" })).entries.slice(-commands.length);
  assert.deepEqual(
    entries.map((entry) => [entry.preview, entry.by, entry.detail.includes(id)]),
    commands.map((command) => [`command: ${command}`, by, true]),
  );
  const until = simulation.clock.now() + 3_600_000;
  assert.partialDeepStrictEqual((await run("trust")).trusted, [{ id, by, powers: ["commands"], uses: 30, until }]);
  assert.equal(await status("write"), "asks", "those calls do not count toward the limit on held ones");
});

for (const [when, end, detail] of [
  ["after an hour", ({ simulation: { clock } }) => clock.moveToward(clock.now() + 3_600_000), /^ran out/],
  ["when it is revoked by its id", ({ run }, id) => run("trust", { action: "revoke", id }), /^revoked/],
  [
    "when its pair is revoked",
    ({ run, web, ops }) => run("trust", { action: "revoke", from: web.key, to: ops.key }),
    /^revoked/,
  ],
  ["with its task", ({ finish }, _id, child) => finish(child).then(finish), /^ended with the task/],
]) {
  test(`a grant ends ${when}`, async (t) => {
    const world = await setUp(t);
    const { gate, side, allowRest, status, run } = world;
    const { id } = await allowRest("exec");
    const child = gate.spawn(side);
    assert.deepEqual([await status("exec", {}), await status("exec", LS, child)], ["passes", "passes"]);
    await end(world, id, child);
    assert.deepEqual([await status("exec"), await status("exec", LS, child)], ["asks", "asks"]);
    assert.deepEqual((await run("trust")).trusted, []);
    assert.match((await run("log")).entries.findLast(({ event }) => event === "trust").detail, detail);
  });
}

test("a grant that comes after the turn has ended covers the turn that it starts", async (t) => {
  const { gate, simulation, side, finish, run, status } = await setUp(t);
  const { id } = await gate.use(side, "exec", LS);
  await finish();
  await run("approve", { id, always: true });
  await simulation.reconsider();
  await simulation.tick();
  await simulation.reconsider();
  assert.deepEqual([await status("exec"), await status("exec", { command: "pwd" })], ["passes", "passes"]);
});

test("a call that is nested in an approved script is in the log", async (t) => {
  const { gate, side, run } = await setUp(t);
  const script = { toolKind: "code_mode_exec", toolCallId: "call_1" };
  await run("approve", { id: (await gate.use(side, "exec", { code: "1" }, script)).id });
  await gate.use(side, "exec", { code: "1" }, script);
  await gate.use(side, "write", { path: "a" }, { toolCallId: "tool_search_code:call_1:write:1" });
  assert.partialDeepStrictEqual((await run("log")).entries.at(-1), {
    event: "write",
    reason: "approved",
    preview: "path: a",
  });
});

test("a denied call is refused for the rest of its task, under a grant and in a sub-agent too", async (t) => {
  const { gate, simulation, web, side, send, finish, run, status, allowRest } = await setUp(t);
  await run("deny", { id: (await gate.use(side, "exec", { ...LS, title: "List" })).id });
  simulation.restart();
  simulation.host.inTurn(side.key, () => {});
  await allowRest("exec");
  const child = gate.spawn(side);
  for (const session of [side, child]) {
    const { status, next } = await gate.use(session, "exec", { ...LS, title: "List again" });
    assert.deepEqual([status, /a person has denied this same call/.test(next)], ["refused", true]);
  }
  assert.equal((await run("held")).totalActions, 0);
  await status("exec", {});
  simulation.host.endTurn(child.key);
  await finish();
  simulation.host.beginTurn(web.key);
  assert.equal(await status("exec", LS, await send()), "asks");
});

const spawn = () => ["sessions_spawn", { agentId: "other", task: "go" }];
const job = ({ key }) => [
  "automations",
  { action: "add", job: { sessionTarget: `session:${key}`, payload: { kind: "agentTurn", message: "go" } } },
];

for (const handover of [spawn, job]) {
  test(`a denied ${handover.name} is refused for the rest of its turn, and asks again in the next`, async (t) => {
    const { gate, host, web, ops, finish, run } = await setUp(t);
    host.beginTurn(web.key);
    await run("deny", { id: (await gate.call(web, ...handover(ops))).id });
    assert.equal((await gate.call(web, ...handover(ops))).status, "refused");
    await finish(web);
    host.beginTurn(web.key);
    assert.equal((await gate.call(web, ...handover(ops))).status, "asks");
  });
}

const CHANGES = {
  "is deleted": ({ gate, ops }) => gate.entries.delete(ops.key),
  "is archived": ({ gate, ops }) => gate.patch(ops, { archivedAt: 1 }),
  "changes mode": ({ gate, ops }) => gate.patch(ops, { permissionMode: "read-only" }),
  refuses: ({ gate }) => (gate.policy = REFUSE),
};

for (const [what, change] of Object.entries(CHANGES)) {
  test(`a waiting call expires when its receiver ${what}`, async (t) => {
    const world = await setUp(t);
    const { gate, simulation, web, ops, side, run, steps } = world;
    const waiting = gate.use(side, "exec", LS, waits());
    await simulation.settled();
    await gate.call(web, ...job(ops));
    const ids = (await run("held")).actions.map(({ id }) => id);
    assert.equal(ids.length, 2);
    change(world);
    for (const id of ids) {
      assert.partialDeepStrictEqual(await run("approve", { id }), { decided: false, reason: "session-ended" });
      assert.deepEqual(await steps(id), ["held", "expired"]);
    }
    assert.match((await waiting).next, /has ended, has changed, or now refuses it/);
  });
}

test("a waiting spawn expires when policy comes to refuse it", async (t) => {
  const { gate, web, run } = await setUp(t);
  await gate.call(web, ...spawn());
  assert.equal((await run("held")).totalActions, 1);
  gate.policy = REFUSE;
  assert.equal((await run("held")).totalActions, 0);
});

/** Approves a call that is waiting. `meanwhile` runs when the approval is on disk and the call has not used it. */
async function approveWaiting({ gate, simulation, side }, meanwhile = () => {}) {
  const waiting = gate.use(side, "exec", LS, { ...waits(), toolCallId: "call_1" });
  await simulation.settled();
  const [{ id }] = await gate.mail.holds.list();
  gate.mail.events.on("message", ({ status }) => status === "queued" && meanwhile());
  await gate.mail.holds.approve(id, { by });
  return { id, result: await waiting };
}

for (const [failed, outcome] of [
  [false, "ran"],
  [true, "failed"],
]) {
  test(`the log says that an approved call ${outcome}, and the model hears no more of it`, async (t) => {
    const world = await setUp(t);
    const { gate, simulation, side, steps, finish } = world;
    const { id } = await approveWaiting(world);
    const run = gate.mail.provenance.current(side.key).id;
    gate.mail.holds.calls.runs.noteResult(run, { tool: "exec", callId: "another", failed: !failed });
    gate.mail.holds.calls.runs.noteResult(run, { tool: "exec", callId: "call_1", failed });
    await finish();
    await simulation.reconsider();
    assert.deepEqual(
      [await steps(id), gate.mail.outbox.news.has(side.key)],
      [["held", "queued", "delivered", outcome], false],
    );
  });
}

test("an approved call that policy then stops is not logged as delivered", async (t) => {
  const world = await setUp(t);
  const { id, result } = await approveWaiting(world, () => (world.gate.policy = REFUSE));
  await world.simulation.reconsider();
  assert.deepEqual([result.status, await world.steps(id)], ["refused", ["held", "queued", "expired", "not-run"]]);
});

test("after a crash between the approval and the call, the model is told to make the call", async (t) => {
  const world = await setUp(t);
  const { gate, simulation, side, status, steps, textOf } = world;
  const dies = () => (gate.afterRead = () => assert.fail("the process is gone"));
  await assert.rejects(approveWaiting(world, dies), /the process is gone/);
  const [{ id }] = gate.mail.messages.open(side.key);
  gate.afterRead = undefined;
  simulation.restart({ crash: true });
  assert.deepEqual(await steps(id), ["held", "queued"]);
  await simulation.advance(15_000);
  assert.match(textOf(side), /approved a call/);
  assert.deepEqual([await status("exec"), await status("exec")], ["passes", "asks"]);
});

test("after a crash during the call, the log and the model are told that it may have run", async (t) => {
  const world = await setUp(t);
  const { gate, simulation, side, steps } = world;
  const { id } = await approveWaiting(world);
  simulation.restart({ crash: true });
  await simulation.reconsider();
  assert.deepEqual(await steps(id), ["held", "queued", "delivered", "unknown"]);
  assert.match(
    gate.mail.outbox.news.show({ session: side.key, id: "resumed" }),
    /"exec" was cut off, and may or may not have run/,
  );
});

test("an approval that no call uses is logged as not run", async (t) => {
  const { gate, simulation, side, finish, run, steps } = await setUp(t);
  const { id } = await gate.use(side, "exec", LS);
  await finish();
  await run("approve", { id });
  await simulation.tick();
  await finish();
  simulation.clock.moveToward(simulation.clock.now() + 86_400_000);
  await simulation.reconsider();
  assert.deepEqual(await steps(id), ["held", "queued", "delivered", "not-run"]);
});

test("an owner's tool is held as any call is, and a denial lasts for the turn", async (t) => {
  const { gate, host, ops, run } = await setUp(t);
  host.beginTurn(ops.key);
  gate.mail.provenance.noteInput(gate.mail.provenance.current(ops.key), []);
  const patch = (raw) => gate.call(ops, "gateway", { action: "config.patch", raw });
  await patch("{}");
  assert.partialDeepStrictEqual((await run("held")).actions, [{ tool: "gateway", args: { raw: "{}" } }]);

  const [denied, approved] = ["a".repeat(600), "b".repeat(600)];
  await run("deny", { id: (await patch(denied)).id });
  await run("approve", { id: (await patch(approved)).id });
  const statuses = [await patch(denied), await patch(approved), await patch(approved)].map(({ status }) => status);
  assert.deepEqual(statuses, ["refused", "passes", "asks"]);
});
