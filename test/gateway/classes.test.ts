/** The directory's account of each session, held against what the gateway lists and what it really runs. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { before, describe, test } from "node:test";
import {
  agents,
  assertToolsAsListed,
  bypassCases,
  bypasses,
  configure,
  exec,
  gateway,
  newFile,
  probe,
  runsCommand,
  setApprovals,
} from "./classes/setup.ts";

describe("a session is bypassing exactly when its command runs", () => {
  bypassCases([
    [true, {}],
    [true, {}, { mode: "full" }],
    [false, {}, { mode: "read-only" }],
    [false, {}, { mode: "guarded" }],
    [false, {}, { key: "agent:main:telegram:group:-1" }],
    [true, {}, { key: "agent:main:telegram:group:-2" }],
    [false, exec({ mode: "deny" })],
    [true, exec({ mode: "deny" }), { mode: "full" }],
    [false, { tools: { deny: ["group:runtime"] } }],
  ]);

  test("the host's approvals tighten an agent, but not a session in full mode", async () => {
    await configure();
    await setApprovals({ main: { security: "deny" } });
    for (const mode of [undefined, "full"]) {
      const { key } = await gateway.session({ mode });
      assert.deepEqual([bypasses((await probe("get", key)).powers), await runsCommand(key)], [!!mode, !!mode]);
    }
    await setApprovals({});
  });

  // The last runs nothing here, but would on a release that does not pass a parent's limits on to another agent.
  for (const [runs, settings, options, doubted = false] of [
    [true, exec({ mode: "deny" })],
    [false, exec({ mode: "deny" }), { mode: "read-only" }],
    [false, { tools: { deny: ["group:runtime"] } }, {}, true],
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
      assert.deepEqual([bypasses(child.powers), existsSync(file)], [runs || doubted, runs]);
      assert.match(child.powers.opaque ?? "", doubted ? /lacks exec only as a sub-agent/ : /^$/);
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

  test("the time of creation survives a reset, and is new when a session is deleted and created again", async () => {
    await configure();
    const session = await gateway.session();
    const { key } = session;
    const { createdAt } = await probe("get", key);
    assert.equal(typeof createdAt, "number");
    for (const reset of [() => gateway.rpc("sessions.reset", { key }), () => gateway.chat(session, "/new")]) {
      await gateway.turn(session, "SAY hello");
      const { startedAt } = await probe("get", key);
      await reset();
      await gateway.until(async () => (await probe("get", key)).startedAt !== startedAt);
      assert.equal((await probe("get", key)).createdAt, createdAt);
      await gateway.idle(session);
    }
    await gateway.rpc("sessions.delete", { key });
    await gateway.session({ key });
    const second = (await probe("get", key)).createdAt;
    await gateway.rpc("sessions.delete", { key });
    await gateway.turn(key, "SAY hello");
    const third = (await probe("get", key)).createdAt;
    assert.ok(createdAt < second && second < third, `${createdAt}, ${second}, ${third}`);
  });

  test("a forum's topic is titled by its group and its name, or its number", async () => {
    const forum = { chatType: "group", subject: "Team", displayName: "telegram:g-team" };
    await probe("store", "agent:main:telegram:group:-100:topic:7", forum);
    await probe("store", "agent:main:telegram:group:-100:topic:8", { ...forum, topicName: "Deploys" });
    const topics = await Promise.all([7, 8].map((n) => probe("get", `agent:main:telegram:group:-100:topic:${n}`)));
    assert.deepEqual(
      topics.map(({ name, hostName }) => [name, hostName]),
      [
        ["Team/topic-7", "telegram:g-team"],
        ["Team/Deploys", "telegram:g-team"],
      ],
    );
  });

  test("a cron run has its job's limits, a thread names its parent, and a cycle of parents ends", async () => {
    await probe("store", "agent:main:cron:job", {});
    const run = await probe("find", "cron:job:run:1", "main");
    assert.deepEqual([run.id, run.kind, run.jobId], ["agent:main:cron:job:run:1", "cron", "agent:main:cron:job"]);

    await probe("store", "agent:main:slack:channel:c1:thread:7", {});
    const thread = await probe("get", "agent:main:slack:channel:c1:thread:7");
    assert.deepEqual([thread.kind, thread.channel, thread.threadOf], ["group", "slack", "agent:main:slack:channel:c1"]);

    await probe("store", "agent:main:subagent:a", { spawnedBy: "agent:main:subagent:b" });
    await probe("store", "agent:main:subagent:b", { spawnedBy: "agent:main:subagent:a" });
    const { parent } = await probe("get", "agent:main:subagent:a");
    assert.deepEqual([parent.id, parent.parent], ["agent:main:subagent:b", undefined]);
  });

  test("only a pattern about the plugin names its tools", async () => {
    assert.equal(await probe("names", "agent:minimal:main", "peers_send"), true);
    assert.equal(await probe("names", "agent:narrow:main", "peers_send"), false);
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
    const found = () => Promise.all([late, "sum-42", said].map((marker) => probe("has", key, marker)));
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
    for (const padding of [0, 3980, 5000]) {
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
