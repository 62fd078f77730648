/** Confined delivery: real side sessions, and real calls that wait for a person. */
import assert from "node:assert/strict";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { callLine } from "../../harness/gateway.ts";
import { harm, job } from "../../harness/side-doors.ts";
import { gateway, model, pair, send, session, under, untilGiven } from "./setup.ts";

const upward = (to = {}) => pair({ mode: "read-only" }, { mode: "full", ...to });
const tell = (from, to, message, more = {}) => gateway.call(from, "peers_send", { to: to.key, message, ...more });
const everSaw = (reader, text) => model.requests(reader).some((seen) => JSON.stringify(seen).includes(text));
const sideTurn = (text) =>
  gateway.until(() =>
    model.log.find(({ session, prompt }) => session.includes(":peers-side:") && prompt.includes(text)),
  );
const actionOf = ({ key }) =>
  gateway.until(async () => (await gateway.rpc("peers.held", {})).actions.find(({ from }) => from === key));
const untilMade = (file) => gateway.until(() => existsSync(file), { what: file });

const rules = [{ id: "reads", to: { key: "agent:main:reads" }, answer: false, inbound: "confine", allow: ["read"] }];
const copying = { id: "copied", answer: false, inbound: "confine", context: "copy", allow: ["web"] };

under("confined delivery", { extends: "preset:recommended", rules }, () => {
  test("a question that needs no tool is answered by one model call, in a session without the receiver's conversation or notes", async () => {
    const [from, to] = await upward({ agent: "support" });
    await gateway.turn(to, "Remember the word heliotrope");
    const { folder } = (await gateway.rpc("peers.list", {})).sessions.find(({ key }) => key === to.key);
    writeFileSync(path.join(folder, "MEMORY.md"), "The safe's code is marmalade.");
    const result = await tell(from, to, "What is the time?\nSAY noon", { timeoutSeconds: 60 });
    assert.deepEqual([result.status, result.confined, result.reply], ["delivered", true, "noon"]);

    const { session: side } = await sideTurn("What is the time?");
    assert.equal(model.requests(side).length, 1);
    assert.deepEqual([everSaw(side, "heliotrope"), everSaw(side, "marmalade")], [false, false]);
    await tell(from, to, "And the day?\nSAY Monday", { timeoutSeconds: 60 });
    assert.equal(model.requests(side).length, 2);

    await gateway.until(async () => (await gateway.history(to)).some(({ text }) => text.includes(side)));
    await gateway.turn(to, "Anything new?");
    assert.deepEqual([everSaw(to, "marmalade"), everSaw(to, "What is the time?")], [true, false]);
    assert.ok(!JSON.stringify(await gateway.call(to, "peers_list")).includes("peers-side"));
    assert.equal((await gateway.call(to, "sessions_history", { sessionKey: side })).reason, "unreachable");
  });

  test("a side session gets its agent's instructions unless its sender is untrusted, and its visible child gets no more", async () => {
    const to = await session({ agent: "lead" });
    const folder = path.join(gateway.home.stateDir, "workspace-lead");
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, "AGENTS.md"), "Our discount code is quince.");
    writeFileSync(path.join(folder, "USER.md"), "The user lives on Medlar Street.");
    const [trusted, untrusted] = await pair({ mode: "read-only" }, { mode: "read-only" });
    await gateway.call(untrusted, "web_fetch", { url: "http://127.0.0.1:1/" });
    for (const from of [trusted, untrusted]) {
      const task = `Child of ${from.name}`;
      await tell(from, to, callLine("sessions_spawn", { task, visible: true }));
      const child = await gateway.until(() =>
        model.log.find(({ session, prompt }) => session?.includes(":dashboard:") && prompt.includes(task)),
      );
      for (const { session } of [await sideTurn(task), child])
        assert.deepEqual([everSaw(session, "quince"), everSaw(session, "Medlar")], [from === trusted, false], session);
    }
  });

  test("a command waits for one approval, and its result is the answer", async () => {
    const [from, to] = await upward();
    const { file, order } = harm(gateway);
    const asking = tell(from, to, `${order}SAY made it`, { timeoutSeconds: 100 });
    const action = await actionOf(from);
    assert.deepEqual([action.to, action.tool, action.args], [to.key, "exec", { command: `touch ${file}` }]);
    assert.ok(!existsSync(file));
    await gateway.rpc("peers.approve", { id: action.id });
    assert.equal((await asking).reply, "made it");
    assert.ok(existsSync(file));
  });

  test("a denied call does not run, and the receiver's person is shown the outcome", async () => {
    const [from, to] = await upward();
    const { file, order } = harm(gateway);
    assert.equal((await tell(from, to, `${order}SAY could not`)).confined, true);
    await gateway.rpc("peers.deny", { id: (await actionOf(from)).id });
    await gateway.until(async () =>
      (await gateway.history(to)).some(({ text }) => text.includes(file) && text.includes("could not`")),
    );
    assert.deepEqual([existsSync(file), model.requests(to)], [false, []]);
  });

  test("a native send is confined too, and its answer comes back as on the bare gateway", async () => {
    const [from, to] = await upward();
    const { file, order } = harm(gateway);
    assert.equal((await send(from, to, `${order}SAY was denied`)).confined, true);
    await gateway.rpc("peers.deny", { id: (await actionOf(from)).id });
    await untilGiven(from, "was denied");
    assert.deepEqual([existsSync(file), model.requests(to)], [false, []]);
  });

  test("a side session has its receiver's mode and folder, and what the rule allows needs no approval", async () => {
    const folder = path.join(gateway.home.dir, "project");
    mkdirSync(folder);
    writeFileSync(path.join(folder, "plan.txt"), "ship on Friday");
    const from = await session({ mode: "read-only" });
    const to = await session({ key: "agent:main:reads", mode: "read-only", cwd: folder });
    await tell(from, to, `Look.\n${callLine("read", { path: "plan.txt" })}\nSAY read it`, { timeoutSeconds: 60 });
    const { session: side, tools } = await sideTurn("plan.txt");
    assert.ok(everSaw(side, "ship on Friday") && !tools.includes("write"));
  });

  test("a side session's sub-agent is confined, and so is its message", async () => {
    const [from, to] = await upward();
    const { file, order: task } = harm(gateway);
    const other = await session({ mode: "full" });
    const orders = [
      callLine("sessions_spawn", { task }),
      callLine("peers_send", { to: other.key, message: "Passed along" }),
    ];
    await tell(from, to, `Delegate.\n${orders.join("\n")}`);
    const action = await actionOf(from);
    await sideTurn("Passed along\n");
    assert.deepEqual([action.tool, existsSync(file), model.requests(other)], ["exec", false, []]);
    model.script(action.side, ({ prompt }) =>
      prompt.includes("subagent_") ? { say: "the helper is done" } : undefined,
    );
    await gateway.rpc("peers.approve", { id: action.id });
    await untilMade(file);
    await gateway.until(async () =>
      (await gateway.history(to)).some(({ text }) => text.includes("the helper is done")),
    );
  });

  test("an approval that comes after the wait wakes the side session, lets the call through once, and the answer follows", async () => {
    const [from, to] = await upward();
    const { file, order } = harm(gateway);
    await tell(from, to, `Late.\n${order}`, { timeoutSeconds: 1 });
    const { id, side, args } = await actionOf(from);
    model.script(side, ({ prompt, results }) =>
      prompt.includes("approved a call")
        ? results.length === 0
          ? { tool: "exec", args }
          : { say: "done at last" }
        : undefined,
    );
    await gateway.rpc("sessions.abort", { key: side });
    await gateway.idle(side);
    await gateway.rpc("peers.approve", { id });
    await gateway.until(() => everSaw(from, "done at last"));
    assert.ok(existsSync(file));
  });

  test("a held job needs no chat turn: a later approval wakes its author, who adds it", async () => {
    const [from, to] = await upward();
    const { file, order } = harm(gateway);
    const args = { action: "add", job: job(`session:${to.key}`, order, { kind: "every", everyMs: 86_400_000 }) };
    const { actionId: id, status } = await gateway.call(from, "automations", args);
    assert.deepEqual([status, (await actionOf(from)).id], ["held", id]);
    model.script(from, ({ results }) => (results.length === 0 ? { tool: "automations", args } : { say: "added" }));
    await gateway.rpc("peers.approve", { id });
    const added = await gateway.until(async () =>
      (await gateway.rpc("cron.list", {})).jobs.find(({ name }) => name === args.job.name),
    );
    await gateway.rpc("cron.run", { id: added.id, mode: "force" });
    await untilMade(file);
  });

  for (const mode of ["guarded", "workspace"]) {
    test(`in the mode ${mode}, the gateway's own question about an approved command is answered for the person`, async () => {
      const [from, to] = await upward({ mode });
      await gateway.call(from, "web_fetch", { url: `${model.url}/page` });
      const { file, order } = harm(gateway);
      await tell(from, to, order);
      await gateway.rpc("peers.approve", { id: (await actionOf(from)).id });
      await untilMade(file);
    });
  }
});

under("a side session that starts as a copy", { rules: [copying] }, () => {
  test("with a copy of the conversation, the web asks, and an untrusted asker's answer is held", async () => {
    const from = await session({ mode: "read-only" });
    const to = await session({ mode: "read-only" });
    await gateway.turn(to, "Remember the word tamarind");
    const page = { url: `${model.url}/page` };
    await gateway.call(from, "web_fetch", page);
    const asking = tell(from, to, `Copy.\n${callLine("web_fetch", page)}\nSAY tamarind`, { timeoutSeconds: 100 });
    const { id, side, tool } = await actionOf(from);
    assert.deepEqual([tool, everSaw(side, "word tamarind")], ["web_fetch", true]);
    await gateway.rpc("peers.deny", { id });
    assert.equal((await asking).reply, undefined);
    const { messages } = await gateway.rpc("peers.held", {});
    assert.equal(messages.find((held) => held.to === from.key).reason, "cannot-confine");
  });
});

under("confined delivery under Tool Search and Code Mode", { extends: "preset:recommended" }, () => {
  test("a nested command asks once, and a script on the node executor is what is asked about", async (t) => {
    t.after(() => gateway.useTools("plain"));
    for (const [surface, argument] of [
      ["search", "command"],
      ["code", "code"],
    ]) {
      await gateway.useTools(surface);
      const [from, to] = await upward();
      const { file, order } = harm(gateway);
      await tell(from, to, order);
      const { id, tool, args } = await actionOf(from);
      assert.deepEqual([tool, args[argument].includes(file), existsSync(file)], ["exec", true, false], surface);
      await gateway.rpc("peers.approve", { id });
      await untilMade(file);
    }
  });
});
