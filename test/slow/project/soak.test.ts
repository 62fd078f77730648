/** The short form of `npm run soak`. */
import assert from "node:assert/strict";
import { test } from "node:test";
import { checkHeap, checkStore } from "../../../scripts/soak/simulated/growth.ts";
import { soakSimulated } from "../../../scripts/soak/simulated/run.ts";
import { SimulatedHost } from "../../../plugin/simulator/host.ts";

const short = { seed: 1, operations: 9000 };

test("random operations, store faults and crashes break no promise", async () => {
  const counts = await soakSimulated(short);
  for (const met of [
    ...["delivered (class)", "delivered (approved)", "delivered (family)", "handed-off (class)", "expired (timeout)"],
    ...[
      "expired (session-ended)",
      "work failed",
      "work answered after a sub-agent's report",
      "store faults",
      "crashes",
    ],
  ]) {
    assert.ok(counts[met] > 0, `the run never met: ${met}`);
  }
});

test("the soak fails when mail in flight is not looked for in the transcript", async (t) => {
  t.mock.method(SimulatedHost.prototype, "trace", async () => "lost");
  await assert.rejects(soakSimulated({ ...short, operations: 50_000 }), /given twice|but it was given/);
});

const run = (...sizes) => sizes.map((size) => ({ restarts: false, heapBytes: size * 1e6, storeBytes: size * 1e6 }));

test("steady growth fails the soak, and a level does not", () => {
  for (const check of [checkHeap, checkStore]) assert.throws(() => check(run(1, 2, 3, 4, 5, 6)), /keeps growing/);
  assert.equal(checkHeap(run(2, 3, 2, 3, 2, 3)), "3.0 MB, then 3.0 MB");
  assert.equal(checkStore(run(2, 3, 2, 3, 2, 3)), "2.0 MB, then 2.0 MB");
});

test("a busy stretch does not fail the store's check, and does not hide steady growth, wherever it comes", () => {
  const busy = [1.8, 2.5, 3.6, 4.5, 5.2, 5.9, 6.3];
  const usual = [0.8, 1.4, 0.5, 0.9, 0.6, 0.7];
  for (let start = 0; start < 30; start++) {
    const sizes = Array.from({ length: 30 }, (_, n) => busy[n - start] ?? usual[n % usual.length]);
    checkStore(run(...sizes));
    const leaking = sizes.map((size, n) => size + 0.4 * n);
    assert.throws(() => checkStore(run(...leaking)), /keeps growing/, `busy from ${start}`);
  }
});
