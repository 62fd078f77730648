/** Which runs of a job a stop or a cancel keeps from starting. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { isStoppedTurn } from "../../../../plugin/gateway/guard/tasks.ts";
import { Team } from "../../../harness/team.ts";

const payload = (message) => ({ kind: "agentTurn", message });

/** `main` has given `ops` work, and `ops` has made this call of `automations`. */
async function setUp(team, params) {
  team.jobs.set("j1", { agentId: "ops", sessionTarget: "isolated", payload: payload("Back up") });
  team.turn(team.main);
  await team.send(team.main, team.ops);
  const [message] = team.mail.messages.unsettled();
  const call = () => team.call(team.ops, "automations", params, team.mail.provenance.current(team.ops.key).id);
  const first = await call();
  if (first.id) await team.mail.holds.approve(first.id, { by: "the owner" }).then(call);
  const run = await team.directory.get(team.session({ agent: "ops", key: "agent:ops:cron:j1" }).key);
  return { message, isStopped: (text) => isStoppedTurn(team, run, text, { trigger: "cron", runId: "run" }) };
}

for (const [how, end] of Object.entries({
  stop: ({ control }, { task }) => control.stop(task, "the owner"),
  cancel: ({ control }, message) => control.cancel(message, message.from),
})) {
  test(`a job that the work added does not run after a ${how}`, async () => {
    using team = new Team();
    const job = { sessionTarget: "isolated", payload: payload("Deploy") };
    const { message, isStopped } = await setUp(team, { action: "add", job });
    assert.equal(isStopped("Deploy"), false);
    await end(team.mail, message);
    assert.equal(isStopped("Deploy"), true);
  });
}

test("a job of which the work changed only the schedule goes on running", async () => {
  using team = new Team();
  const job = { schedule: { kind: "cron", expr: "0 3 * * *" } };
  const { message, isStopped } = await setUp(team, { action: "update", jobId: "j1", job });
  await team.mail.control.stop(message.task, "the owner");
  assert.equal(isStopped("Back up"), false);
});
