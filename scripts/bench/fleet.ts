/** The figures of remote.ts, as rows. */
import assert from "node:assert/strict";
import { short, type Row } from "./figures.ts";
import { benchRemote } from "./remote.ts";

export async function benchFleet(): Promise<Row[]> {
  return (await benchRemote()).map(({ messages, gateways, load, perSecond, medianMs, p99Ms, ...run }) => {
    const result = `${run.lost} lost, ${run.twice} twice, ${run.outOfOrder} out of order, ${run.noReceipt} without receipt`;
    assert.equal(run.lost + run.twice + run.outOfOrder + run.noReceipt, 0, `${load}: ${result}`);
    return {
      work: `${short(messages)} messages among ${gateways} gateways, ${load}`,
      plugin: `${short(perSecond)} a second; median ${short(medianMs)} ms, p99 ${short(p99Ms)} ms`,
      result,
    };
  });
}
