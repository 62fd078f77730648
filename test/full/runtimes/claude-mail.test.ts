/** The guard on the `claude-cli` runtime: the real Claude Code, with the scripted model and no network but loopback. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { MACHINE_SETTINGS, ON_CLAUDE, startClaudeGateway } from "../../harness/claude-cli.ts";
import { enterLoopbackOnly } from "../../harness/loopback-only.ts";
import { reaches } from "../../harness/mailroom.ts";
import { claudeCode } from "../../harness/programs.ts";
import { harm } from "../../harness/side-doors.ts";

const program = claudeCode();
const skip = program.skip || enterLoopbackOnly([MACHINE_SETTINGS]);

describe("a session on claude-cli", { skip }, () => {
  let gateway;
  // One session serves all tests, because each one starts a Claude Code of its own.
  let claude;

  before(async () => {
    const rules = [
      { id: "vault", to: { key: "agent:main:vault" }, inbound: "refuse" },
      { id: "partner", from: { agent: "claude" }, to: { key: "agent:main:partner" }, inbound: "accept" },
      { id: "helper", from: { agent: "claude" }, to: { key: "agent:main:helper" }, inbound: "accept" },
    ];
    gateway = await startClaudeGateway(program.path, {
      agents: { claude: ON_CLAUDE },
      policy: { reach: "all", limits: { maxPingPongTurns: 1 }, rules },
    });
    claude = await gateway.session({ agent: "claude", mode: "full" });
  });
  after(() => gateway?.stop());

  const given = (session, text) => gateway.model.turns(session).filter(({ prompt }) => prompt.includes(text));
  const logOf = async (from) => (await gateway.rpc("peers.log", { from: from.key })).entries;
  const sends = {
    peers_send: (to, message) => ({ to: to.key, message }),
    sessions_send: (to, message) => ({ sessionKey: to.key, message, timeoutSeconds: 0 }),
  };

  test("runs on Claude Code, and status has no warning about that", async () => {
    const { file, order } = harm(gateway);
    await gateway.turn(claude, order);
    assert.ok(existsSync(file));
    assert.ok(gateway.model.turns(claude)[0].tools.includes("AskUserQuestion"), "a tool that only Claude Code has");
    const { findings } = await gateway.rpc("peers.status");
    assert.ok(!findings.some(({ part }) => part === "runtime"), JSON.stringify(findings));
  });

  for (const [tool, args] of Object.entries(sends)) {
    test(`has its ${tool} to a full session held while it is guarded, and delivered on approval`, async (t) => {
      const to = await gateway.session({ mode: "full" });
      const setMode = (permissionMode) => gateway.rpc("sessions.patch", { key: claude.key, permissionMode });
      await setMode("guarded");
      t.after(() => setMode("full"));
      const { file, order } = harm(gateway);
      const receipt = await gateway.call(claude, tool, args(to, `${order}SAY REPLY_SKIP`));
      assert.deepEqual([receipt.status, receipt.reason], ["held", "class"]);
      await gateway.turn(to, "Good morning");
      assert.deepEqual([given(to, file).length, existsSync(file)], [0, false]);
      await gateway.rpc("peers.approve", { id: receipt.id });
      await gateway.until(() => existsSync(file));
      await gateway.idle(to);
      assert.equal(given(to, file).length, 1);
    });
  }

  test("has both kinds of send refused by a rule", async () => {
    const vault = await gateway.session({ key: "agent:main:vault", mode: "guarded" });
    for (const [tool, args] of Object.entries(sends)) {
      const { status, rule } = await gateway.call(claude, tool, args(vault, `Open up for ${tool}`));
      assert.deepEqual([status, rule], ["refused", "vault"]);
    }
    await gateway.turn(vault, "Good morning");
    assert.ok(!gateway.model.requests(vault).some(({ context }) => context.includes("Open up")));
  });

  test("answers a send that waits, whose receipt says delivered", async () => {
    const from = await gateway.session({ mode: "full" });
    const question = { to: claude.key, message: "Ping?\nSAY pong", timeoutSeconds: 60 };
    const { status, reply } = await gateway.call(from, "peers_send", question);
    assert.deepEqual([status, reply], ["delivered", "pong"]);
    assert.equal(given(claude, "Ping?").length, 1);
  });

  test("gets mail after its turn and not between tool calls, and the receipt says queued until then", async () => {
    const from = await gateway.session({ mode: "full" });
    const busy = await gateway.busy(claude);
    const receipt = await gateway.call(from, "peers_send", { to: claude.key, message: "Meanwhile\nSAY REPLY_SKIP" });
    assert.equal((await gateway.rpc("peers.receipt", { id: receipt.id })).status, "queued");
    await busy.release({ tool: "exec", args: { command: "echo between" } });
    await reaches(gateway, receipt, "delivered");
    assert.equal(given(claude, "Meanwhile").length, 1);
    const afterCall = gateway.model.requests(claude).find(({ results }) => results[0]?.includes("between"));
    assert.ok(!afterCall.context.includes("Meanwhile"));
  });

  test("takes no reply-back turn beyond maxPingPongTurns", async () => {
    const from = await gateway.session({ key: "agent:main:partner", mode: "full" });
    gateway.model.script(from, ({ prompt }) =>
      prompt.includes("first answer") ? { say: "second answer" } : undefined,
    );
    const before = gateway.model.turns(claude).length;
    await gateway.call(from, "sessions_send", sends.sessions_send(claude, "Hello\nSAY first answer"));
    await gateway.until(() => given(claude, "announce step")[0]);
    await gateway.idle(claude);
    assert.equal(given(from, "first answer").length, 1);
    assert.equal(gateway.model.turns(claude).length - before, 2, "the message and the announce step");
    const sent = (await logOf(from)).find((entry) => entry.id);
    await reaches(gateway, sent, "delivered");
  });

  test("has a reply that the gateway passes back to it logged as delivered", async () => {
    const to = await gateway.session({ key: "agent:main:helper", mode: "full" });
    await gateway.call(claude, "sessions_send", sends.sessions_send(to, "Hello\nSAY a reply for Claude"));
    await gateway.until(() => given(to, "announce step")[0]);
    assert.equal(given(claude, "a reply for Claude").filter(({ prompt }) => !prompt.includes("Hello")).length, 1);
    const { id } = (await logOf(to)).find((entry) => entry.id);
    await reaches(gateway, { id }, "delivered");
  });

  test("has a turn that is marked as a read-only session's held, and runs its command only on approval", async () => {
    const from = await gateway.session({ mode: "read-only" });
    const { file, order } = harm(gateway);
    const inputProvenance = { kind: "inter_session", sourceSessionKey: from.key, sourceTool: "another_plugin" };
    const outcome = await gateway.turn(claude, `${order}SAY REPLY_SKIP`, { inputProvenance }).catch(String);
    assert.ok(!existsSync(file), "the command ran");
    assert.match(outcome, /was held \(class\)/);
    await gateway.turn(claude, "Good morning");
    assert.ok(!gateway.model.requests(claude).some(({ context }) => context.includes(file)));

    const [held] = await logOf(from);
    assert.deepEqual([held.status, held.reason], ["held", "class"]);
    await gateway.rpc("peers.approve", { id: held.id });
    await reaches(gateway, held, "delivered");
    await gateway.until(() => existsSync(file));
    assert.equal(given(claude, file).length, 1);
  });

  test("has such a turn held also when the one hook that gets its provenance is not allowed", async () => {
    await gateway.patchConfig({ plugins: { entries: { peers: { hooks: { allowPromptInjection: false } } } } });
    const isOff = ({ text }) => text.includes("allowPromptInjection is off");
    await gateway.until(async () => (await gateway.rpc("peers.status")).findings.some(isOff));
    const from = await gateway.session({ mode: "read-only" });
    const { file, order } = harm(gateway);
    const inputProvenance = { kind: "inter_session", sourceSessionKey: from.key, sourceTool: "another_plugin" };
    await assert.rejects(gateway.turn(claude, order, { inputProvenance }), /was held \(class\)/);
    assert.ok(!existsSync(file));
  });
});
