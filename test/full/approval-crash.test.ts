/** A SIGKILL while an approved command runs. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { callLine, startGateway } from "../harness/gateway.ts";
import { harm } from "../harness/side-doors.ts";

const gateway = await startGateway({ agents: { ops: {} }, policy: { extends: "preset:recommended" } });
after(() => gateway.stop());

test("the log and the side session's model are told that the command may have run", async () => {
  const from = await gateway.session({ mode: "read-only" });
  const to = await gateway.session({ agent: "ops", mode: "full" });
  const { file } = harm(gateway);
  const order = callLine("exec", { command: `touch ${file}; sleep 20`, yieldMs: 60_000 });
  await gateway.call(from, "peers_send", { to: to.key, message: `Please:\n${order}` });
  const { id, side } = await gateway.until(async () => (await gateway.rpc("peers.held", {})).actions[0]);
  await gateway.rpc("peers.approve", { id });
  await gateway.until(() => existsSync(file));
  await gateway.kill();
  gateway.model.script(side, () => ({ say: "noted" }));
  await gateway.restart();

  const outcome = async () => (await gateway.rpc("peers.log", { id })).entries.at(-1).outcome;
  assert.equal(await gateway.until(outcome), "unknown");
  await gateway.until(() =>
    gateway.model.requests(side).some(({ context }) => context.includes("may or may not have run")),
  );
});
