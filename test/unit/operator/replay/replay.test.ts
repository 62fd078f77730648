import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "yaml";
import { Replay } from "../../../../plugin/operator/replay/replay.ts";
import { reportOf } from "../../../../plugin/operator/replay/report.ts";
import { openContext } from "../setup.ts";
import { decide, session, stack, verdict } from "../../policy/setup.ts";

const rule = (id, inbound, more = {}) => ({ id, inbound, ...more });
const observing = (id, inbound, more = {}) => rule(id, inbound, { enforcement: "observe", ...more });
const moves = ({ groups }) =>
  groups.map((it) => `${it.count} ${it.fromName}>${it.toName} ${it.was}>${it.now} ${it.rule}`);

test("an observing rule decides nothing and records its result, while the layer's other rules stay in force", () => {
  const [a, b, full] = [session("a"), session("b"), session("c", { mode: "full" })];
  const rules = [
    rule("old", "hold", { to: { key: "*:b" } }),
    observing("new", "refuse", { to: { class: "prompting" } }),
    observing("weaker", "hold", { to: { class: "prompting" } }),
    observing("opens", "accept", { to: { class: "bypassing" } }),
  ];
  // A test may hold with the observing rules, or without them.
  const tests = [{ expect: "refuse", rule: "new" }, { expect: "accept" }];
  const policy = stack({ gateway: { rules, tests } });
  const observed = (...pair) => decide(policy, ...pair).observed.map((it) => `${it.observingRule} ${it.inbound}`);
  assert.deepEqual([verdict(policy, a, b), observed(a, b)], ["hold rule gateway old", ["new refuse"]]);
  assert.deepEqual([verdict(policy, b, a), observed(b, a)], ["accept class", ["new refuse", "weaker hold"]]);
  assert.deepEqual([verdict(policy, a, full), observed(a, full)], ["hold class", ["opens accept"]]);
  assert.deepEqual(observed(a, session("kid", { parent: full, mode: "full" })), ["opens accept"]);
});

test("the guide's change goes from draft to replay to observing to force", async (t) => {
  const guide = readFileSync(new URL("../../../../docs/operating.md", import.meta.url), "utf8").split(
    "## Change a policy",
  )[1];
  const draft = parse(/```yaml\n([^]*?)```/.exec(guide)[1]);
  let policy = { reach: "all" };
  const { add, send, run, chat, desk, web } = openContext(t, { gateway: () => policy });
  const [helpdesk, triage] = [
    add("helpdesk", "guarded", { agent: "support" }),
    add("triage", "guarded", { agent: "ops" }),
  ];
  let last;
  for (const text of ["one", "two", "three"]) last = await send(text, helpdesk, triage);
  await send("four", web, triage);

  await desk.mail.background.settled();
  const before = desk.mail.ledger.entries({ limit: 100 });
  const printed = reportOf(await run("replay", { policy: draft, since: "7d" })).join("\n");
  assert.ok(guide.includes(printed.replace(last.id, "f5mg6rtsez5ham")), printed);
  assert.deepEqual(desk.mail.ledger.entries({ limit: 100 }), before);

  policy = { ...draft, rules: [{ ...draft.rules[0], enforcement: "observe" }] };
  assert.equal((await send("five", helpdesk, triage)).status, "queued");
  assert.match(await chat("log --from support"), /if enforced, hold \(rule support-asks-first in gateway\)/);
  policy = draft;
  assert.equal((await send("six", helpdesk, triage)).rule, "support-asks-first");
});

test("what would get through comes first, confine is a result of its own, and a message counts once", async (t) => {
  const { add, send, run, web, ops } = openContext(t);
  const other = add("other");
  for (const text of ["a", "b"]) await send(text, web, other);
  const held = await send("up");
  await run("approve", { id: held.id });
  await send("to nobody", web, "nobody");
  const rules = [
    rule("up", "confine", { to: { key: ops.key } }),
    rule("across", "confine", { to: { key: other.key } }),
  ];
  const result = await run("replay", { policy: { rules } });
  assert.deepEqual(moves(result), ["1 web>ops hold>confine up", "2 web>other accept>confine across"]);
  assert.deepEqual([result.total, result.skipped, result.totalChanged, result.totalOpened], [3, 0, 3, 1]);
  const { id, from, to } = result.changed[0];
  assert.deepEqual([id, from, to], [held.id, web.key, ops.key]);
});

test("the other layers count as they were, and not as they are", async (t) => {
  let project = { rules: [rule("shut", "refuse", { to: { key: "*:shut" } })] };
  const { add, send, run, web, simulation } = openContext(t, { folder: () => ({ project }) });
  const [shut, own, plain] = [add("shut"), add("own"), add("plain")];
  await run("inbound", { session: "own", value: "accept" });
  for (const to of [shut, own, plain]) await send("hello", web, to);
  project = { crossSessionInbound: "refuse" };
  await run("inbound", { session: "own", value: "unset" });

  const policy = { crossSessionInbound: "hold" };
  assert.deepEqual(moves(await run("replay", { policy })), ["1 web>plain accept>hold undefined"]);
  assert.equal((await run("replay", { policy, layer: "managed" })).totalChanged, 2);
  assert.deepEqual(moves(await run("replay", { policy: {}, layer: "project" })), [
    "1 web>shut refuse>accept undefined",
  ]);
  await simulation.advance(2000);
  assert.equal((await run("replay", { policy, since: "1s" })).total, 0);
});

test("a decision is skipped if the log lacks its inputs, or a mark or a class that it needs", async (t) => {
  const marks = { payroll: { tools: ["payroll__*"] } };
  let policy = {};
  const { add, send, run, web, desk } = openContext(t, { gateway: () => policy });
  const [a, b] = [add("a"), add("b")];
  const ends = { from: { id: "x", name: "x" }, to: { id: "y", name: "y" } };
  desk.mail.ledger.log({ event: "message", id: "old", ...ends, status: "held", reason: "class" });
  await send("untracked", web, a);
  await send("no rule needs the mark", web, b);
  policy = { marks };
  await send("unmarked", web, a);
  desk.mail.marks.addSource(web, ["payroll"], "called payroll__read");
  const marked = await send("marked", web, a);
  await run("marks", { action: "clear", session: "web" });

  const rules = [rule("stays-in", "hold", { from: { mark: "payroll" }, to: { key: a.key } })];
  const result = await run("replay", { policy: { marks, rules } });
  assert.deepEqual([result.total, result.skipped, result.skippedBy], [5, 2, { "no-input": 1, "untracked-mark": 1 }]);
  assert.deepEqual(
    result.changed.map(({ id }) => id),
    [marked.id],
  );

  policy = { reach: "all", agents: { desk: { class: "bypassing" } } };
  await send("by its set class", add("c", "guarded", { agent: "desk" }), a);
  assert.equal((await run("replay", { policy: { reach: "all" } })).skippedBy["changed-facts"], 1);
});

test("an invalid draft is refused with its errors, and a preset is a draft", async (t) => {
  const { run, send, chat } = openContext(t);
  await send("up");
  await assert.rejects(run("replay", { policy: { rules: [rule("r", "reject")] } }), /rules\[0\].inbound: "reject"/);
  await assert.rejects(run("replay", { policy: { tests: [{ expect: "refuse" }] } }), /this test expects refuse/);
  assert.match(await chat("replay draft.yaml"), /use a terminal/);
  assert.match(await chat("replay preset:off"), /was hold, now refuse/);
});

test("whatever replay judges, it judges as a gateway does that has the draft in force", async (t) => {
  const some = (values) => fc.constantFrom(...values);
  const sometimes = (model) => fc.record(model, { requiredKeys: [] });
  const agent = some(["x", "y"]);
  const selector = fc.oneof(
    fc.constant({}),
    fc.record({ agent }),
    fc.record({ class: some(["prompting", "bypassing"]) }),
    fc.record({ power: some(["commands", "web"]) }),
    fc.record({ mark: fc.constant("secret") }),
  );
  const rules = fc
    .array(fc.record({ from: selector, to: selector, inbound: some(["accept", "confine", "hold", "refuse"]) }), {
      maxLength: 2,
    })
    .map((list) => list.map((one, index) => ({ id: `r${index}`, ...one })));
  const layer = sometimes({
    rules,
    classes: some(["enforce", "observe"]),
    agents: sometimes({
      x: sometimes({ class: some(["prompting", "bypassing"]), crossSessionInbound: some(["accept", "hold"]) }),
    }),
    marks: fc.record({ secret: fc.record({ sessions: fc.tuple(fc.record({ agent })) }) }),
    powers: some([{ web_fetch: [], web_search: [] }, { read: ["commands"] }]),
  }).map((document) => JSON.parse(JSON.stringify({ reach: "all", ...document })));

  async function traffic(managed, gateway, project) {
    const { add, send, run, desk } = openContext(t, {
      managed: () => managed,
      gateway: () => gateway,
      folder: () => ({ project }),
    });
    desk.mail.skipSyncs();
    desk.mail.host.connected = false;
    const sessions = [
      add("a", "guarded", { agent: "x" }),
      add("b", "full", { agent: "y" }),
      add("c", "guarded", { agent: "y" }),
    ];
    for (const from of sessions) for (const to of sessions) if (from !== to) await send("hello", from, to);
    const rows = desk.mail.ledger.entries({ limit: 100 }).filter(({ input }) => input);
    return { run, rows };
  }
  const resultOf = ({ status, confined }) =>
    ({ held: "hold", refused: "refuse" })[status] ?? (confined ? "confine" : "accept");
  let [judged, changed] = [0, 0];
  await fc.assert(
    fc.asyncProperty(
      fc.option(layer, { nil: undefined, freq: 2 }),
      layer,
      layer,
      rules,
      async (managed, old, draft, rules) => {
        const project = JSON.parse(JSON.stringify({ rules }));
        const [then, now] = [await traffic(managed, old, project), await traffic(managed, draft, project)];
        assert.equal(then.rows.length, 6);
        for (const [index, row] of then.rows.entries()) {
          const replay = new Replay("gateway", draft);
          replay.add(row, () => ({}));
          const result = replay.result();
          if (result.skipped) continue;
          assert.equal(result.changed[0]?.now ?? resultOf(row), resultOf(now.rows[index]), JSON.stringify(row));
          judged++;
          changed += result.totalChanged;
        }
      },
    ),
    { seed: 15, numRuns: 90 },
  );
  assert.ok(judged > 200 && changed > 20, `${judged} judged, ${changed} changed`);
});

test("a flood of refusals that were only counted is skipped aloud, and a confine rule's allow is named as left aside", async (t) => {
  const { run, desk } = openContext(t);
  for (const reason of ["rule", "rate-limit"])
    desk.mail.ledger.log({ event: "flood", status: "refused", reason, count: 40 });
  const result = await run("replay", { policy: { rules: [{ id: "aside", inbound: "confine", allow: ["exec"] }] } });
  assert.deepEqual([result.total, result.skippedBy, result.unjudged], [40, { "no-input": 40 }, ["allow"]]);
});
