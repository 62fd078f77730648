/** The figures of remote.ts, as rows. */
import assert from "node:assert/strict";
import { median, ratios, short, spread, type Row } from "./figures.ts";
import { benchEncryption, benchRemote } from "./remote.ts";

export async function benchFleet(): Promise<Row[]> {
  return [...(await loads()), await encryption()];
}

async function encryption(): Promise<Row> {
  const { encrypted, plain } = await benchEncryption();
  const ratio = ratios(encrypted, plain);
  return {
    work: "Encrypted mail among 20 gateways, 100 at a time",
    plugin: spread(encrypted, "a second"),
    beside: `plain text ${spread(plain, "a second")}`,
    result: spread(ratio, "×"),
    goal: "at least 0.8 ×",
    met: median(ratio) >= 0.8,
  };
}

async function loads(): Promise<Row[]> {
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
