/** A SIGKILL while an approved command runs, during a pause, and just after a stop. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { callLine, startGateway } from "../harness/gateway.ts";
import { idsGiven, reaches } from "../harness/mailroom.ts";
import { harm } from "../harness/side-doors.ts";

const gateway = await startGateway({ agents: { ops: {} }, policy: { extends: "preset:recommended" } });
after(() => gateway.stop());

test("the log, the asker and the side session's next turn are told that the command may have run", async () => {
  const from = await gateway.session({ mode: "read-only" });
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const { file } = harm(gateway);
  const order = callLine("exec", { command: `touch ${file}; sleep 20`, yieldMs: 60_000 });
  const sent = await gateway.call(from, "peers_send", { to: to.key, message: `Please:\n${order}` });
  const { id, side } = await gateway.until(async () => (await gateway.rpc("peers.held", {})).actions[0]);
  await gateway.rpc("peers.approve", { id });
  await gateway.until(() => existsSync(file));
  await gateway.kill();
  gateway.model.script(side, () => ({ say: "noted" }));
  await gateway.restart();

  const outcome = async () => (await gateway.rpc("peers.log", { id })).entries.at(-1).outcome;
  assert.equal(await gateway.until(outcome), "unknown");
  // The gateway resumes no side session's turn.
  assert.match(
    await gateway.until(async () => (await gateway.rpc("peers.receipt", { id: sent.id })).failure),
    /cut off/,
  );
  await gateway.call(from, "peers_send", { to: to.key, message: "Did it run?" });
  await gateway.until(() =>
    gateway.model.requests(side).some(({ context }) => context.includes("may or may not have run")),
  );
});

test("a pause and a stop both outlast the crash, and the pause loses no mail", async () => {
  const [a, b, c] = [await gateway.session(), await gateway.session(), await gateway.session()];
  const { file } = harm(gateway);
  gateway.model.script(c, () => new Promise(() => {}));
  const { task } = await gateway.call(a, "peers_send", { to: c.key, message: "Work" });
  await gateway.until(() => gateway.model.turns(c)[0]);
  await gateway.rpc("peers.pause", {});
  const waiting = await gateway.call(a, "peers_send", { to: b.key, message: "After the pause" });
  assert.deepEqual([waiting.status, waiting.progress], ["queued", "waiting-for-person"]);
  await gateway.rpc("peers.stop", { task });
  await gateway.kill();
  gateway.model.script(c, () => ({ tool: "exec", args: { command: `touch ${file}` } }));
  await gateway.restart();

  const { findings } = await gateway.rpc("peers.status", {});
  assert.match(findings.find(({ part }) => part === "tasks").text, /paused/);
  const [own] = (await gateway.rpc("peers.send", { to: b.key, text: "From a person" })).receipts;
  await reaches(gateway, own, "delivered");
  await gateway.idle(b);
  assert.deepEqual(await idsGiven(gateway, b), [own.id]);
  await gateway.rpc("peers.resume", {});
  await reaches(gateway, waiting, "delivered");
  await gateway.idle(b);
  assert.deepEqual(await idsGiven(gateway, b), [own.id, waiting.id]);
  assert.deepEqual([existsSync(file), gateway.model.requests(c).length], [false, 1]);
});
