import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { match, uniqueNames } from "../../plugin/mail/sessions/names.ts";

const session = (agent, rest, more) => ({
  id: `agent:${agent}:${rest}`,
  key: `agent:${agent}:${rest}`,
  agent,
  ...more,
});
const sessions = [
  session("main", "main", { main: true }),
  session("ops", "main", { main: true, name: "Front Desk", sessionId: "0a1b" }),
  session("ops", "one", { name: "worker" }),
  session("dev", "two", { name: "Worker" }),
  session("dev", "thief", { name: "agent:ops:main" }),
  session("dev", "other-thief", { name: "main" }),
];
const keys = (typed, agent = "main") => match(typed, sessions, agent).map(({ key }) => key);

test("a session answers to its name as people type it, and to its key, id and agent", () => {
  for (const typed of [
    "front desk",
    " @Front  Desk ",
    '@"FRONT DESK"',
    "'front desk'",
    "“Front Desk”",
    "ops",
    "0A1B",
  ]) {
    assert.deepEqual(keys(typed), ["agent:ops:main"], typed);
  }
});

test("no name draws the mail for a key or for main", () => {
  assert.deepEqual(keys("agent:ops:main"), ["agent:ops:main"]);
  assert.deepEqual(
    [keys("main"), keys("main", "ops"), keys("main", "dev")],
    [["agent:main:main"], ["agent:ops:main"], []],
  );
});

test("namesakes are both found, and get suffixes that do not depend on who else there is", () => {
  assert.deepEqual(keys("worker"), ["agent:ops:one", "agent:dev:two"]);
  const name = uniqueNames(sessions)(sessions[2]);
  assert.match(name, /^worker#\w{6}$/);
  assert.equal(uniqueNames([sessions[3], sessions[2]])(sessions[2]), name);
});

test("each listed name means its session alone", () => {
  const name = fc.option(fc.constantFrom("a", "A", "@a", '"a"', "main", "ops", "agent:dev:s0", " ", "@", "a#1"), {
    nil: undefined,
  });
  fc.assert(
    fc.property(fc.array(name, { maxLength: 6 }), (names) => {
      const all = [...sessions.slice(0, 2), ...names.map((each, index) => session("dev", `s${index}`, { name: each }))];
      const nameOf = uniqueNames(all);
      for (const one of all) assert.deepEqual(match(nameOf(one), all, "dev"), [one], nameOf(one));
    }),
    { seed: 1, numRuns: 500 },
  );
});
