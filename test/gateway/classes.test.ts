/** The directory's account of each session, held against what the gateway lists and what it really runs. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { after, before, describe, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startGateway } from "../harness/gateway.ts";
import { replaceFile } from "../harness/gateway-home.ts";
import { buildProbe } from "../harness/probe.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const SESSION_TOOLS = ["sessions_list", "sessions_history", "sessions_send", "session_status"];
const sandbox = { mode: "all" };

/** Each agent that stores a session costs seconds, so these store none, and `main` is reconfigured instead. */
const agents = {
  worker: {},
  unanswered: { tools: { exec: { security: "full", ask: "always" } } },
  minimal: { tools: { profile: "minimal", alsoAllow: ["probe_*"] } },
  narrow: { tools: { allow: ["read", "*"] } },
  fallback: {
    model: { primary: "script/m", fallbacks: ["other/m"] },
    tools: { byProvider: { other: { deny: ["exec"] } } },
  },
  boxed: { sandbox },
  leaky: { sandbox, tools: { exec: { host: "gateway" } } },
  harnessed: { models: { "script/m": { agentRuntime: { id: "codex" } } }, tools: { exec: { mode: "deny" } } },
};

const gateway = await startGateway({
  plugin: false,
  // Skipping channels would drop their settings. The one below is disabled.
  env: { OPENCLAW_SKIP_CHANNELS: "0" },
  agents: { ...agents, main: { subagents: { allowAgents: ["*"] } } },
  config: {
    plugins: {
      allow: ["probe"],
      load: { paths: [buildProbe(path.join(import.meta.dirname, "directory-probe.ts"))] },
      entries: { probe: { enabled: true } },
    },
    channels: { telegram: { enabled: false, groups: { "-1": { tools: { deny: ["exec"] } } } } },
  },
});
after(() => gateway.stop());

const probe = async (method, ...args) => (await gateway.rpc("probe", { method, args })).value;
const bypasses = ({ mode, execMode, exec, sandboxed }) => exec && !sandboxed && (mode ?? execMode) === "full";
const newFile = () => path.join(throwawayFolder(), "ran");

/** Replaces the tool and sandbox settings of `main`. */
async function configure({ tools, sandbox }: { tools?: object; sandbox?: object } = {}) {
  const config = JSON.parse(readFileSync(gateway.home.configFile, "utf8"));
  const main = config.agents.entries.main;
  if (isDeepStrictEqual([main.tools, main.sandbox], [tools, sandbox])) return;
  Object.assign(main, { tools, sandbox });
  replaceFile(gateway.home.configFile, config);
  await gateway.until(async () =>
    isDeepStrictEqual(await probe("main"), JSON.parse(JSON.stringify({ tools, sandbox }))),
  );
}

async function setApprovals(byAgent) {
  const { hash: baseHash } = await gateway.rpc("exec.approvals.get", {});
  await gateway.rpc("exec.approvals.set", { baseHash, file: { version: 1, agents: byAgent } });
}

async function runsCommand(key) {
  const file = newFile();
  await gateway.call(key, "exec", { command: `touch ${file}` });
  return existsSync(file);
}

async function assertToolsAsListed(sessionKey) {
  const { groups } = await gateway.rpc("tools.effective", { sessionKey });
  const listed = groups.flatMap((group) => group.tools.map((tool) => tool.id));
  const tools = ["exec", ...SESSION_TOOLS];
  const missing = tools.filter((tool) => !listed.includes(tool));
  assert.deepEqual(await probe("withheld", sessionKey, tools), missing);
}

describe("a session is bypassing exactly when its command runs", () => {
  const exec = (settings) => ({ tools: { exec: settings } });
  const cases = [
    [true, {}],
    [true, {}, { mode: "full" }],
    [false, {}, { mode: "read-only" }],
    [false, {}, { mode: "guarded" }],
    [false, {}, { key: "agent:main:telegram:group:-1" }],
    [true, {}, { key: "agent:main:telegram:group:-2" }],
    [false, exec({ mode: "deny" })],
    [true, exec({ mode: "deny" }), { mode: "full" }],
    [false, exec({ mode: "allowlist" })],
    [false, exec({ mode: "ask" })],
    [false, exec({ security: "allowlist", ask: "off" })],
    [true, exec({ security: "full", ask: "on-miss" })],
    [false, exec({ host: "sandbox" })],
    [false, { tools: { profile: "minimal" } }, { mode: "full" }],
    [false, { tools: { profile: "messaging" } }],
    [true, { tools: { profile: "messaging", alsoAllow: ["Bash"] } }],
    [true, { tools: { profile: "coding", deny: ["sessions_s*"] } }],
    [false, { tools: { deny: ["group:runtime"] } }],
    [false, { tools: { allow: ["read", "group:sessions"] } }],
    [false, { tools: { byProvider: { script: { deny: ["exec"] } } } }],
    [true, { tools: { byProvider: { script: { deny: ["exec"] }, "script/m": { profile: "coding" } } } }],
    [true, { sandbox: { mode: "non-main" } }, { key: "agent:main:main" }],
  ];
  for (const [runs, settings, options] of cases) {
    test(JSON.stringify({ ...settings, ...options }), async () => {
      await configure(settings);
      const foreseen = await probe("prospect", { agent: "main", ...options });
      const { key } = await gateway.session(options);
      const { powers } = await probe("get", key);
      assert.deepEqual([bypasses(powers), powers.opaque, await runsCommand(key)], [runs, undefined, runs]);
      assert.deepEqual(foreseen.powers, powers);
      await assertToolsAsListed(key);
    });
  }

  test("the host's approvals tighten an agent, but not a session in full mode", async () => {
    await configure();
    await setApprovals({ main: { security: "deny" } });
    for (const mode of [undefined, "full"]) {
      const { key } = await gateway.session({ mode });
      assert.deepEqual([bypasses((await probe("get", key)).powers), await runsCommand(key)], [!!mode, !!mode]);
    }
    await setApprovals({});
  });

  for (const [runs, settings, options] of [
    [true, exec({ mode: "deny" })],
    [false, exec({ mode: "deny" }), { mode: "read-only" }],
    [false, { tools: { deny: ["group:runtime"] } }],
  ]) {
    test(`the child in another agent of ${JSON.stringify({ ...settings, ...options })}`, async () => {
      await configure(settings);
      const parent = await gateway.session(options);
      const foreseen = await probe("prospect", { agent: "worker", parent: parent.key });
      const file = newFile();
      const task = gateway.model.task(({ results }) =>
        results.length === 0 ? { tool: "exec", args: { command: `touch ${file}` } } : { say: "finished" },
      );
      const { childSessionKey: key, runId } = await gateway.call(parent, "sessions_spawn", { agentId: "worker", task });
      assert.equal((await gateway.rpc("agent.wait", { runId, timeoutMs: 60_000 })).status, "ok");
      const child = await probe("get", key);
      assert.deepEqual([bypasses(child.powers), existsSync(file)], [runs, runs]);
      assert.deepEqual([child.powers, child.role, child.parent.id], [foreseen.powers, "orchestrator", parent.key]);
      await assertToolsAsListed(key);
    });
  }
});

describe("sandboxes and doubts", () => {
  const doubtOf = async (agent) => (await probe("get", `agent:${agent}:main`)).powers.opaque;

  test("a sandbox covers the sessions that its mode names", async () => {
    for (const mode of ["all", "non-main"]) {
      await configure({ sandbox: { mode } });
      const { key } = await gateway.session();
      assert.deepEqual((await probe("get", key)).powers, { execMode: "full", sandboxed: true, exec: true });
      assert.equal((await probe("get", "agent:main:main")).powers.sandboxed, mode === "all");
      await assertToolsAsListed(key);
    }
  });

  test("what could go either way is opaque", async () => {
    await setApprovals({ unanswered: { askFallback: "full" } });
    assert.equal(await doubtOf("boxed"), undefined);
    assert.match(await doubtOf("leaky"), /outside its sandbox/);
    assert.match(await doubtOf("fallback"), /only some of its models/);
    assert.match(await doubtOf("harnessed"), /codex/);
    assert.match(await doubtOf("unanswered"), /nobody answers/);
    assert.match((await probe("prospect", { agent: "claude", harness: "acp" })).powers.opaque, /acp/);
  });
});

describe("finding sessions", () => {
  test("each agent's main session is there before its first turn", async () => {
    const main = await probe("get", "agent:narrow:main");
    assert.deepEqual([main.kind, main.main, main.sessionId], ["main", true, undefined]);
    const ids = await probe("all");
    for (const agent of Object.keys(agents)) assert.equal(ids.filter((id) => id === `agent:${agent}:main`).length, 1);
    assert.equal(await probe("get", "agent:nobody:main"), undefined);
  });

  test("every spelling leads where the gateway's does", async () => {
    await gateway.session({ agent: "worker", key: "agent:worker:notes" });
    await gateway.session({ agent: "worker", key: "agent:worker:main" });
    for (const spelling of ["notes", " Notes ", "AGENT:Worker:NOTES", "main", "MAIN", "agent:worker:Main"]) {
      const { key } = await gateway.rpc("sessions.resolve", { key: spelling, agentId: "worker" });
      assert.equal((await probe("find", spelling, "worker")).id, key);
    }
    assert.equal(await probe("find", "notes", "narrow"), undefined);
  });

  test("a change of mode, archiving and deleting show at once", async () => {
    const { key, name, sessionId: expectedSessionId } = await gateway.session({ mode: "full" });
    await gateway.rpc("sessions.patch", { key, permissionMode: "guarded" });
    await gateway.rpc("sessions.patch", { key, archived: true, expectedSessionId });
    const peer = await probe("get", key);
    assert.deepEqual([peer.name, peer.powers.mode, peer.archived], [name, "guarded", true]);
    assert.ok((await probe("all")).includes(key));
    await gateway.rpc("sessions.delete", { key });
    assert.equal(await probe("get", key), undefined);
  });

  test("a cron run has its job's limits, a thread names its parent, and a cycle of parents ends", async () => {
    await probe("store", "agent:main:cron:job", {});
    const run = await probe("find", "cron:job:run:1", "main");
    assert.deepEqual([run.id, run.kind, run.limitId], ["agent:main:cron:job:run:1", "cron", "agent:main:cron:job"]);

    await probe("store", "agent:main:slack:channel:c1:thread:7", {});
    const thread = await probe("get", "agent:main:slack:channel:c1:thread:7");
    assert.deepEqual([thread.kind, thread.channel, thread.threadOf], ["group", "slack", "agent:main:slack:channel:c1"]);

    await probe("store", "agent:main:subagent:a", { spawnedBy: "agent:main:subagent:b" });
    await probe("store", "agent:main:subagent:b", { spawnedBy: "agent:main:subagent:a" });
    const { parent } = await probe("get", "agent:main:subagent:a");
    assert.deepEqual([parent.id, parent.parent], ["agent:main:subagent:b", undefined]);
  });

  test("only a pattern about the plugin names its tools", async () => {
    assert.equal(await probe("names", "agent:minimal:main", "probe_send"), true);
    assert.equal(await probe("names", "agent:narrow:main", "probe_send"), false);
  });
});

describe("transcripts", () => {
  before(() => configure());
  const texts = ({ rows, more }) => [rows.map((row) => row.text.replace(/^\[.*?\] /, "")), more];

  test("pages end with the newest row, and start afresh at a reset", async () => {
    const { key } = await gateway.session();
    assert.deepEqual(await probe("read", key, { limit: 5 }), { rows: [], more: false });
    for (const word of ["one", "two"]) await gateway.turn(key, `SAY ${word}`);
    assert.deepEqual(texts(await probe("read", key, { limit: 3 })), [["one", "SAY two", "two"], true]);
    assert.deepEqual(texts(await probe("read", key, { limit: 3, offset: 3 })), [["SAY one"], false]);
    const earlier = await probe("get", key);
    await gateway.rpc("sessions.reset", { key });
    const later = await probe("get", key);
    assert.equal(later.sessionId, earlier.sessionId);
    assert.ok(later.details.startedAt > earlier.details.startedAt);
    await gateway.turn(key, "SAY three");
    assert.deepEqual(texts(await probe("read", key, { limit: 9 })), [["SAY three", "three"], false]);
  });

  test("what a session was given is found, after a compaction and a reset too", async () => {
    const { key } = await gateway.session();
    const [late, said] = [randomUUID(), randomUUID()];
    await gateway.turn(key, `${"word ".repeat(20_000)}${late}`);
    await gateway.call(key, "exec", { command: "echo sum-$((6 * 7))" });
    await gateway.turn(
      key,
      gateway.model.task(() => ({ say: said })),
    );
    assert.equal((await probe("read", key, { limit: 9 })).rows.find((row) => row.tool).tool, "exec");
    const found = () => Promise.all([late, "sum-42", said].map((needle) => probe("has", key, needle)));
    assert.deepEqual(await found(), [true, true, false]);
    // The gateway refuses to compact for a moment after a turn has ended.
    const compaction = await gateway.until(() => gateway.rpc("sessions.compact", { key }).catch(() => undefined));
    assert.equal(compaction.compacted, true, JSON.stringify(compaction));
    assert.deepEqual(await found(), [true, true, false]);
    await gateway.rpc("sessions.reset", { key });
    assert.deepEqual(await found(), [true, true, false]);
  });

  test("a credential is masked wherever it lies in a long text", async () => {
    const secret = "sk-proj-abcdefghijklmnopqrstuvwxyz0123456789";
    for (const padding of [0, 16_378, 32_740]) {
      const masked = await probe("mask", `${" ".repeat(padding)}${secret}${" end".repeat(10_000)}`);
      assert.doesNotMatch(masked, /ghijklmn/);
    }
    assert.equal(await probe("mask", "plain words"), "plain words");
  });
});

test("a new config holds from the next call", async () => {
  assert.deepEqual(await probe("settings"), { agentToAgent: true });
  await gateway.patchConfig({
    session: { scope: "global" },
    tools: {
      exec: { mode: "deny" },
      elevated: { allowFrom: { telegram: ["1"] } },
      sessions: { visibility: "tree" },
      agentToAgent: { allow: ["main", "c*"] },
    },
    agents: { entries: { boxed: { tools: { exec: { mode: "full" } } } } },
  });
  assert.deepEqual(await probe("settings"), { visibility: "tree", agentToAgent: ["main", "c*"] });
  assert.match((await probe("get", "agent:boxed:global")).powers.opaque, /elevated/);
  const main = await probe("find", "main", "worker");
  assert.deepEqual(
    [main.id, main.key, main.main, main.powers.execMode],
    ["agent:worker:global", "global", true, "deny"],
  );
  assert.equal((await probe("find", "global", "narrow")).id, "agent:narrow:global");
});
