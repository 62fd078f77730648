import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { formatDiagnostic } from "../../plugin/policy/document/diagnostic.ts";
import { runFixture } from "../../plugin/simulator/fixtures/results.ts";
import { folderWith } from "../harness/command.ts";

const run = (name, content) => Array.fromAsync(runFixture(path.join(folderWith({ [name]: content }), name)));

async function runSteps(steps, sessions = "{ a: {}, b: {} }") {
  const [result] = await run("case.yaml", `cases: [{ name: x, sessions: ${sessions}, steps: [${steps}] }]`);
  return result;
}

const SEND = "{ send: { id: m, from: a, to: b, text: one } }";

for (const [step, field] of [
  ["{ receipt: m, expect: { status: held } }", "status"],
  ["{ receipt: m, expect: { status: delivered, reason: rule } }", "reason"],
  ["{ receipt: m, expect: { layer: gateway } }", "layer"],
  ["{ receipt: m, expect: { rule: some } }", "rule"],
  ["{ receipt: m, expect: { next: approves } }", "next"],
  ["{ receipt: m, expect: { watching: false } }", "watching"],
  ["{ reply: { to: m }, expect: { status: delivered } }", "status"],
  ["{ send: { from: a, to: b, text: two, times: 2 }, expect: { status: delivered } }", "status"],
  ["{ inbox: b, expect: { texts: [] } }", "texts"],
  ["{ inbox: b, expect: { count: 2 } }", "count"],
  ["{ inbox: b, expect: { news: [denied] } }", "news"],
  ["{ list: a, expect: { names: [] } }", "names"],
  ["{ list: a, expect: { names: [b, b] } }", "names"],
  ["{ read: { from: a, to: b }, expect: { allowed: true } }", "allowed"],
  ["{ tools: a, expect: { lacks: [peers_send] } }", "lacks"],
  ["{ policy: { gateway: { tools: { profile: minimal } } } }, { tools: a, expect: { has: [peers_send] } }", "has"],
]) {
  test(`a wrong expectation fails: ${step}`, async () => {
    const { passed, differences } = await runSteps(`${SEND}, ${step}`);
    assert.deepEqual([passed, differences.map((each) => each.field)], [false, [field]]);
  });
}

for (const [steps, message, sessions] of [
  ["{ sned: { from: a, to: b } }", /"sned" is not a known key; did you mean send\?/],
  ["{ send: { from: a, to: b, txet: hi } }", /did you mean text\?/],
  ["{ send: { from: a, to: b }, expect: { count: 1 } }", /"count" is not a known key/],
  ["{ send: { from: a, to: b }, expect: { status: sent } }", /"sent" is not a status/],
  ["{ tools: a, expect: { lacks: [peer_send] } }", /"peer_send" is not a tool/],
  ["{ send: { from: c, to: b } }", /"c" is not a session of this case/],
  ["{ inbox: constructor }", /"constructor" is not a session/],
  [`{ receipt: m }, ${SEND}`, /"m" is not the id of an earlier message/],
  ["{ send: { from: a, to: b, causedBy: m } }", /"m" is not the id/],
  ["{ send: { from: a, to: b, text: x, size: 1 } }", /text or size, not both/],
  ["{ advance: 5 }", /5 is not a duration/],
  ["{ advance: never }", /for ever/],
  ["{ advance: 5m, expect: { status: held } }", /advance has no result/],
  ["{ inbox: a, list: a }", /a step does one thing/],
  ["{ expect: {} }", /does nothing/],
  ["{ end: a }, { send: { from: a, to: b } }", /step 2 \(send\): the session a has ended/],
  ["{ finish: { session: a } }", /not in a turn/],
  ["", /the list for steps is too short/],
  ["{ list: a }", /"root" is not a mode/, "{ a: { mode: root } }"],
  ["{ list: a }", /"b" is not a session/, "{ a: { parent: b } }"],
  ["{ list: a }", /its own ancestor/, "{ a: { parent: b }, b: { parent: a } }"],
  ["{ list: a }", /the same key/, '{ a: {}, b: { key: "agent:main:A" } }'],
]) {
  test(`a mistake is an error, never a pass: ${sessions ?? steps}`, async () => {
    const { passed, problems } = await runSteps(steps, sessions);
    assert.equal(passed, false);
    assert.match(formatDiagnostic(problems[0]), new RegExp(`case.yaml:1:\\d+: .*${message.source}`));
  });
}

test("a case with a mistake leaves the others to run", async () => {
  const results = await run("two.yaml", "cases: [~, { name: fine, steps: [{ advance: 1s }] }]");
  assert.deepEqual(
    results.map(({ name, passed }) => `${name} ${passed}`),
    ["case 1 false", "fine true"],
  );
});

test("a file with no cases fails", async () => {
  for (const text of ["", "cases: []", "cases: ["]) assert.equal((await run("none.yaml", text))[0].passed, false);
});

test("the three formats agree, however they are saved", async () => {
  const steps = [{ advance: "5 Min" }, { post: { to: "a" }, expect: { status: " Held " } }];
  const json = JSON.stringify({ cases: [{ name: "x", sessions: { a: { mode: "Full" } }, steps }] }, null, 1);
  const saved = `\ufeff${json.replaceAll("\n", "\r\n")}`;
  const json5 = `// a comment\n${json.replace('"cases"', "cases").replace(/]\n}$/, "],}")}`;
  for (const [name, text] of Object.entries({ "a.JSON": saved, "a.yml": saved, "a.json5": json5 })) {
    assert.partialDeepStrictEqual(await run(name, text), [{ passed: true }]);
  }
});

test("a session's id in the case stands for it, unless that is another's name", async () => {
  const sessions = "{ a: ~, main: { agent: ops }, one: { name: uno }, two: { name: dos }, other: { name: two } }";
  const steps = [
    "{ policy: { gateway: { reach: all } } }",
    ...["main", "one", "two"].map((to) => `{ send: { from: a, to: ${to}, size: 1, times: 3 } }`),
    ...["main", "one", "other"].map((id) => `{ inbox: ${id}, expect: { count: 3 } }`),
  ];
  assert.deepEqual((await runSteps(steps.join(), sessions)).problems, []);
});
