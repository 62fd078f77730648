/** Answers and chains that pass through the gateway's own tools. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { job } from "../../harness/side-doors.ts";
import { callAll, gateway, given, logOf, model, pair, send, session, under, untilGiven } from "./setup.ts";

under("answers", { reach: "all" }, () => {
  test("an answer that came in the result of sessions_send starts no turn", async () => {
    const [from, to] = await pair();
    assert.equal((await send(from, to, "\nSAY pong", { timeoutSeconds: 60 })).reply, "pong");
    // The gateway ends an exchange with this step, after any turn for the reply.
    await untilGiven(to, "announce step");
    assert.equal(model.turns(from).length, 1);
  });

  test("an agent whose allow list leaves peers_send out is told to answer with the tool that it has", async () => {
    const [from, to] = await pair({}, { agent: "narrow" });
    await gateway.call(from, "peers_send", { to: to.key, message: "Is the shelf empty?" });
    const { prompt, tools } = await untilGiven(to, "shelf");
    assert.match(prompt, /sessions_send \{"sessionKey"/);
    assert.deepEqual([tools.includes("sessions_send"), tools.includes("peers_send")], [true, false]);
  });

  test("an agent that the gateway gives no send tool answers with its final text", async () => {
    const [from, minimal, mute] = [
      await session({ mode: "read-only" }),
      await session({ agent: "minimal" }),
      await session({ agent: "mute", mode: "read-only" }),
    ];
    const asked = await gateway.call(from, "peers_send", { to: minimal.key, message: "SAY one", timeoutSeconds: 60 });
    assert.equal(asked.reply, "one");
    assert.equal((await send(from, mute, "SAY two", { timeoutSeconds: 60 })).reply, "two");
  });

  test("the envelope of a job's message says not to reply", async () => {
    const [from, to] = await pair();
    const report = callLine("peers_send", { to: to.key, message: "The backup ran." });
    await gateway.call(from, "automations", { action: "add", job: job("isolated", `\n${report}\n`) });
    assert.match((await untilGiven(to, "backup ran")).prompt, /scheduled job, so do not reply/);
  });

  test("a hold ends, and a setting too, when its session is deleted and created again", async () => {
    const [from, to] = await pair();
    await gateway.rpc("peers.inbound", { session: to.key, value: "hold" });
    const { id } = await gateway.call(from, "peers_send", { to: to.key, message: "For the old one" });
    await gateway.rpc("sessions.delete", { key: to.key });
    await session({ key: to.key });
    await gateway.rpc("peers.held");
    const { status, reason } = await gateway.rpc("peers.receipt", { id });
    assert.deepEqual([status, reason], ["expired", "session-ended"]);
    assert.equal((await gateway.rpc("peers.inbound", { session: to.key })).value, null);
  });
});

under("with nativeSends: carry, a send", { nativeSends: "carry" }, () => {
  test("that does not wait gets a turn of its own in a busy receiver, and that turn's final text once", async () => {
    const [from, to] = await pair();
    const busy = await gateway.busy(to);
    assert.equal((await send(from, to, "SAY build 52")).status, "queued");
    await busy.release({ tool: "session_status" });
    await untilGiven(from, "build 52");
    await gateway.idle(from);
    assert.deepEqual([model.turns(from).length, model.turns(to).length, given(to, "build 52").length], [2, 2, 1]);
  });

  test("with no mode resumes the task of a sub-agent that has paused", async () => {
    const parent = await session();
    const pause = { tool: "sessions_yield", args: { waitFor: "message" } };
    const task = model.task((seen) => (seen.session !== parent.key && seen.results.length === 0 ? pause : undefined));
    const { childSessionKey: child } = await gateway.call(parent, "sessions_spawn", { task });
    await gateway.until(() => model.requests(child).length > 0);
    await gateway.idle(child);
    const [result] = await callAll(parent, [
      { tool: "sessions_send", args: { sessionKey: child, message: "\nSAY resumed" } },
    ]);
    assert.match(result, /"mode":\s*"resume"/);
    await gateway.until(() => model.turns(parent).some(({ context }, n) => n > 1 && context.includes("resumed")));
  });
});

under("a ring stops at maxChain", { reach: "all", limits: { maxChain: 3 } }, () => {
  const untilStopped = (sessions) =>
    gateway.until(async () =>
      (await Promise.all(sessions.map(logOf))).flat().find(({ reason }) => reason === "chain-limit"),
    );

  // The gateway lets no turn of a job or a wake set up another, so the ring goes on by messages.
  for (const [name, automation] of Object.entries({
    job: ({ key }) => ({ action: "add", job: job(`session:${key}`, "your turn") }),
    wake: ({ key }) => ({ action: "wake", sessionKey: key, text: "your turn", mode: "now" }),
  })) {
    test(`if it begins with a ${name}, which counts as one step`, async () => {
      const [first, a, b] = [await session(), ...(await pair())];
      for (const [self, other] of [
        [a, b],
        [b, a],
      ]) {
        const args = () => ({ to: other.key, message: `your turn ${model.turns(self).length}` });
        model.script(self, ({ results }) => (results.length === 0 ? { tool: "peers_send", args: args() } : undefined));
      }
      await gateway.call(first, "automations", automation(a));
      await untilStopped([a, b]);
      assert.deepEqual([model.turns(a).length, model.turns(b).length], [2, 1]);
    });
  }

  test("if it goes through spawns and their reports", async () => {
    const parent = await session({ agent: "ops" });
    const spawn = { tool: "sessions_spawn", args: { agentId: "main", task: "SAY done" } };
    model.script(parent, ({ results }) => (results.length === 0 ? spawn : { say: "again" }));
    await gateway.turn(parent, "Begin.");
    await untilStopped([parent]);
    assert.deepEqual(
      (await logOf(parent)).map(({ status }) => status),
      ["handed-off", "handed-off", "handed-off", "refused"],
    );
  });
});
