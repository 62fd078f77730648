import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "yaml";
import { replay } from "../../../../plugin/operator/operations/replay.ts";
import { suggest } from "../../../../plugin/operator/operations/suggest.ts";
import { outcomes } from "../../../../plugin/operator/queries/outcomes.ts";
import { decidedSince } from "../../../../plugin/operator/suggest/decisions.ts";
import { applied } from "../../../../plugin/operator/suggest/rule-edits.ts";
import { Team } from "../../../harness/team.ts";
import { openContext } from "../setup.ts";

const contextOf = ({ mail }, admin = true) => ({ mail, by: "the owner", admin, mask: (text) => text, checks: [] });

/** A session has another run a command. It gives the call's status, after the person's verdict if they were asked. */
async function request(team, from, to, { command = "./check.sh", verdict = "approve", by = "owner" } = {}) {
  team.turn(from, by);
  const reader = await team.send(from, to);
  const { status, id } = await team.use(reader, "exec", { command });
  if (status === "asks") await team.mail.holds[verdict](id, { by: "the owner" });
  if (status === "asks") await team.use(reader, "exec", { command });
  await team.finish(reader);
  await team.finish(from);
  for (let turn = 0; turn < 3; turn++) await team.finish(reader);
  return { status, id };
}

test("a call that was approved three times is suggested, and the draft frees that call for that pair alone", async () => {
  using team = new Team();
  const suggestions = async (params = {}) => (await suggest.run(contextOf(team), params)).suggestions;
  for (let n = 0; n < 3; n++) {
    assert.deepEqual(await suggestions(), []);
    await request(team, team.desk, team.ops);
  }
  const [{ why, draft }, ...others] = await suggestions({ text: "# mine\nextends: preset:recommended\n" });
  assert.deepEqual(
    [why, others],
    ["You allowed this call 3 times for mail from desk to ops: exec, command: ./check.sh", []],
  );
  assert.match(draft, /^# mine\n/);
  assert.deepEqual(await suggestions({ text: draft }), []);

  const replayed = (policy) => replay.run(contextOf(team), { policy });
  assert.partialDeepStrictEqual(await replayed(parse(draft)), { totalChanged: 0, calls: { unasked: 3, denied: 0 } });
  assert.equal((await replayed(team.policy)).calls.unasked, 0);

  assert.equal((await replayed({ ...team.policy, crossSessionInbound: "refuse" })).calls.unasked, 0);

  team.policy = { ...parse(draft), limits: team.policy.limits };
  const statusOf = async (from, to, more) => (await request(team, from, to, { verdict: "deny", ...more })).status;
  assert.equal(await statusOf(team.desk, team.ops), "passes");
  assert.equal(await statusOf(team.desk, team.ops, { command: "./check.sh; id" }), "asks");
  assert.equal(await statusOf(team.desk, team.main), "asks");
  assert.equal(await statusOf(team.research, team.ops), "asks");
  assert.equal(await statusOf(team.desk, team.ops, { by: "stranger" }), "asks");
});

test("nothing is suggested after a denial, or from a stranger's tasks", async () => {
  using team = new Team();
  for (const verdict of ["approve", "approve", "deny", "approve"])
    await request(team, team.desk, team.ops, { verdict });
  for (let n = 0; n < 3; n++) await request(team, team.research, team.ops, { by: "stranger" });
  assert.deepEqual((await suggest.run(contextOf(team), {})).suggestions, []);
});

for (const [why, policy] of [
  ["their classes", { reach: "all" }],
  ["a rule", { reach: "all", rules: [{ id: "asks", to: { agent: "ops" }, inbound: "hold" }] }],
]) {
  test(`messages that were held for ${why} and approved lead to a rule for their two agents`, async (t) => {
    let document = policy;
    const { run, add, send, web } = openContext(t, { gateway: () => document });
    const [ops, other] = [add("main", "full", { agent: "ops" }), add("main", "guarded", { agent: "other" })];
    for (const text of ["one", "two", "three"]) await run("approve", { id: (await send(text, web, ops)).id });
    const [{ why, draft }] = (await run("suggest")).suggestions;
    assert.equal(why, "You approved 3 messages from main to ops, and denied none.");
    document = parse(draft);
    assert.deepEqual(
      [(await send("four", web, ops)).status, (await send("five", other, ops)).status],
      ["queued", "held"],
    );
  });
}

test("a draft can be empty, have aliases, or be JSON5", () => {
  const aliased = "rules: [{ id: a, from: &x { agent: p } }, { id: b, from: *x }]";
  assert.deepEqual(parse(applied("policy.yaml", aliased, { replaced: ["a"], added: [] })).rules, [
    { id: "b", from: { agent: "p" } },
  ]);
  const edit = { replaced: [], added: [{ id: "a", inbound: "accept" }] };
  assert.deepEqual(parse(applied("policy.yaml", "", edit)), { rules: edit.added });
  assert.deepEqual(JSON.parse(applied("policy.json5", "{ reach: 'all', }", edit)), { reach: "all", rules: edit.added });
});

test("the outcome of a hold names who decided, and a message that was never held has none", async () => {
  using team = new Team();
  const { id } = await request(team, team.desk, team.ops, { verdict: "deny" });
  const [cause] = team.mail.messages.get(id).call.confined.work;
  const { endings } = await outcomes.run(contextOf(team, false), { ids: [id, cause, "nothing"] });
  assert.deepEqual(
    endings.map(({ id, status, by }) => [id, status, by]),
    [[id, "denied", "the owner"]],
  );
});

test("the decisions since a time are found oldest first, at a cost that earlier mail does not raise", async (t) => {
  const { send, run, simulation, desk } = openContext(t);
  const { mail } = desk;
  const held = [];
  for (const text of ["early", "approved", "denied"]) held.push((await send(text)).id);
  await run("deny", { id: held[0] });
  mail.store.transaction(() => {
    for (let n = 0; n < 5000; n++) mail.ledger.log({ event: "pause", by: "the owner" });
  });
  await simulation.advance(1000);
  const since = mail.host.now();
  await run("deny", { id: held[2] });
  await run("approve", { id: held[1] });

  const reads = t.mock.method(mail.ledger, "entries");
  const found = async (from) => (await decidedSince(mail, from)).map((one) => [one.message.id, one.isApproved]);
  const recent = [
    [held[2], false],
    [held[1], true],
  ];
  assert.deepEqual(await found(since), recent);
  assert.ok(reads.mock.callCount() <= 4, `${reads.mock.callCount()} reads of the log`);
  assert.deepEqual([await found(), await found(since + 1)], [[[held[0], false], ...recent], []]);
});

test("no decision is lost between the pages of messages that ended at the same moment", async (t) => {
  const { send, run, desk } = openContext(t, { gateway: () => ({ limits: { maxBurst: 1000 } }) });
  desk.mail.skipSyncs();
  for (let n = 0; n < 450; n++) await run("deny", { id: (await send(`text ${n}`)).id });
  assert.equal((await decidedSince(desk.mail, desk.mail.host.now())).length, 450);
});
