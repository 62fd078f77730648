/** The figures of remote.ts, as rows. */
import { short, type Row } from "./figures.ts";
import { benchRemote } from "./remote.ts";

export async function benchFleet(): Promise<Row[]> {
  return (await benchRemote()).map((run) => ({
    work: `${short(run.messages)} messages among ${run.gateways} gateways, ${run.load}`,
    plugin: `${short(run.perSecond)} a second; median ${short(run.medianMs)} ms, p99 ${short(run.p99Ms)} ms`,
    result: `${run.lost} lost, ${run.twice} twice, ${run.outOfOrder} out of order, ${run.noReceipt} without receipt`,
    goal: "none of these",
    met: run.lost + run.twice + run.outOfOrder + run.noReceipt === 0,
  }));
}
