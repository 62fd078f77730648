/** The short form of `npm run soak`. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkLevel } from "../../scripts/soak/simulated/growth.ts";
import { soakSimulated } from "../../scripts/soak/simulated/run.ts";
import { SimulatedHost } from "../../plugin/simulator/host.ts";

const short = { seed: 1, operations: 6000 };

test("random operations, store faults and crashes break no promise", async () => {
  const counts = await soakSimulated(short);
  for (const met of ["delivered (class)", "delivered (approved)", "expired (timeout)", "store faults", "crashes"]) {
    assert.ok(counts[met] > 0, `the run never met: ${met}`);
  }
});

test("the soak fails when mail in flight is not looked for in the transcript", async (t) => {
  t.mock.method(SimulatedHost.prototype, "trace", async () => "lost");
  await assert.rejects(soakSimulated({ ...short, operations: 50_000 }), /given twice|but it was given/);
});

test("steady growth fails the soak, and a level does not", () => {
  const run = (sizes) => sizes.map((megabytes) => ({ restarts: false, heapBytes: megabytes * 1e6 }));
  assert.throws(() => checkLevel(run([20, 22, 24, 26]), "heapBytes"), /keeps growing/);
  assert.equal(checkLevel(run([20, 21, 20, 21]), "heapBytes"), "21.0 MB, then 21.0 MB");
});
