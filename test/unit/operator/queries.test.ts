import assert from "node:assert/strict";
import { test } from "node:test";
import { activity } from "../../../plugin/operator/queries/activity.ts";
import { overview } from "../../../plugin/operator/queries/overview.ts";
import { check } from "../../../plugin/operator/queries/policy.ts";
import { openContext } from "./setup.ts";

test("a peek at the holds starts no clock, and a listing does", async (t) => {
  const { run, send } = openContext(t);
  await send("hello");
  const left = ({ messages, now }) => messages[0].expiresAt - now;
  assert.ok(left(await run("held", { peek: true })) > 3_600_000);
  assert.equal(left(await run("held")), 300_000);
});

test("activity finds a whole exchange by any of its messages, however far back it is", async (t) => {
  const { desk, run, add, web, simulation } = openContext(t);
  const { mail } = desk;
  const other = add("other", "full", { agent: "main" });
  const question = await mail.sender.send({ from: web, to: other, text: "Well?", wantsReply: true });
  await run("approve", { id: question.id });
  await simulation.settled();
  const answer = await mail.sender.send({ from: other, to: web, text: "Yes.", replyTo: question.id });
  mail.transaction(() => {
    for (let n = 0; n < 2500; n++) mail.ledger.log({ event: "remote", detail: `${n}` });
  });

  for (const filter of [{ id: question.id }, { id: answer.id }, { session: "other" }, { status: "held" }]) {
    const { exchanges, cursor } = await activity.run(desk, filter);
    const told = exchanges.map(({ parts }) =>
      parts.map(({ preview, steps }) => `${preview} ${steps.map(({ status }) => status)}`),
    );
    assert.deepEqual([told, cursor], [[["Well? held,queued,delivered", "Yes. held"]], undefined]);
  }
  const keys = [];
  let before;
  do {
    const page = await activity.run(desk, { limit: 100, ...(before && { before }) });
    keys.push(...page.exchanges.map(({ key }) => key));
    before = page.cursor;
  } while (before);
  assert.deepEqual([keys.length, new Set(keys).size, keys.at(-1)], [2501, 2501, question.task]);
});

test("the overview has each outcome between two agents, with a pair that meets it", async (t) => {
  const { desk, run, add } = openContext(t, { gateway: () => ({ reach: "all" }) });
  for (let n = 0; n < 60; n++) add(`s${n}`, "guarded", { agent: "crew" });
  await run("inbound", { session: "s33", value: "refuse" });
  const { agents, matrix } = await overview.run(desk, {});
  assert.deepEqual(
    agents.map(({ name, sessions }) => `${name} ${sessions}`),
    ["crew 60", "main 2"],
  );
  assert.deepEqual(Object.keys(matrix[1][0]).sort(), ["delivered", "held", "refused"]);
  for (const [outcome, [from, to]] of matrix.flat().flatMap(Object.entries)) {
    assert.equal((await run("explain", { from, to })).outcome, outcome);
  }
});

test("a draft is checked in the format that its name tells", async (t) => {
  const { desk } = openContext(t);
  const { errors } = await check.run(desk, { name: "policy.json5", text: "{ // mine\n  raech: 'all' }" });
  assert.deepEqual(
    errors.map(({ line, column }) => [line, column]),
    [[2, 3]],
  );
});
