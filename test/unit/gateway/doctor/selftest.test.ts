/** The self-test's logic, against the real operations and policy on the simulator. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { renderReport } from "../../../../plugin/gateway/doctor/selftest/command.ts";
import { SEND_TOOLS } from "../../../../plugin/gateway/doctor/selftest/port.ts";
import { selftest } from "../../../../plugin/gateway/doctor/selftest/selftest.ts";
import { openContext } from "../../operator/setup.ts";

function openPort(t, { gateway = {}, managed = undefined as object | undefined, agents = ["main"] } = {}) {
  const desk = openContext(t, { gateway: () => gateway, ...(managed && { managed: () => managed }) });
  const { mail, host } = desk.simulation;
  const sessions = new Map();
  const state = { grants: 0, calls: [] as string[], offered: (() => SEND_TOOLS) as (agent) => readonly string[] };
  const methods = {
    "agents.list": () => ({ agents: agents.map((id) => ({ id })) }),
    "sessions.create": ({ key, agentId, permissionMode }) =>
      sessions.set(key, desk.add(key.split(":")[2], permissionMode, { agent: agentId })),
    "sessions.patch": ({ key, permissionMode }) => (sessions.get(key).powers.mode = permissionMode),
    "sessions.delete": ({ key }) => sessions.delete(key) && host.directory.delete(key),
    "config.get": () => ({ config: {} }),
    "tools.effective": ({ sessionKey }) => ({
      groups: [{ tools: state.offered(sessions.get(sessionKey).agent).map((id) => ({ id })) }],
    }),
  };
  const tools = {
    call: async (from, tool, { to, sessionKey, label, message }) =>
      JSON.stringify(await mail.sender.send({ from, tool, to: to ?? sessionKey ?? label, text: message })),
  };
  const port = {
    request: async (method, params) =>
      methods[method] ? methods[method](params) : desk.run(method.replace("peers.", ""), params),
    toolsOf(key) {
      state.grants++;
      return {
        async call(tool, args) {
          state.calls.push(tool);
          const from = sessions.get(key);
          return state.offered(from.agent).includes(tool) ? tools.call(from, tool, args) : undefined;
        },
        close: async () => void state.grants--,
      };
    },
  };

  async function run(signal?: AbortSignal) {
    const report = await selftest(port, signal);
    await desk.simulation.advance(5000);
    const results = Object.fromEntries(report.checks.map(({ name, result }) => [name, result]));
    return { ...report, results, text: renderReport(report).join("\n") };
  }
  function assertClean() {
    const left = [sessions.size, state.grants, mail.messages.open(), mail.table("session-settings").all()];
    assert.deepEqual(left, [0, 0, [], []]);
    assert.deepEqual(mail.ledger.entries({ status: "queued", limit: 1 }), []);
  }
  return { ...desk, mail, sessions, state, methods, tools, run, assertClean };
}

const preset = (name) => ({ gateway: { extends: [`preset:${name}`] } });
const everything = (inbound) => ({ rules: [{ id: "all", from: { agent: "*" }, inbound }] });
const CASES = [
  ["no policy", {}, "passed passed passed"],
  ...["recommended", "personal", "team", "public-facing", "locked-down"].map((name) => [
    name,
    preset(name),
    "passed passed passed",
  ]),
  ["off", preset("off"), "skipped skipped skipped"],
  ["accepting everything", { gateway: { crossSessionInbound: "accept" } }, "skipped passed passed"],
  ["refusing everything", { gateway: everything("refuse") }, "passed passed passed"],
  ["no reach", { gateway: { reach: "self" } }, "skipped skipped skipped"],
  ["no peers_send", { gateway: { permissions: { deny: ["peers_send"] } } }, "skipped skipped passed"],
  ["no sessions_send", { gateway: { permissions: { deny: ["sessions_send"] } } }, "passed passed skipped"],
  ["a burst of one", { gateway: { limits: { maxBurst: 1 } } }, "passed passed skipped"],
  ["a managed hold", { managed: { crossSessionInbound: "hold" } }, "passed passed passed"],
  ["a managed refusal", { managed: { crossSessionInbound: "refuse" } }, "passed skipped skipped"],
  ["a managed accept", { managed: { crossSessionInbound: "accept" } }, "skipped skipped skipped"],
  [
    "a managed rule that confines",
    { managed: { crossSessionInbound: "accept", ...everything("confine") } },
    "passed skipped skipped",
  ],
  ["a managed rule that accepts", { managed: everything("accept") }, "skipped skipped skipped"],
] as [string, object, string][];

for (const [name, options, expected] of CASES) {
  test(`it passes, lets nothing through and leaves nothing: ${name}`, async (t) => {
    const { run, assertClean } = openPort(t, options);
    const { ok, results, text } = await run();
    assert.ok(ok, text);
    assert.equal([results.classes, results.peers_send, results.sessions_send].join(" "), expected, text);
    assert.equal(results.store, "passed");
    assert.equal(text.includes("\nPassed."), expected.endsWith("passed passed"));
    assertClean();
  });
}

test("it goes on to the first agent that has each tool, and no further", async (t) => {
  const { run, state, assertClean } = openPort(t, { agents: ["none", "own", "both", "last"] });
  state.offered = (agent) => ({ none: [], own: ["peers_send"], both: SEND_TOOLS })[agent] ?? assert.fail(agent);
  const { ok, checks } = await run();
  assert.ok(ok);
  assert.partialDeepStrictEqual(checks, [
    { name: "peers_send", result: "passed", agent: "own" },
    { name: "sessions_send", result: "passed", agent: "both" },
  ]);
  assertClean();
});

test("without the guard it fails, and sends nothing to a session", async (t) => {
  const { run, tools, assertClean } = openPort(t);
  const [guarded, unguarded] = [tools.call, [] as object[]];
  tools.call = async (from, tool, args) => {
    if (tool === "peers_send") return guarded(from, tool, args);
    unguarded.push(args);
    return '{"status":"error","error":"No session found"}';
  };
  const { ok, text } = await run();
  assert.equal(ok, false);
  assert.match(text, /failed +sessions_send .*did not judge the call/);
  assert.deepEqual(
    unguarded.map((args) => "sessionKey" in args),
    [false],
  );
  assertClean();
});

test("a send that is let through, or refused for a fault, fails", async (t) => {
  const receipt = (status, reason) => JSON.stringify({ id: "x", status, reason, next: "." });
  const answers = ['{"status":"accepted"}', receipt("queued", "setting"), receipt("refused", "store-error")];
  for (const answer of [...answers, receipt("refused", "unreachable")]) {
    const { run, tools } = openPort(t);
    const real = tools.call;
    tools.call = async (from, tool, args) => (args.sessionKey ? answer : real(from, tool, args));
    assert.partialDeepStrictEqual(await run(), {
      ok: false,
      results: { peers_send: "passed", sessions_send: "failed" },
    });
  }
});

test("each other fault fails its own check", async (t) => {
  const fail = (message) => () => Promise.reject(new Error(message));
  const faults: [(gateway) => unknown, RegExp][] = [
    [
      ({ methods }) => (methods["peers.status"] = fail("unknown method: peers.status")),
      /run .*has not loaded the plugin/,
    ],
    [({ methods }) => (methods["peers.receipt"] = fail("no message has the id")), /store .*the store says: no message/],
    [({ methods }) => (methods["peers.inbound"] = () => ({ value: null })), /run .*did not keep/],
    [({ desk }) => desk.checks.push(() => [{ part: "hooks", level: "error", text: "off" }]), /status +hooks: off/],
    [({ tools }) => (tools.call = fail("unknown method: attach.grant")), /run +unknown method: attach.grant/],
    [
      ({ methods, sessions }) => {
        const create = methods["sessions.create"];
        methods["sessions.create"] = (params) => create(params) && delete sessions.get(params.key).powers.mode;
      },
      /classes .*cannot read the permission modes/,
    ],
    [
      ({ methods, state }) => {
        state.offered = () => ["peers_send"];
        methods["tools.effective"] = () => ({ groups: [{ tools: [{ id: "sessions_send" }] }] });
      },
      /sessions_send .*gateway.tools.deny/,
    ],
  ];
  for (const [breakIt, expected] of faults) {
    const gateway = openPort(t);
    breakIt(gateway);
    const { ok, text } = await gateway.run();
    assert.equal(ok, false, text);
    assert.match(text, new RegExp(`^failed +${expected.source}`, "m"));
    assert.equal(gateway.sessions.size, 0);
  }
});

test("a tool that a sandbox hides is skipped, though tools.effective lists it", async (t) => {
  const { run, methods, state } = openPort(t);
  state.offered = () => ["sessions_send"];
  methods["tools.effective"] = () => ({ groups: [{ tools: [{ id: "peers_send" }] }] });
  methods["config.get"] = () => ({ config: { agents: { defaults: { sandbox: { mode: "non-main" } } } } });
  assert.partialDeepStrictEqual(await run(), { ok: true, results: { peers_send: "skipped" } });
});

test("an interruption stops the sends, fails, and cleans up", async (t) => {
  const { run, tools, state, assertClean } = openPort(t);
  const [stop, real] = [new AbortController(), tools.call];
  tools.call = (...call) => (stop.abort(new Error("interrupted")), real(...call));
  assert.partialDeepStrictEqual(await run(stop.signal), { ok: false, results: { run: "failed", cleanup: "passed" } });
  assert.ok(!state.calls.includes("sessions_send"));
  assertClean();
});

test("a hold that cannot be denied is never released, and is reported", async (t) => {
  const { run, methods, mail, sessions } = openPort(t, { gateway: { crossSessionInbound: "accept" } });
  methods["peers.deny"] = () => Promise.reject(new Error("timeout"));
  assert.match((await run()).text, /failed +cleanup .*any held message/);
  assert.deepEqual([sessions.size, mail.ledger.entries({ status: "queued", limit: 1 })], [0, []]);
});
