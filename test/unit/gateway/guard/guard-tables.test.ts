/** The guard's tables of spellings, scopes and limits. test/gateway/guard/ has a real case of each route. */
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Gate } from "../../../harness/gate.ts";

const send = (gate, from, args) => gate.call(from, "sessions_send", { timeoutSeconds: 0, ...args });

describe("a send is judged by its receiver, and pinned to it", () => {
  const message = "hello";
  const spellings = {
    "by key": (to) => [{ sessionKey: to.key, message }],
    "by a key in capitals and spaces": (to) => [{ sessionKey: ` ${to.key.toUpperCase()} `, message }],
    "by a short key": (to) => [{ sessionKey: to.name, message }],
    "by session id": (to) => [{ sessionKey: to.sessionId, message }],
    "by label": (to) => [{ label: to.name, message }],
    "by label and agent": (to) => [{ label: to.name, agentId: "MAIN", message }],
    "with other argument names": (to) => [{ session_key: to.key, content: message }],
    "by agent id": () => [{ agentId: "ops", message }, "agent:ops:main"],
    "to main": () => [{ sessionKey: "main", message }, "agent:main:main"],
  };
  for (const [name, spell] of Object.entries(spellings)) {
    test(name, async () => {
      using gate = new Gate({ agents: { ops: {} } });
      const to = gate.session({ mode: "full" });
      const [args, key = to.key] = spell(to);
      const held = await send(gate, gate.session({ mode: "read-only" }), args);
      assert.deepEqual([held.status, held.reason], ["held", "class"]);
      assert.equal(gate.mail.messages.get(held.id).to.key, key);
      const { status, params } = await send(gate, gate.session({ mode: "full" }), args);
      assert.deepEqual([status, params.sessionKey], ["passes", key]);
    });
  }
});

describe("a job asks a person only if it would raise its caller's powers", () => {
  const message = "work";
  const job = (sessionTarget) => ({ sessionTarget, payload: { kind: "agentTurn", message } });
  const spellings = {
    "in another session": (to) => ({ job: job(`session:${to.key}`) }),
    "in the caller's own session": (_to, from) => ({ job: job(`session:${from.key}`) }),
    "in a new session": () => ({ job: job("isolated") }),
    "for the current session": () => ({ job: job("current") }),
    "in loose arguments": (to) => ({ job: { data: { " sessionTarget ": `Session:${to.key}`, message } } }),
    "beside the action": (to) => job(`session:${to.key}`),
  };
  for (const [name, spell] of Object.entries(spellings)) {
    test(name, async () => {
      using gate = new Gate();
      const to = gate.session({ mode: "full" });
      const add = async (mode) => {
        const from = gate.session({ mode });
        return (await gate.call(from, "automations", { action: "add", ...spell(to, from) })).status;
      };
      assert.deepEqual([await add("read-only"), await add("full")], ["asks", "passes"]);
    });
  }
});

for (const [width, visibility] of ["self", "tree", "agent", "all"].entries()) {
  test(`visibility ${visibility} binds the native reading tools`, async () => {
    using gate = new Gate({ agents: { ops: {} }, policy: { visibility } });
    const caller = gate.session();
    const child = gate.session({ spawnedBy: caller.key });
    const targets = [caller.key, child.key, gate.session().sessionId, gate.session({ agent: "ops" }).key];
    const check = async (tool, args, allowed) => {
      const { status, reason } = await gate.call(caller, tool, args);
      assert.equal(reason ?? status, allowed ? "passes" : "unreachable", `${tool} ${JSON.stringify(args)}`);
    };
    for (const [index, sessionKey] of targets.entries()) {
      for (const tool of ["sessions_history", "session_status", "sessions_search"])
        await check(tool, { sessionKey }, index <= width);
      await check("sessions", { action: "patch", targets: [{ sessionKey }] }, index <= width);
    }
    await check("sessions_list", { agentId: "main" }, width >= 2);
    await check("sessions_list", {}, width === 3);
    await check("sessions_search", { query: "work" }, width === 3);
  });
}

test("of 60 identical native sends, one passes and 59 are refused as repeats", async () => {
  using gate = new Gate();
  const [from, to] = [gate.session(), gate.session()];
  const outcomes = [];
  while (outcomes.length < 60) {
    const { status, reason } = await send(gate, from, { sessionKey: to.key, message: "again" });
    outcomes.push(reason ?? status);
  }
  assert.deepEqual(outcomes, ["passes", ...Array(59).fill("repeat")]);
});
