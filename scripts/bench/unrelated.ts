/** What the plugin adds to a turn that has nothing to do with mail, with all that the gateway spends on calling it. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../../test/harness/gateway.ts";
import { interleave, median, quantile, ratios, short, type Row, type Side } from "./figures.ts";
import { cpuDuring, gateways } from "./gateways.ts";

const GOAL = 1.03;
/** Each block has a new session, so that the conversation stays short. */
const BLOCKS = { count: 100, turns: 10, warmUp: 2 };
/** The gateway is still writing for a moment after it has reported a turn's end. */
const AFTER_TURN_MS = 100;

export async function benchUnrelated(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const all = { own: [] as number[], beside: [] as number[] };
  for (let block = -BLOCKS.warmUp; block < BLOCKS.count; block++) {
    const sides = { own: await cpuOfTurns(plugged), beside: await cpuOfTurns(bare) };
    const { own, beside } = await interleave(sides, { rounds: BLOCKS.turns });
    if (block >= 0) all.own.push(...own);
    if (block >= 0) all.beside.push(...beside);
  }
  const pairs = ratios(all.own, all.beside);
  // With 95% confidence, the true median lies between the quantiles that are this far from the middle.
  const margin = 0.98 / Math.sqrt(pairs.length);
  const [low, ratio, high] = [-margin, 0, margin].map((off) => quantile(pairs, 0.5 + off).toFixed(3));
  return [
    {
      work: "CPU time of a turn with no mail",
      plugin: `${short(median(all.own))} ms`,
      beside: `no plugin ${short(median(all.beside))} ms`,
      result: `${ratio} × (95%: ${low} to ${high})`,
      goal: `at most ${GOAL} ×`,
      met: Number(high) <= GOAL,
    },
  ];
}

async function cpuOfTurns(gateway: Gateway): Promise<Side> {
  const session = await gateway.session();
  return () => cpuDuring(gateway, () => gateway.turn(session, "Hello").then(() => sleep(AFTER_TURN_MS)));
}
