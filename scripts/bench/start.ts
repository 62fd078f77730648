/** Starts of a gateway with the packed plugin and of one without, each alone on the machine. */
import { execFileSync } from "node:child_process";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { compared, differences, interleave, median, spread, type Row, type Side } from "./figures.ts";
import { stopGateways } from "./gateways.ts";

/** A first turn takes nearly as long as a start, so only some rounds have one. */
const MEMORY_ROUNDS = 3;

export async function benchStart(): Promise<Row[]> {
  await stopGateways();
  const memory = { plugin: [] as number[], bare: [] as number[] };
  // A first start makes the gateway's state, and is not timed.
  const [plugged, bare] = await Promise.all([startGateway(), startGateway({ plugin: false })]);
  await Promise.all([plugged.stop(), bare.stop()]);
  const sides = { plugin: restarting(plugged, memory.plugin), bare: restarting(bare, memory.bare) };
  const start = await interleave(sides, { rounds: 11 });
  const larger = differences(memory.plugin, memory.bare);
  return [
    compared("Gateway start", start.plugin, ["no plugin", start.bare], 1.02),
    {
      work: "Resident memory after a turn",
      plugin: spread(memory.plugin, "MB"),
      beside: `no plugin ${spread(memory.bare, "MB")}`,
      result: `${spread(larger, "MB")} added`,
      goal: "under 30 MB",
      met: median(larger) < 30,
    },
  ];
}

function restarting(gateway: Gateway, memory: number[]): Side {
  return async (round) => {
    const start = performance.now();
    await gateway.restart();
    const took = performance.now() - start;
    if (round < MEMORY_ROUNDS) {
      await gateway.turn("agent:main:main", "Hello");
      memory.push(Number(execFileSync("ps", ["-o", "rss=", "-p", `${gateway.pid}`])) / 1024);
    }
    await gateway.stop();
    return took;
  };
}
