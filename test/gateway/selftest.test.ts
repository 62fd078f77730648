/** `openclaw peers selftest` as a person runs it. test/full has it under other configs, and without the guard. */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { startGateway } from "../harness/gateway.ts";

const gateway = await startGateway({
  policy: { crossSessionInbound: "accept" },
  config: { tools: { profile: "coding" } },
});
after(() => gateway.stop());

test("both sends are held, with no model call, and nothing is left", async () => {
  const { code, stdout, stderr } = await gateway.cli("peers", "selftest");
  assert.equal(code, 0, stdout + stderr);
  for (const name of ["peers_send", "sessions_send", "store"])
    assert.match(stdout, new RegExp(`^passed +${name} `, "m"));

  const logged = async (status) => (await gateway.rpc("peers.log", { status })).entries.map(({ id }) => id);
  assert.equal((await logged("held")).length, 2);
  assert.deepEqual((await logged("denied")).sort(), (await logged("held")).sort());
  assert.deepEqual((await gateway.rpc("sessions.list")).sessions, []);
  assert.deepEqual(gateway.model.log, []);
});

test("an error in status fails it, with exit code 1", async () => {
  gateway.setPolicy("reach: sideways");
  await gateway.until(async () => !(await gateway.rpc("peers.status")).ok);
  const { code, stdout } = await gateway.cli("peers", "selftest", "--json");
  assert.equal(code, 1);
  assert.partialDeepStrictEqual(JSON.parse(stdout), {
    ok: false,
    checks: [
      { name: "status", result: "failed" },
      { name: "cleanup", result: "passed" },
    ],
  });
  assert.match(stdout, /the gateway layer is invalid/);
});
