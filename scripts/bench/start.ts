/** Starts of a gateway with the packed plugin and of one without, each alone on the machine. */
import { execFileSync } from "node:child_process";
import { startGateway, type Gateway } from "../../test/harness/gateway.ts";
import { differences, interleave, median, spread, time, type Row, type Side } from "./figures.ts";
import { stopGateways } from "./gateways.ts";

export async function benchStart(): Promise<Row[]> {
  await stopGateways();
  const memory = { plugin: [] as number[], bare: [] as number[] };
  // A first start makes the gateway's state, and is not timed.
  const [plugged, bare] = await Promise.all([startGateway(), startGateway({ plugin: false })]);
  await Promise.all([plugged.stop(), bare.stop()]);
  const sides = { plugin: restarting(plugged, memory.plugin), bare: restarting(bare, memory.bare) };
  const start = await interleave(sides, { rounds: 11 });
  const [later, larger] = [differences(start.plugin, start.bare), differences(memory.plugin, memory.bare)];
  return [
    {
      work: "Gateway start",
      plugin: time(start.plugin),
      beside: `no plugin ${time(start.bare)}`,
      result: `${time(later)} added`,
      goal: "under 300 ms",
      met: median(later) < 300,
    },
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
  return async () => {
    const start = performance.now();
    await gateway.restart();
    const took = performance.now() - start;
    await gateway.turn("agent:main:main", "Hello");
    memory.push(Number(execFileSync("ps", ["-o", "rss=", "-p", `${gateway.pid}`])) / 1024);
    await gateway.stop();
    return took;
  };
}
