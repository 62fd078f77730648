/** Marks, through the real guard and directory on the simulator. */
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import fc from "fast-check";
import { markTurn } from "../../../../plugin/gateway/guard/marks.ts";
import { Marks } from "../../../../plugin/mail/marks/marks.ts";
import powers from "../../../../policies/powers.json" with { type: "json" };
import { throwawayFolder } from "../../../harness/throwaway.ts";
import { Gate } from "../../../harness/gate.ts";

const policy = {
  reach: "all",
  visibility: "all",
  crossSessionInbound: "accept",
  limits: { maxChain: 1000, maxBurst: 1000 },
};
const contextOf = ({ key, agent }) => ({ sessionKey: key, agentId: agent });
const marksOf = async (gate, { key }) => gate.mail.marks.namesOf(await gate.directory.get(key));

test("tools, paths and sessions give marks, and only a trusted layer's except takes a tool out", async () => {
  const folder = throwawayFolder();
  mkdirSync(path.join(folder, "Finance"));
  writeFileSync(path.join(folder, "Finance", ".pay.csv"), "");
  symlinkSync(path.join(folder, "Finance"), path.join(folder, "link"));
  const payroll = { paths: [`${folder}/finance/**`], sessions: [{ agent: "hr" }], tools: ["payroll__*"] };
  using gate = new Gate({
    agents: { hr: {} },
    policy: { marks: { Payroll: payroll, untrusted: { except: ["docs__*"] } } },
  });
  const after = async (tool, params = {}) => {
    const session = gate.session({ sessionRoot: folder });
    await gate.use(session, tool, params);
    return marksOf(gate, session);
  };
  assert.deepEqual(await after("web_fetch"), ["untrusted"]);
  assert.deepEqual(await after("payroll__list"), ["payroll", "untrusted"]);
  assert.deepEqual(await after("docs__search"), []);
  for (const tool of powers.tools.web)
    assert.deepEqual(await after(tool, { path: "https://example.invalid/a" }), ["untrusted"], tool);
  assert.deepEqual(await after("pdf", { pdf: "plan.pdf" }), []);
  for (const typed of ["Finance/.pay.csv", "x/../link/.pay.csv"])
    assert.deepEqual(await after("read", { path: typed }), ["payroll"]);
  assert.deepEqual(await after("read", { path: "Finances.txt" }), []);
  assert.deepEqual(await marksOf(gate, gate.session({ agent: "hr" })), ["payroll"]);
});

test("marks that cannot be read count as all, though not for a rule that accepts", async (t) => {
  const rules = [
    { id: "open", from: { mark: "vetted" }, inbound: "accept" },
    { id: "closed", from: { mark: "payroll" }, to: { key: "*:poster" }, inbound: "refuse" },
  ];
  using gate = new Gate({ policy: { crossSessionInbound: "hold", rules } });
  const from = await gate.directory.get(gate.session().key);
  t.mock.method(gate.mail.store.table("marks"), "all", () => assert.fail("unreadable"));
  const send = async (name) =>
    (await gate.mail.sender.send({ from, to: gate.session({ name }).key, text: "hi" })).status;
  assert.deepEqual([await send("poster"), await send("other")], ["refused", "held"]);
});

test("the sweep keeps the marks of an agent that is out of the config, and forgets those of a job that is gone", async () => {
  using gate = new Gate({ agents: { hr: {} } });
  const { mail, simulation, config } = gate;
  const [reader, runner] = [gate.session({ agent: "hr" }), gate.session({ key: "agent:hr:cron:1", agent: "hr" })];
  await gate.use(reader, "web_fetch");
  const [author, place] = await Promise.all([reader, runner].map(({ key }) => gate.directory.get(key)));
  for (const text of ["kept", "removed"]) mail.marks.jobs.add(author, place, { text });
  simulation.clock.moveToward(simulation.clock.now() + 3_600_000);
  gate.config = { agents: { ...config.agents, entries: { main: {} } } };
  await mail.marks.sweep();
  await mail.marks.jobs.sweep(async () => [{ createdAt: 0, texts: ["kept"] }]);
  gate.config = config;
  assert.deepEqual(await marksOf(gate, reader), ["untrusted"]);
  mail.marks.jobs.noteRun(place, "removed");
  assert.deepEqual(await marksOf(gate, runner), []);
  mail.marks.jobs.noteRun(place, "kept");
  assert.deepEqual(await marksOf(gate, runner), ["untrusted"]);
});

test("a person can clear one mark and leave the others", async () => {
  using gate = new Gate({ policy: { marks: { payroll: { tools: ["payroll__*"] } } } });
  const session = gate.session();
  await gate.use(session, "payroll__list");
  await gate.mail.marks.clear(await gate.directory.get(session.key), "a person", "payroll");
  assert.deepEqual(await marksOf(gate, session), ["untrusted"]);
});

test("a native send that waits is carried by the plugin if a marked answer would not be accepted", async () => {
  using gate = new Gate({ policy: { rules: [{ id: "marked", from: { mark: "untrusted" }, inbound: "hold" }] } });
  const [from, to] = await Promise.all([gate.session(), gate.session()].map(({ key }) => gate.directory.get(key)));
  assert.deepEqual(
    [false, true].map((asks) => gate.mail.native.wayBackIsOpen(from, to, { asks })),
    [true, false],
  );
});

/**
 * The oracle knows only text. Each session repeats the word TAINT if its context has it, and the context is whatever
 * the session was shown or began with. A session whose context has the word must be marked.
 */
async function play(steps) {
  using gate = new Gate({ policy });
  const { simulation } = gate;
  const { host, clock } = simulation;
  gate.mail.skipSyncs();
  host.model = () => undefined;
  const all = [];
  const make = (more = {}, tainted = false) => {
    const born = { createdAt: clock.now(), sessionStartedAt: clock.now() };
    all.push({ ...gate.session({ mode: "full", ...born, ...more }), tainted, seen: 0 });
    return all.at(-1);
  };
  const peer = ({ key }) => gate.directory.get(key);
  const words = ({ tainted }) => `${tainted ? "TAINT" : "clean"} ${clock.now()}`;
  const begin = async (session, context = {}, prompt = "") => {
    if (host.busy({ id: session.key })) return false;
    host.beginTurn(session.key);
    await markTurn(
      gate,
      await peer(session),
      { prompt },
      { ...contextOf(session), runId: gate.mail.provenance.current(session.key).id, ...context },
    );
    return true;
  };
  const jobs = [];
  const ACTS = {
    async fetch(a) {
      await begin(a);
      await gate.use(a, "web_fetch", {});
      a.tainted = true;
    },
    send: async (a, b) => gate.mail.sender.send({ from: await peer(a), to: b.key, text: words(a) }),
    ask: async (a, b) => gate.mail.sender.send({ from: await peer(a), to: b.key, text: words(a), wantsReply: true }),
    watch: async (a, b) => a === b || gate.mail.replies.watches.subscribe(await peer(a), await peer(b)),
    toolCall: (a) => host.showToolResult(a.key, ""),
    finish: (a) => host.endTurn(a.key, words(a)),
    async readHistory(a, b) {
      await begin(a);
      await gate.use(a, "sessions_history", { sessionKey: b.key });
      a.tainted ||= b.tainted;
    },
    spawn: (a) => Object.assign(make({ spawnedBy: a.key, spawnDepth: 1 }, a.tainted), { parent: a }),
    fork: (a) => make({ forkSource: { sessionKey: a.key } }, a.tainted),
    async report(a) {
      const inputProvenance = { kind: "inter_session", sourceTool: "subagent_announce", sourceSessionKey: a.key };
      if (a.parent && (await begin(a.parent, { inputProvenance }))) a.parent.tainted ||= a.tainted;
    },
    async addJob(a, b) {
      const job = { sessionTarget: `session:${b.key}`, payload: { kind: "agentTurn", message: words(a) } };
      if ((await gate.call(a, "automations", { action: "add", job })).status === "passes")
        jobs.push({ to: b, text: words(a) });
    },
    async runJobs(a) {
      const job = jobs.findLast(({ to }) => to === a);
      if (job && (await begin(a, { trigger: "cron" }, job.text))) a.tainted ||= job.text.includes("TAINT");
    },
    reset(a) {
      host.endTurn(a.key, words(a));
      gate.patch(a, { sessionStartedAt: clock.now() });
      host.transcript(a.key).push({ kind: "answer", run: "after the reset", text: "" });
      a.tainted = false;
    },
    async clear(a) {
      await gate.mail.marks.clear(await peer(a), "a person");
      host.transcript(a.key).push({ kind: "answer", run: "after the clearing", text: "" });
      a.tainted = false;
    },
    restart: () => simulation.restart({ crash: true }),
    async sweep() {
      await gate.mail.marks.sweep();
      clock.moveToward(clock.now() + 3 * 86_400_000);
    },
  };
  for (let n = 0; n < 3; n++) make();
  for (const [act, a, b] of steps) {
    clock.moveToward(clock.now() + 10);
    await ACTS[act](all.at(-1 - (a % all.length)), all.at(-1 - (b % all.length)));
    await simulation.tick();
    for (const session of all) {
      const shown = host.transcript(session.key).slice(session.seen);
      session.seen += shown.length;
      session.tainted ||= shown.some(({ kind, text }) => kind !== "answer" && text.includes("TAINT"));
      if (session.tainted) assert.deepEqual(await marksOf(gate, session), ["untrusted"], `after ${act}`);
    }
  }
}

const ACT_NAMES =
  "fetch report send send ask ask watch toolCall finish finish finish readHistory spawn fork report addJob runJobs reset reset clear restart sweep";
const step = fc.tuple(fc.constantFrom(...ACT_NAMES.split(" ")), fc.nat(3), fc.nat(5));
const noMarkIsLost = () =>
  fc.assert(fc.asyncProperty(fc.array(step, { minLength: 40, maxLength: 40 }), play), {
    seed: 14,
    numRuns: 60,
    endOnFailure: true,
  });

test("nothing but a reset or a person takes a mark off text", noMarkIsLost);

for (const way of ["addFrom", "addReader", "addReport"]) {
  test(`that property fails without ${way}`, async (t) => {
    t.mock.method(Marks.prototype, way, () => undefined);
    await assert.rejects(noMarkIsLost, ({ cause }) => /^after /.test(cause.message));
  });
}
