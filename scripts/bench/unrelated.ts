/** What the plugin adds to a turn that has nothing to do with mail, with all that the gateway spends on calling it. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway } from "../../test/harness/gateway.ts";
import { interleave, short, type Row, type Side } from "./figures.ts";
import { cpuDuring, gateways } from "./gateways.ts";

const GOAL = 1.03;
/** Each block is one new session's turns, so that blocks are alike and can be taken as independent samples. */
const BLOCKS = { count: 16, turns: 10, warmUp: 2 };
/** Student's t for 95%, with 15 degrees of freedom. */
const T = 2.131;
/** The gateway is still writing for a moment after it has reported a turn's end. */
const AFTER_TURN_MS = 100;

export async function benchUnrelated(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const totals = { own: [] as number[], beside: [] as number[] };
  for (let block = -BLOCKS.warmUp; block < BLOCKS.count; block++) {
    const sides = { own: await cpuOfTurns(plugged), beside: await cpuOfTurns(bare) };
    const { own, beside } = await interleave(sides, { rounds: BLOCKS.turns });
    if (block >= 0) totals.own.push(mean(own));
    if (block >= 0) totals.beside.push(mean(beside));
  }
  const logs = totals.own.map((own, block) => Math.log(own / totals.beside[block]!));
  const margin = T * Math.sqrt(mean(logs.map((each) => (each - mean(logs)) ** 2)) / (logs.length - 1));
  const [low, ratio, high] = [-margin, 0, margin].map((off) => Math.exp(mean(logs) + off).toFixed(3));
  return [
    {
      work: "CPU time of a turn with no mail",
      plugin: `${short(mean(totals.own))} ms`,
      beside: `no plugin ${short(mean(totals.beside))} ms`,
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

function mean(samples: number[]): number {
  return samples.reduce((sum, each) => sum + each, 0) / samples.length;
}
