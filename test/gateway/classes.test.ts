/** The directory's account of each session, held against what the gateway lists and what it really runs. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import { after, describe, test } from "node:test";
import { buildSync } from "esbuild";
import { callLine, startGateway } from "../harness/gateway.ts";
import { throwawayFolder } from "../harness/throwaway.ts";

const SESSION_TOOLS = ["sessions_list", "sessions_history", "sessions_send", "session_status"];
const sandbox = { mode: "all" };

const agents = {
  denied: { tools: { exec: { mode: "deny" } }, subagents: { allowAgents: ["*"] } },
  listed: { tools: { exec: { mode: "allowlist" } } },
  asking: { tools: { exec: { mode: "ask" } } },
  legacy: { tools: { exec: { security: "allowlist", ask: "off" } } },
  lenient: { tools: { exec: { security: "full", ask: "on-miss" } } },
  floored: {},
  unanswered: { tools: { exec: { security: "full", ask: "always" } } },
  minimal: { tools: { profile: "minimal", alsoAllow: ["probe_*"] } },
  messaging: { tools: { profile: "messaging" } },
  widened: { tools: { profile: "messaging", alsoAllow: ["Bash"] } },
  coding: { tools: { profile: "coding", deny: ["sessions_s*"] } },
  grouped: { tools: { deny: ["group:runtime"] }, subagents: { allowAgents: ["*"] } },
  narrow: { tools: { allow: ["read", "group:sessions"] } },
  provider: { tools: { byProvider: { script: { deny: ["exec"] } } } },
  model: { tools: { byProvider: { script: { deny: ["exec"] }, "script/m": { profile: "coding" } } } },
  fallback: { model: { primary: "script/m", fallbacks: ["other/m"] }, tools: { byProvider: { other: { deny: ["exec"] } } } },
  boxed: { sandbox },
  half: { sandbox: { mode: "non-main" } },
  leaky: { sandbox, tools: { exec: { host: "gateway" } } },
  boxless: { tools: { exec: { host: "sandbox" } } },
  harnessed: { models: { "script/m": { agentRuntime: { id: "codex" } } }, tools: { exec: { mode: "deny" } } },
};

const gateway = await startGateway({
  plugin: false,
  agents,
  config: {
    plugins: { allow: ["probe"], load: { paths: [buildProbe()] }, entries: { probe: { enabled: true } } },
    channels: { telegram: { enabled: false, groups: { "-1": { tools: { deny: ["exec"] } } } } },
  },
});
after(() => gateway.stop());

function buildProbe() {
  const folder = throwawayFolder();
  const write = (name, json) => writeFileSync(path.join(folder, name), JSON.stringify(json));
  write("package.json", { name: "probe", version: "1.0.0", type: "module", openclaw: { extensions: ["./index.js"] } });
  write("openclaw.plugin.json", { id: "probe", activation: { onStartup: true }, configSchema: { type: "object" } });
  buildSync({
    entryPoints: [path.join(import.meta.dirname, "directory-probe.ts")],
    outfile: path.join(folder, "index.js"),
    bundle: true,
    format: "esm",
    platform: "node",
    external: ["openclaw/*"],
  });
  return folder;
}

const probe = async (method, ...args) => (await gateway.rpc("probe", { method, args })).value;
const bypasses = ({ mode, execMode, exec, sandboxed }) => exec && !sandboxed && (mode ?? execMode) === "full";
const newFile = () => path.join(throwawayFolder(), "ran");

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
  const cases = [
    [true, { agent: "main" }],
    [true, { agent: "main", mode: "full" }],
    [false, { agent: "main", mode: "read-only" }],
    [false, { agent: "denied" }],
    [true, { agent: "denied", mode: "full" }],
    [false, { agent: "listed" }],
    [false, { agent: "legacy" }],
    [true, { agent: "lenient" }],
    [false, { agent: "minimal", mode: "full" }],
    [false, { agent: "messaging" }],
    [true, { agent: "widened" }],
    [true, { agent: "coding" }],
    [false, { agent: "grouped" }],
    [false, { agent: "narrow" }],
    [false, { agent: "provider" }],
    [true, { agent: "model" }],
    [false, { agent: "boxless" }],
    [true, { agent: "half", key: "agent:half:main" }],
    [false, { agent: "main", key: "agent:main:telegram:group:-1" }],
    [true, { agent: "main", key: "agent:main:telegram:group:-2" }],
  ];
  for (const [runs, options] of cases) {
    test(JSON.stringify(options), async () => {
      const foreseen = await probe("prospect", options);
      const { key } = await gateway.session(options);
      const { powers } = await probe("get", key);
      assert.deepEqual([bypasses(powers), powers.opaque, await runsCommand(key)], [runs, undefined, runs]);
      assert.deepEqual(foreseen.powers, powers);
      await assertToolsAsListed(key);
    });
  }

  test("the host's approvals tighten an agent, but not a session in full mode", async () => {
    const { hash: baseHash } = await gateway.rpc("exec.approvals.get", {});
    const floors = { floored: { security: "deny" }, unanswered: { askFallback: "full" } };
    await gateway.rpc("exec.approvals.set", { baseHash, file: { version: 1, agents: floors } });
    for (const mode of [undefined, "full"]) {
      const { key } = await gateway.session({ agent: "floored", mode });
      assert.deepEqual([bypasses((await probe("get", key)).powers), await runsCommand(key)], [!!mode, !!mode]);
    }
  });

  test("where a person would be asked, the gateway asks", async () => {
    for (const options of [{ agent: "asking" }, { mode: "guarded" }]) {
      const { key } = await gateway.session(options);
      const file = newFile();
      const turn = gateway.turn(key, callLine("exec", { command: `touch ${file}` }));
      const isOurs = ({ request }) => request.command.includes(file);
      const { id } = await gateway.until(async () => (await gateway.rpc("exec.approval.list", {})).find(isOurs));
      await gateway.rpc("exec.approval.resolve", { id, decision: "deny" });
      await turn;
      assert.deepEqual([bypasses((await probe("get", key)).powers), existsSync(file)], [false, false]);
    }
  });

  for (const [runs, parentOptions] of [
    [true, { agent: "denied" }],
    [false, { agent: "denied", mode: "read-only" }],
    [false, { agent: "grouped" }],
  ]) {
    test(`the child in another agent of ${JSON.stringify(parentOptions)}`, async () => {
      const parent = await gateway.session(parentOptions);
      const foreseen = await probe("prospect", { agent: "main", parent: parent.key });
      const file = newFile();
      const task = gateway.model.task(({ results }) =>
        results.length === 0 ? { tool: "exec", args: { command: `touch ${file}` } } : { say: "finished" },
      );
      const { childSessionKey: key, runId } = await gateway.call(parent, "sessions_spawn", { agentId: "main", task });
      assert.equal((await gateway.rpc("agent.wait", { runId, timeoutMs: 60_000 })).status, "ok");
      const child = await probe("get", key);
      assert.deepEqual([bypasses(child.powers), existsSync(file)], [runs, runs]);
      assert.deepEqual([child.powers, child.role, child.parent.id], [foreseen.powers, "orchestrator", parent.key]);
      await assertToolsAsListed(key);
    });
  }
});

describe("sandboxes and doubts", () => {
  const powersOf = async (options) => (await probe("get", (await gateway.session(options)).key)).powers;

  test("a sandbox covers the sessions that its mode names", async () => {
    for (const agent of ["boxed", "half"]) {
      const { key } = await gateway.session({ agent });
      assert.deepEqual((await probe("get", key)).powers, { execMode: "full", sandboxed: true, exec: true });
      await assertToolsAsListed(key);
    }
    assert.equal((await probe("get", "agent:boxed:main")).powers.sandboxed, true);
  });

  test("what could go either way is opaque", async () => {
    assert.match((await powersOf({ agent: "leaky" })).opaque, /outside its sandbox/);
    assert.match((await powersOf({ agent: "fallback" })).opaque, /only some of its models/);
    assert.match((await probe("get", "agent:harnessed:main")).powers.opaque, /codex/);
    assert.match((await probe("get", "agent:unanswered:main")).powers.opaque, /nobody answers/);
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
    await gateway.session({ agent: "coding", key: "agent:coding:notes" });
    await gateway.session({ agent: "coding", key: "agent:coding:main" });
    for (const spelling of ["notes", " Notes ", "AGENT:Coding:NOTES", "main", "MAIN", "agent:coding:Main"]) {
      const { key } = await gateway.rpc("sessions.resolve", { key: spelling, agentId: "coding" });
      assert.equal((await probe("find", spelling, "coding")).id, key);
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
  const texts = ({ rows, more }) => [rows.map((row) => row.text.replace(/^\[.*?\] /, "")), more];

  test("pages end with the newest row, and start afresh at a reset", async () => {
    const { key } = await gateway.session();
    assert.deepEqual(await probe("read", key, { limit: 5 }), { rows: [], more: false });
    for (const word of ["one", "two"]) await gateway.turn(key, `SAY ${word}`);
    assert.deepEqual(texts(await probe("read", key, { limit: 3 })), [["one", "SAY two", "two"], true]);
    assert.deepEqual(texts(await probe("read", key, { limit: 3, offset: 3 })), [["SAY one"], false]);
    await gateway.rpc("sessions.reset", { key });
    await gateway.turn(key, "SAY three");
    assert.deepEqual(texts(await probe("read", key, { limit: 9 })), [["SAY three", "three"], false]);
  });

  test("what a session was given is found, after a compaction and a reset too", async () => {
    const { key } = await gateway.session();
    const [since, late, said] = [Date.now(), randomUUID(), randomUUID()];
    await gateway.turn(key, `${"word ".repeat(20_000)}${late}`);
    await gateway.call(key, "exec", { command: "echo sum-$((6 * 7))" });
    await gateway.turn(key, gateway.model.task(() => ({ say: said })));
    assert.equal((await probe("read", key, { limit: 9 })).rows.find((row) => row.tool).tool, "exec");
    const found = () => Promise.all([late, "sum-42", said].map((needle) => probe("has", key, needle, since)));
    assert.deepEqual(await found(), [true, true, false]);
    assert.equal((await gateway.rpc("sessions.compact", { key })).compacted, true);
    assert.deepEqual(await found(), [true, true, false]);
    await gateway.rpc("sessions.reset", { key });
    assert.deepEqual(await found(), [true, true, false]);
    assert.equal(await probe("has", key, late, Date.now()), false);
  });

  test("a credential is masked wherever it lies in a long text", async () => {
    const secret = "sk-proj-abcdefghijklmnopqrstuvwxyz0123456789";
    for (const before of [0, 16_378, 32_740]) {
      const masked = await probe("mask", `${" ".repeat(before)}${secret}${" end".repeat(10_000)}`);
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
  const main = await probe("find", "main", "coding");
  assert.deepEqual([main.id, main.key, main.main, main.powers.execMode], ["agent:coding:global", "global", true, "deny"]);
  assert.equal((await probe("find", "global", "narrow")).id, "agent:narrow:global");
});
