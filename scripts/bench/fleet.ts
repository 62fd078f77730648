/** Mail among 20 gateways, beside the last release. */
import assert from "node:assert/strict";
import { BOTH_VERSIONS_COMMIT, olderFleet } from "../../test/harness/older-plugin.ts";
import { interleave, median, ratios, spread, type Row } from "./figures.ts";
import { runLoad } from "./remote.ts";

const LOAD = { messages: 1000, window: 100, restarts: 0 };

export async function benchFleet(): Promise<Row[]> {
  const older = await olderFleet(BOTH_VERSIONS_COMMIT);
  const perSecond = async (...given: Parameters<typeof runLoad>): Promise<number> => {
    const { lost, twice, outOfOrder, noReceipt, perSecond } = await runLoad(...given);
    assert.deepEqual({ lost, twice, outOfOrder, noReceipt }, { lost: 0, twice: 0, outOfOrder: 0, noReceipt: 0 });
    return perSecond;
  };
  const { now, before } = await interleave(
    { now: () => perSecond(LOAD), before: () => perSecond(LOAD, older.startFleet) },
    { rounds: 3 },
  );
  const killed = await perSecond({ ...LOAD, restarts: 4 });
  return [
    {
      work: "Mail among 20 gateways, 100 at a time",
      plugin: spread(now, "a second"),
      beside: `release 0.1.0 ${spread(before, "a second")}`,
      result: spread(ratios(now, before), "×"),
      goal: "at least 2 ×",
      met: median(ratios(now, before)) >= 2,
    },
    {
      work: "The same, with the broker killed 4 times",
      plugin: `${killed} a second`,
      result: "none lost, repeated or out of order",
    },
  ];
}
