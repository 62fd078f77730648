/** Following, counting and stopping tasks, as an owner does from a phone. */
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { DM, labelsOf, PHONE_POLICY, talk } from "../../harness/phone.ts";
import { harm } from "../../harness/side-doors.ts";
import { OWNER, sessionAt } from "../../harness/telegram.ts";
import { gateway, OPEN, telegram } from "./setup.ts";

const { model } = gateway;
const taskOf = async (id) => (await gateway.rpc("peers.tasks", { id })).tasks[0];
const becomes = (id, state) => gateway.until(async () => (await taskOf(id)).state === state, { what: state });
const saw = (session, text) => gateway.until(() => model.requests(session).find(({ prompt }) => prompt.includes(text)));
const send = (to, message, more = {}) => ({ tool: "peers_send", args: { to: to.key, message, ...more } });
const never = () => new Promise<never>(() => {});
const pair = async (options = {}) => [await gateway.session(), await gateway.session({ agent: "ops", ...options })];
const POLICY = { ...OPEN, rules: [{ id: "any", inbound: "accept" }] };

describe("tasks", () => {
  before(() => gateway.setPolicy(POLICY));
  after(() => gateway.setPolicy(PHONE_POLICY));

  test("the owner stops three sessions, a side session and a sub-agent, and a person's own turn goes on", async (t) => {
    const [lead, ops] = [await gateway.session(), await gateway.session({ agent: "ops" })];
    gateway.setPolicy({ ...OPEN, rules: [...POLICY.rules, { id: "side", to: { key: ops.key }, inbound: "confine" }] });
    t.after(() => gateway.setPolicy(POLICY));
    const [waiting, later, own] = [harm(gateway), harm(gateway), harm(gateway)];
    const childMayGoOn = Promise.withResolvers<object>();
    const childsTask = model.task(() => childMayGoOn.promise);
    const steps = [
      { tool: "sessions_spawn", args: { task: childsTask } },
      send(ops, callLine("exec", { command: `touch ${waiting.file}` }), { timeoutSeconds: 600 }),
    ];
    model.script(lead, ({ prompt, results }) => (prompt.includes("Roll it out") ? steps[results.length] : undefined));
    model.script(sessionAt(DM), ({ prompt, results }) => {
      if (!prompt.includes("Upgrade the wiki")) return undefined;
      return results.length > 0 ? { say: "I asked the lead." } : send(lead, "Roll it out", { timeoutSeconds: 1 });
    });
    telegram.say(OWNER, DM, "Upgrade the wiki");
    const hold = await telegram.sees(DM, waiting.file);
    await gateway.until(() => model.log.some(({ session }) => session?.includes(":subagent:")));
    await telegram.sees(DM, "I asked the lead.");
    const person = await gateway.busy(ops);

    telegram.say(OWNER, DM, "/peers tasks --open");
    const list = await telegram.sees(DM, "Waits for you");
    const words = list.text.replace(/\s+/g, " ");
    assert.match(
      words,
      /waiting .* The owner in \S+ "Upgrade the wiki" Working: .*side session.* exec in .* model calls/,
    );
    const [{ id, sessions }] = (await gateway.rpc("peers.tasks", { open: true })).tasks;
    assert.equal(sessions.length, 5);
    telegram.press(OWNER, list, "Stop");
    const report = (await telegram.sees(DM, "Stopped task")).text.replace(/\s+/g, " ");
    assert.match(report, /Ended the turns of .* Withdrew .*: 1 in all\. Had already run: .*sessions_spawn ×1/);

    const [calls, posts] = [model.log.length, telegram.posts.length];
    childMayGoOn.resolve({ tool: "exec", args: { command: `touch ${later.file}` } });
    await person.release({ tool: "exec", args: { command: `touch ${own.file}` } });
    await gateway.until(async () => (await gateway.rpc("peers.digest", {})).totalWaiting === 0 && !hold.buttons.length);
    await gateway.until(async () => (await taskOf(id)).working.length === 0);
    await talk(gateway, telegram, OWNER, DM);
    assert.deepEqual(
      [waiting, later, own].map(({ file }) => existsSync(file)),
      [false, false, true],
    );
    assert.deepEqual(
      model.log.slice(calls).map(({ session }) => session),
      [ops.key, sessionAt(DM)],
    );
    assert.deepEqual(telegram.posts.slice(posts + 1), []);
    assert.equal((await taskOf(id)).state, "stopped");
  });

  test("a loop waits at maxTaskTokens with one post, goes on once, and is then stopped", async (t) => {
    gateway.setPolicy({ ...POLICY, limits: { maxTaskTokens: 1000, maxChain: 100 } });
    t.after(() => gateway.setPolicy(POLICY));
    const [a, b] = await pair();
    const usage = { prompt_tokens: 190, completion_tokens: 10, total_tokens: 200 };
    for (const [self, other] of [
      [a, b],
      [b, a],
    ])
      model.script(self, ({ results }) => ({
        ...(results[0] ? { say: "ok" } : send(other, `Thanks ${randomUUID()}`)),
        usage,
      }));
    await gateway.turn(a, "Thank it.");
    const posts = () => telegram.postsIn(DM, "maxTaskTokens");
    const first = await gateway.until(() => posts()[0]);
    const [{ id }] = (await gateway.rpc("peers.tasks", { open: true })).tasks;
    const atRest = () =>
      gateway.until(async () => {
        const task = await taskOf(id);
        return task.state === "waiting" && task.working.length === 0 && task;
      });
    const task = await atRest();
    const calls = model.requests(a).length + model.requests(b).length;
    assert.deepEqual([task.modelCalls, task.tokens, task.waitsFor], [calls, calls * 200, [{ for: "maxTaskTokens" }]]);
    assert.deepEqual([posts().length, labelsOf(first)], [1, ["Go on", "Stop", "Show"]]);

    telegram.press(OWNER, first, "Go on");
    const second = await gateway.until(() => posts()[1]);
    assert.ok((await atRest()).modelCalls > calls);
    telegram.press(OWNER, second, "Stop");
    await becomes(id, "stopped");
    const { exchanges } = await gateway.rpc("peers.digest", {});
    assert.equal(exchanges.filter((exchange) => exchange.task === id).length, 1);
    assert.equal(posts().length, 2);
  });

  test("/stop in an idle chat ends the task that began there", async () => {
    const ops = await gateway.session({ agent: "ops" });
    model.script(ops, never);
    model.script(sessionAt(DM), ({ results }) => (results[0] ? { say: `Asked ${ops.name}` } : send(ops, "Work")));
    telegram.say(OWNER, DM, "Have it work");
    await telegram.sees(DM, `Asked ${ops.name}`);
    await saw(ops, "Work");
    const [{ id }] = (await gateway.rpc("peers.tasks", { open: true })).tasks;
    telegram.say(OWNER, DM, "/stop");
    await becomes(id, "stopped");
    await gateway.idle(ops);
  });

  test("/stop in a receiver that is at work ends the task, with what it had handed on", async () => {
    const [a, b] = await pair();
    const c = await gateway.session({ agent: "ops" });
    model.script(c, never);
    model.script(b, ({ results }) => (results[0] ? never() : send(c, "Your part")));
    const { task } = await gateway.call(a, "peers_send", { to: b.key, message: "Begin" });
    await saw(c, "Your part");
    await gateway.rpc("chat.send", { sessionKey: b.key, message: "/stop", idempotencyKey: randomUUID() });
    await becomes(task, "stopped");
    await gateway.idle(c);
  });

  test("a late answer wakes an owner's turn with its tools, and each call of one asks", async () => {
    const [a, b] = await pair();
    const late = Promise.withResolvers<object>();
    model.script(b, () => late.promise);
    await gateway.call(a, "peers_send", { to: b.key, message: "When does Z ship?", timeoutSeconds: 1 });
    late.resolve({ say: callLine("automations", { action: "list" }) });
    const asked = await gateway.until(async () => {
      const { entries } = await gateway.rpc("peers.log", { from: a.key, status: "held" });
      return entries.find(({ event }) => event === "automations");
    });
    assert.match(model.turns(a).at(-1).prompt, /It answers your message that began: "When does Z ship\?"/);
    await gateway.rpc("peers.stop", { task: asked.task });
    await gateway.idle(a);
  });

  test("an answer to a job whose run has ended goes to the job's chat, and into the log", async () => {
    const b = await gateway.session({ agent: "ops" });
    const late = Promise.withResolvers<object>();
    model.script(b, () => late.promise);
    const message = model.task(({ results }) =>
      results[0] ? { say: "NO_REPLY" } : send(b, "Figure?", { timeoutSeconds: 1 }),
    );
    const { id } = await gateway.rpc("cron.add", {
      ...{ name: `figure-${b.name}`, agentId: "main", sessionTarget: "isolated", wakeMode: "now" },
      schedule: { kind: "every", everyMs: 30 * 86_400_000 },
      payload: { kind: "agentTurn", message },
      delivery: { mode: "announce", channel: "telegram", to: String(OWNER.id) },
    });
    await gateway.rpc("cron.run", { id, mode: "force" });
    await gateway.until(async () => (await gateway.rpc("cron.runs", { id })).entries.length && model.turns(b).length);
    late.resolve({ say: `FIGURE-${b.name}` });
    await telegram.sees(DM, `FIGURE-${b.name}`);
    const [{ preview, task }] = (await gateway.rpc("peers.log", { from: b.key })).entries;
    assert.equal(preview, `FIGURE-${b.name}`);
    await becomes(task, "done");
    assert.equal((await taskOf(task)).origin.by, "job");
    await gateway.rpc("cron.remove", { id });
  });

  describe("the answer waits for each way in which its receiver is woken later", () => {
    /** `b` takes this step and ends its turn. Its next turn gives the result, which must be all that `a` hears. */
    async function isWokenBy(b, step, meanwhile?: () => Promise<unknown>) {
      const a = await gateway.session();
      model.script(b, ({ prompt, results }) => {
        if (!prompt.includes("The result?"))
          return { say: prompt.includes("An async command") ? "NO_REPLY" : "RESULT-7" };
        return results[0] ? { say: "I have started it." } : step;
      });
      const { id, task } = await gateway.call(a, "peers_send", {
        to: b.key,
        message: "The result?",
        timeoutSeconds: 1,
      });
      await gateway.until(() => model.requests(b)[1]);
      await gateway.idle(b);
      await meanwhile?.();
      await saw(a, "RESULT-7");
      await becomes(task, "done");
      assert.ok(model.requests(a).every(({ context }) => !context.includes("I have started it.")));
      assert.equal((await gateway.rpc("peers.receipt", { id })).progress, "answered");
    }
    const lateSession = async () => {
      const [session, answer] = [await gateway.session({ agent: "ops" }), Promise.withResolvers<object>()];
      model.script(session, () => answer.promise);
      return [session, async () => answer.resolve({ say: "part" })];
    };

    test("a third session's answer", async () => {
      const [[, b], [c, answer]] = [await pair(), await lateSession()];
      await isWokenBy(b, send(c, "Your part?", { timeoutSeconds: 1 }), answer);
    });

    test("the reply to a native send", async () => {
      const [[, b], c, reply] = [
        await pair(),
        await gateway.session({ agent: "ops" }),
        Promise.withResolvers<object>(),
      ];
      model.script(c, () => (model.turns(c).length > 1 ? { say: "REPLY_SKIP" } : reply.promise));
      const args = { sessionKey: c.key, message: "Your part?", timeoutSeconds: 1 };
      await isWokenBy(b, { tool: "sessions_send", args }, async () => reply.resolve({ say: "part" }));
    });

    test("an idle notice", async () => {
      const [[, b], [c, answer]] = [await pair(), await lateSession()];
      await isWokenBy(b, send(c, "Do your part", { notifyWhenIdle: true }), answer);
    });

    test("a sub-agent's report", async () => {
      const [[, b], report] = [await pair(), Promise.withResolvers<object>()];
      // The report quotes the task, and so runs under this script too.
      const task = model.task(({ session }) => (session === b.key ? { say: "RESULT-7" } : report.promise));
      await isWokenBy(b, { tool: "sessions_spawn", args: { task } }, async () => report.resolve({ say: "part" }));
    });

    test("a picture that is drawn in the background", async () => {
      const [, b] = await pair();
      await isWokenBy(b, { tool: "image_generate", args: { prompt: "A dot" } });
    });

    test("a command that ends in the background", async () => {
      const [, b] = await pair();
      await isWokenBy(b, { tool: "exec", args: { command: "sleep 4; echo built", background: true } });
    });
  });
});
