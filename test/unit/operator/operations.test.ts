import assert from "node:assert/strict";
import { test } from "node:test";
import { plainJson } from "../../../plugin/mail/text/plain-text.ts";
import { openContext } from "./setup.ts";

const DAY = 86_400_000;

test("held bounds its answer and says what it cut, while show gives the whole text", async (t) => {
  const { run, send } = openContext(t);
  const long = "x".repeat(900_000);
  const { id } = await send(long);
  await send("short");
  const { messages } = await run("held");
  assert.deepEqual(
    messages.map(({ text, chars, cut }) => [text.length, chars, cut]),
    [
      [250_000, 900_000, true],
      [5, 5, false],
    ],
  );
  assert.equal((await run("show", { id: ` ${id.toUpperCase()} ` })).text, long);
});

test("a wrong request says what is wrong, and changes nothing", async (t) => {
  const { run, send } = openContext(t);
  const { id } = await send("hello");
  await assert.rejects(run("approve", {}), /"id" is missing/);
  await assert.rejects(run("approve", { id, allways: true }), /did you mean always/);
  await assert.rejects(run("approve", { id: "nothing" }), /no message has the id "nothing"/);
  await assert.rejects(run("inbound", { value: "allow" }), /use accept, hold, refuse or unset/);
  await assert.rejects(run("inbound", { value: "accept", session: "nobody" }), /no session answers/);
  await assert.rejects(run("log", { since: "last 3" }), /is not a time/);
  await assert.rejects(run("trust", { action: "revoke" }), /name the sender/);
  assert.equal((await run("receipt", { id })).status, "held");
});

test("an expired hold cannot be approved, and is shown as expired", async (t) => {
  const { run, send, simulation, ops } = openContext(t);
  const { id } = await send("hello");
  await run("held");
  await simulation.advance(300_000);
  assert.partialDeepStrictEqual(await run("approve", { id }), { status: "expired", decided: false });
  assert.partialDeepStrictEqual(await run("show", { id }), { status: "expired", text: "hello", decidable: false });
  assert.deepEqual(simulation.host.transcript(ops.id), []);
});

test("inbound is audited, can be unset, and is refused where managed decides", async (t) => {
  let managed = {};
  const { run, send } = openContext(t, { managed: () => managed });
  const { id } = await send("hello");
  await run("inbound", { value: " Refuse" });
  assert.partialDeepStrictEqual(await run("receipt", { id }), { status: "refused", layer: "session" });
  assert.partialDeepStrictEqual(await run("inbound", { value: "unset" }), { value: null, inForce: null });
  const changes = (await run("log")).entries.filter(({ event }) => event === "inbound");
  assert.deepEqual(
    changes.map(({ detail, by }) => `${detail} by ${by}`),
    ["refuse by the owner", "unset by the owner"],
  );

  managed = { crossSessionInbound: "hold" };
  await assert.rejects(run("inbound", { value: "accept" }), /the managed policy sets hold/);
  assert.deepEqual((await run("inbound")).inForce, { inbound: "hold", layer: "managed" });
});

test("explain names the check that stops a message", async (t) => {
  const gateway = {
    agents: { mute: { tools: { deny: ["peers_send"] } } },
    rules: [{ id: "no-scripts", from: { kind: "script" }, inbound: "refuse" }],
  };
  const { run, add } = openContext(t, { gateway: () => gateway });
  add("mute", "guarded", { agent: "mute" });
  add("far", "guarded", { agent: "far" });
  const explain = (from, to) => run("explain", { from, to });
  assert.partialDeepStrictEqual(await explain("mute", "ops"), { check: "tool", outcome: "refused", layer: "gateway" });
  assert.match((await explain("web", "far")).detail, /far exists, but/);
  assert.match((await explain("web", "nobody")).detail, /no session answers/);
  assert.partialDeepStrictEqual(await explain("script", "web"), { outcome: "refused", rule: "no-scripts" });
  const inbound = { sender: { class: "prompting" }, receiver: { class: "bypassing" } };
  assert.partialDeepStrictEqual(await explain("web", "ops"), { outcome: "held", reason: "class", inbound });
  assert.deepEqual((await run("log")).entries, []);
});

test("explain ends with the change that gets a message through, also from a sub-agent and past a session's setting", async (t) => {
  const { run, add, ops, web } = openContext(t);
  const last = async (from, to) => (await run("explain", { from, to })).changes.at(-1);
  add("far", "guarded", { agent: "far" });
  assert.match(
    await last("far", "web"),
    /^To get it through: in .*openclaw.json.*set agents.far.reach: all\. It is then delivered/,
  );
  assert.match(await last("web", "ops"), /add \{ id: .*to: \{ key: "agent:main:ops" \}, inbound: "accept" \} to rules/);
  assert.match(await last("script", "web"), /^To stop it: .*from: \{ kind: "script" \}.*It is then refused/);

  add("child", "guarded", { parent: ops, role: "leaf" });
  assert.match(await last("child", "web"), /set subagents.alsoAllow: \["peers_send"\]; and .* to rules/);
  assert.match(await last("web", "child"), /to: \{ key: "agent:main:ops" \}/);
  assert.match(await last("ops", "child"), /^No policy can change this/);
  await run("inbound", { value: "refuse", session: web.key });
  assert.match(await last("script", "web"), /^To get it through: run \/peers inbound unset agent:main:web\./);
});

test("explain tells an answer from other messages, and an answer needs no reach", async (t) => {
  const rules = [{ id: "answers", answer: true, via: { agent: "main" }, inbound: "accept" }];
  const { run, add, chat } = openContext(t, { gateway: () => ({ rules }) });
  add("far", "guarded", { agent: "far" });
  const question = await run("explain", { from: "web", to: "ops" });
  assert.equal(question.outcome, "held");
  assert.equal(question.changes.at(-2), "If the message answers the receiver's question, the result is accept.");
  assert.equal((await run("explain", { from: "far", to: "ops" })).outcome, "unreachable");
  assert.partialDeepStrictEqual(await run("explain", { from: "far", to: "ops", answer: true }), {
    outcome: "delivered",
    rule: "answers",
    inbound: { decision: { inbound: "accept", rule: "answers" } },
  });
  assert.match(await chat("explain web ops --answer"), /delivered/);
  await assert.rejects(run("explain", { from: "script", to: "ops", answer: true }), /cannot answer/);
});

test("explain follows a message to and from another gateway", async (t) => {
  const { run, add, desk, ops } = openContext(t, { gateway: () => ({ reach: "all", isolatePeerMachines: true }) });
  desk.mail.directory.remote = { get: () => undefined, all: () => [], publishes: (session) => session === ops };
  add("far", "full", {
    id: "agent:main:far@desktop",
    gateway: "desktop",
    claim: { class: "bypassing", trusted: false },
  });
  const leaving = await run("explain", { from: "web", to: "far@desktop" });
  assert.partialDeepStrictEqual(leaving, { outcome: "held", reason: "leaves-machine", to: "agent:main:far@desktop" });
  const arriving = await run("explain", { from: "far@desktop", to: "ops" });
  assert.equal(arriving.outcome, "held");
  assert.match(arriving.inbound.sender.why, /trustClass/);
  assert.match((await run("explain", { from: "far@desktop", to: "web" })).detail, /does not publish it/);
});

test("reach is bounded, shows every agent, and leaves out incognito sessions", async (t) => {
  const { run, add } = openContext(t);
  for (let n = 0; n < 50; n++) add(`busy${n}`, "guarded", { agent: "crowd", updatedAt: n + 1 });
  add("secret", "guarded", { incognito: true, updatedAt: 100 });
  const { sessions, matrix, total } = await run("reach", { limit: 4 });
  assert.deepEqual([sessions.map(({ name }) => name), total], [["crowd/busy49", "crowd/busy48", "web", "ops"], 52]);
  assert.deepEqual(
    matrix[0].map((cell) => cell?.outcome),
    [undefined, "delivered", "unreachable", "unreachable"],
  );
  assert.deepEqual(matrix[2][3], { outcome: "held", reason: "class" });
  assert.equal((await run("list", { search: "secret" })).total, 0);
});

test("the log filters, pages, follows a renamed session, and masks credentials", async (t) => {
  const { run, send, simulation, web, ops } = openContext(t);
  const early = await send("my key is sk-secret");
  await simulation.advance(7_200_000);
  const back = await send("back", ops, web);
  const stray = await send("lost", web, "sk-secret");
  web.name = "site";
  const ids = async (params) => (await run("log", params)).entries.map(({ id }) => id);
  assert.deepEqual(await ids({ from: "Site" }), [early.id, stray.id]);
  assert.deepEqual(await ids({ to: web.key }), [back.id]);
  assert.deepEqual(await ids({ status: "refused" }), [stray.id]);
  assert.deepEqual(await ids({ since: "1h" }), [back.id, stray.id]);
  assert.deepEqual(await ids({ until: "2030-01-01T01:00Z" }), [early.id]);
  assert.deepEqual(await ids({ limit: 1 }), [stray.id]);
  const { cursor } = await run("log", { after: 0, limit: 1 });
  assert.deepEqual(await ids({ after: cursor, limit: 1 }), [back.id]);
  assert.doesNotMatch(JSON.stringify(await run("log")), /sk-secret/);
});

test("pruning forgets texts first and the log later, and never a message that still waits", async (t) => {
  const { run, send, simulation } = openContext(t, { gateway: () => ({ crossSessionInbound: "hold" }) });
  const [{ id }, waiting] = [await send("denied"), await send("waiting")];
  await run("deny", { id });
  const previewsAfter = async (ms) => {
    await simulation.advance(ms);
    simulation.mail.upkeep.prune({ texts: 7 * DAY, log: 90 * DAY });
    return (await run("log", { id })).entries.map(({ preview }) => preview);
  };
  assert.deepEqual(await previewsAfter(7 * DAY - 1), ["denied", "denied"]);
  assert.deepEqual(await previewsAfter(2), [undefined, undefined]);
  assert.equal((await run("receipt", { id })).status, "denied");
  assert.deepEqual(await previewsAfter(83 * DAY), []);
  await assert.rejects(run("receipt", { id }), /no message has the id/);
  assert.equal((await run("show", { id: waiting.id })).text, "waiting");
});

test("status answers with a broken policy, a broken store and a check that throws", async (t) => {
  const folder = () => ({ project: { reach: "everyone" } });
  const { run, desk } = openContext(t, { gateway: () => ({ crossSessionInbond: "hold" }), folder });
  desk.checks.push(() => assert.fail("out of order"));
  desk.mail.store.close();
  const { ok, findings } = await run("status");
  const lines = findings.map(({ level, part, text }) => `${level} ${part}: ${text}`).join("\n");
  assert.equal(ok, false);
  assert.match(lines, /error policy: the gateway layer is invalid.*did you mean crossSessionInbound/);
  assert.match(lines, /error policy: the project layer is invalid.*"everyone"/);
  assert.match(lines, /error store: .*cannot be used/);
  assert.match(lines, /warning status: .*out of order/);
  assert.equal((await run("list")).total, 2);
});

test("JSON for a terminal has no control or override, and parses to the same value", () => {
  const value = { text: "a\u001b[2J\u009b\u007f\u202e\u2028\u{e0041}\n😀" };
  assert.match(plainJson(value, 2), /^[\n -~😀]+$/u);
  assert.deepEqual(JSON.parse(plainJson(value, 2)), value);
});
