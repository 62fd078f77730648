import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { match, nameOf, searchFor, uniqueNames } from "../../../../plugin/mail/sessions/names.ts";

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

const NAMES = [
  [session("ops", "main", { main: true }), "ops"],
  [session("ops", "main", { main: true, name: "main" }), "ops"],
  [session("ops", "main", { main: true, name: "Front Desk" }), "ops/Front Desk"],
  [session("main", "main", { main: true, name: "main" }), "agent:main:main"],
  [session("main", "global", { main: true, key: "global" }), "agent:main:global"],
  [session("ops", "cron:7"), "agent:ops:cron:7"],
  [session("ops", "one", { name: "worker" }), "ops/worker"],
  [session("ops", "one", { name: "worker", gateway: "laptop" }), "ops/worker@laptop"],
  [session("main", "one", { name: "worker" }), "worker"],
  [session("main", "one", { name: "worker", amongAgents: true }), "main/worker"],
  [session("main", "one", { name: "ops/worker" }), "main/ops/worker"],
  [session("main", "one", { name: "Script" }), "main/Script"],
];

test("a name tells the agent, unless that is the only one, and works as an address", () => {
  for (const [one, name] of NAMES) {
    assert.equal(nameOf(one), name);
    assert.deepEqual(match(name, [one, session("dev", "thief", { name })], "dev"), [one], name);
  }
});

test("a title alone finds each session that has it", () => {
  assert.deepEqual(keys("worker"), ["agent:ops:one", "agent:dev:two"]);
  assert.deepEqual([keys("ops/worker"), keys("ops/main")], [["agent:ops:one"], ["agent:ops:main"]]);
});

test("namesakes in one agent get suffixes that do not depend on who else there is", () => {
  const twin = session("ops", "twin", { name: "WORKER" });
  const name = uniqueNames([...sessions, twin])(sessions[2]);
  assert.match(name, /^ops\/worker#\w{6}$/);
  assert.equal(uniqueNames([twin, sessions[2]])(sessions[2]), name);
  assert.deepEqual([keys(name), keys(name.replace("ops/", ""))], [["agent:ops:one"], ["agent:ops:one"]]);
});

test("a topic also answers to the gateway's name for it, with its suffix", () => {
  const topics = [7, 8].map((n) => session("ops", `topic:${n}`, { name: `Team/${n}`, hostName: "telegram:g-team" }));
  assert.deepEqual(match("telegram:g-team", topics), topics);
  assert.deepEqual(match("telegram:g-team#1ff425", topics), [topics[0]]);
});

test("an agent's display name means its main session, takes no session's title, and finds all its sessions", () => {
  const agentNames = ["Atlas"];
  const own = [session("ops", "main", { main: true, agentNames }), session("ops", "one", { agentNames })];
  const titled = session("dev", "two", { name: "atlas" });
  assert.deepEqual(match("@atlas", own), [own[0]]);
  assert.deepEqual(match("atlas", [...own, titled]), [titled]);
  assert.deepEqual([...own, sessions[0]].filter(searchFor("TLA")), own);
});

test("each listed name means its session alone", () => {
  const name = fc.option(
    fc.constantFrom("a", "A", "@a", '"a"', "main", "ops", "agent:dev:s0", " ", "@", "a#1", "dev/a", "ops/Front Desk"),
    {
      nil: undefined,
    },
  );
  fc.assert(
    fc.property(fc.array(name, { maxLength: 6 }), (names) => {
      const all = [...sessions.slice(0, 2), ...names.map((each, index) => session("dev", `s${index}`, { name: each }))];
      const listed = uniqueNames(all);
      for (const one of all) assert.deepEqual(match(listed(one), all, "dev"), [one], listed(one));
    }),
    { seed: 1, numRuns: 500 },
  );
});
