/** The self-test on the real gateway. test/full has it under other configs, and without the guard. */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { renderReport, runSelftest } from "../../plugin/gateway/doctor/selftest/command.ts";
import { startGateway } from "../harness/gateway.ts";

const gateway = await startGateway({
  policy: { crossSessionInbound: "accept" },
  config: { tools: { profile: "coding" } },
});
after(() => gateway.stop());

test("both sends are held, with no model call, and nothing is left", async () => {
  const report = await runSelftest((method, params) => gateway.rpc(method, params));
  const text = renderReport(report).join("\n");
  assert.ok(report.ok, text);
  for (const name of ["peers_send", "sessions_send", "store"]) assert.match(text, new RegExp(`^passed +${name} `, "m"));
  // The other lines of the manual's example depend on the policy.
  const example = readFileSync("docs/operating.md", "utf8").match(
    /^(passed +(\w+_send|store|cleanup) |Passed\. ).*$/gm,
  );
  assert.equal(example.length, 5);
  const words = (lines) => lines.replace(/ +/g, " ");
  for (const line of example) assert.ok(words(text).includes(words(line)), `${line}\n${text}`);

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
