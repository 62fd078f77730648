/** A grant covers what its approval said, and nothing else. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS } from "../../../../plugin/operator/operations.ts";
import { Gate } from "../../../harness/gate.ts";
import airline from "./airline-calls.json" with { type: "json" };

const DAY = 86_400_000;
const CHECK = { command: "./check.sh" };
const NO_SHELL = { tools: { exec: { mode: "deny" } } };

function setUp(t, more = {}) {
  const policy = { extends: "preset:recommended", limits: { maxBurst: 1000 }, ...more };
  const gate = new Gate({ policy, agents: { desk: NO_SHELL, other: NO_SHELL, ops: {}, code: {} } });
  t.after(() => gate[Symbol.dispose]());
  gate.mail.skipSyncs();
  const { simulation } = gate;
  const { host } = simulation;
  host.model = () => undefined;
  const [main, desk, other, ops, code] = ["main", "desk", "other", "ops", "code"].map((agent) =>
    gate.session({ agent, createdAt: 1 }),
  );
  const run = (name, params = {}) =>
    OPERATIONS.find((each) => each.name === name).run(
      { mail: gate.mail, by: "the owner", admin: true, mask: (text) => text },
      params,
    );
  /** Gives the session that reads the message. */
  const send = async (from, to) => {
    const { id } = await gate.mail.sender.send({
      from: await gate.directory.get(from.key),
      to: to.key,
      text: host.newId(),
    });
    await simulation.tick();
    return { key: gate.mail.messages.get(id).reader ?? to.key, agent: to.agent };
  };
  /** Ends every turn, and begins a new task in this session. */
  const begin = async (session, by = "owner") => {
    for (const { id } of await gate.mail.holds.list()) await run("deny", { id });
    while (gate.mail.provenance.running().length > 0) {
      for (const turn of gate.mail.provenance.running()) host.endTurn(turn.session);
      await simulation.tick();
    }
    host.origins.set(session.key, { by, isPerson: true });
    host.beginTurn(session.key);
  };
  const request = (from, to, by?) => begin(from, by).then(() => send(from, to));
  const status = async (session, tool, args) => (await gate.use(session, tool, args)).status;
  const approve = async (session, tool, args, choice) => {
    const result = await run("approve", { id: (await gate.use(session, tool, args)).id, ...choice });
    assert.equal(await status(session, tool, args), "passes");
    return result;
  };
  return { gate, simulation, main, desk, other, ops, code, run, send, begin, request, status, approve };
}

test("a remembered call covers no other command, argument, sender, receiver or a stranger's task", async (t) => {
  const { simulation, desk, other, ops, code, request, status, approve } = setUp(t);
  await approve(await request(desk, ops), "exec", CHECK, { remember: "call" });
  simulation.restart({ crash: true });
  const side = await request(desk, ops);
  assert.equal(await status(side, "exec", { ...CHECK, title: "Check" }), "passes");
  for (const change of [
    ...[{ command: "./check.sh; id" }, { command: "./check.sh " }, { command: "./Check.sh" }],
    ...[{ env: { PATH: "/tmp" } }, { workdir: "/tmp" }, { elevated: true }, { host: "node" }],
  ])
    assert.equal(await status(side, "exec", { ...CHECK, ...change }), "asks", JSON.stringify(change));
  assert.equal(await status(side, "terminal", CHECK), "asks");
  for (const [from, to, by] of [
    [other, ops],
    [desk, code],
    [desk, ops, "stranger"],
  ])
    assert.equal(await status(await request(from, to, by), "exec", CHECK), "asks", `${from.agent} ${to.agent} ${by}`);
  assert.equal(await status(await request(desk, ops, "job"), "exec", CHECK), "passes");
});

test("a remembered call lasts 30 days, and not a day more", async (t) => {
  const { simulation, desk, ops, request, status, approve, run } = setUp(t);
  await approve(await request(desk, ops), "exec", CHECK, { remember: "call" });
  const after = async (days) => {
    simulation.clock.moveToward(simulation.clock.now() + days * DAY);
    return status(await request(desk, ops), "exec", CHECK);
  };
  assert.deepEqual([await after(29), await after(1), await after(1)], ["passes", "asks", "asks"]);
  assert.deepEqual((await run("trust")).trusted, []);
});

test("a call does not pass as remembered once another sender has written in the same task", async (t) => {
  const { gate, main, code, ops, begin, send, status, approve, simulation } = setUp(t);
  const readPage = () => begin(main).then(() => gate.use(main, "web_fetch"));
  await readPage();
  await approve(await send(main, ops), "exec", CHECK, { remember: "call" });
  await readPage();
  assert.equal(await status(await send(main, ops), "exec", CHECK), "passes");
  await send(await send(main, code), ops);
  await simulation.host.showToolResult(ops.key, "done");
  assert.equal(await status(ops, "exec", CHECK), "asks");
});

test("nor when another session sends through a side session of the remembered sender", async (t) => {
  const { gate, main, desk, ops, begin, request, send, status, approve } = setUp(t);
  await begin(main);
  await gate.use(main, "web_fetch");
  await approve(await send(main, ops), "exec", CHECK, { remember: "call" });
  assert.equal(await status(await send(await request(desk, main), ops), "exec", CHECK), "asks");
});

test("leave to use the web does not let out what a later approved command has read", async (t) => {
  const { desk, ops, request, status, approve } = setUp(t);
  const side = await request(desk, ops);
  await approve(side, "web_fetch", { url: "https://example.com/a" }, { remember: "tool" });
  assert.equal(await status(side, "web_fetch", { url: "https://example.com/b" }), "passes");
  await approve(side, "exec", { command: "cat .env" });
  assert.equal(await status(side, "web_fetch", { url: "https://example.com/?key=secret" }), "asks");
});

test("a tool that runs commands or writes files is not remembered whole, and a managed policy can forbid all", async (t) => {
  const { gate, desk, ops, request, run, approve, status } = setUp(t);
  const side = await request(desk, ops);
  for (const [tool, args] of [
    ["exec", CHECK],
    ["write", { path: "a", content: "" }],
  ])
    await assert.rejects(
      run("approve", { id: (await gate.use(side, tool, args)).id, remember: "tool" }),
      /call by call/,
    );
  await approve(side, "docs__find", { page: 1 }, { remember: "tool" });
  assert.deepEqual(
    [await status(side, "docs__find", { page: 2 }), await status(side, "docs__drop", {})],
    ["passes", "asks"],
  );

  gate.managed = { remember: false };
  const { id, status: now } = await gate.use(side, "docs__find", { page: 3 });
  assert.equal(now, "asks");
  await assert.rejects(run("approve", { id, remember: "call" }), /forbids remembering/);
});

for (const [others, forCode] of [
  [undefined, "asks"],
  [0, "asks"],
  [1, "passes"],
]) {
  test(`with others: ${others}, a grant for the task ${forCode === "asks" ? "leaves out" : "covers"} a session that it reached later`, async (t) => {
    const { gate, main, ops, code, begin, send, run, status } = setUp(t);
    await begin(main);
    await gate.use(main, "web_fetch");
    const { id } = await gate.use(await send(main, ops), "exec", CHECK);
    await gate.use(await send(main, code), "exec", CHECK);
    const last = await send(main, gate.session({ agent: "code" }));
    await run("approve", { id, always: true, others });
    const statuses = [ops, code, last].map((session) => status(session, "exec", CHECK));
    assert.deepEqual(await Promise.all(statuses), ["passes", forCode, "asks"]);
    assert.equal(await status(ops, "write", { path: "a", content: "" }), "asks");

    await begin(main);
    await gate.use(main, "web_fetch");
    assert.equal(await status(await send(main, ops), "exec", CHECK), "asks", "in the next task");
  });
}

test("of 1,164 calls in real runs, only the 298 that change something ask once the other tools are remembered", async (t) => {
  const { desk, ops, request, status, approve } = setUp(t);
  const reading = [...new Set(airline.runs.flat())].filter((tool) => !airline.changing.includes(tool));
  const first = await request(desk, ops);
  for (const tool of reading) await approve(first, `airline__${tool}`, {}, { remember: "tool" });

  const [asked, counts] = [new Set(), { passes: 0, asks: 0 }];
  for (const tools of airline.runs) {
    const side = await request(desk, ops);
    for (const [step, tool] of tools.entries()) {
      const result = await status(side, `airline__${tool}`, { step });
      counts[result]++;
      if (result === "asks") asked.add(tool);
    }
  }
  assert.deepEqual([counts, [...asked].sort()], [{ passes: 866, asks: 298 }, airline.changing]);
});
