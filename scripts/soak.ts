/** Long, seeded runs that look for a broken promise. See docs/testing.md. */
import { Command, InvalidArgumentError, Argument } from "commander";
import { fuzz } from "./soak/fuzz.ts";
import { soakGateway } from "./soak/gateway/run.ts";
import { soakGuarded } from "./soak/guarded/run.ts";
import { report } from "./soak/report.ts";
import { checkHeap, checkStore, megabytes } from "./soak/simulated/growth.ts";
import { soakSimulated, type Sample } from "./soak/simulated/run.ts";

type Options = Record<"seed" | "operations" | "times" | "sessions" | "messages" | "kills", number>;

const PARTS: Record<string, (options: Options) => void | Promise<void>> = {
  simulated,
  guarded: async (options) => report(await soakGuarded(options)),
  fuzz,
  gateway: soakGateway,
};

await new Command("npm run soak --")
  .addArgument(new Argument("[parts...]").choices(Object.keys(PARTS)).default(Object.keys(PARTS), "all"))
  .option("--seed <n>", "decides every random choice", atLeast(0), 1)
  .option("--operations <n>", "simulated and guarded: how many", atLeast(50_000), 1_000_000)
  .option("--times <n>", "fuzz: how many times the usual number of cases", atLeast(1), 20)
  .option("--sessions <n>", "gateway: how many", atLeast(2), 20)
  .option("--messages <n>", "gateway: how many", atLeast(10), 1000)
  .option("--kills <n>", "gateway: how many", atLeast(0), 10)
  .action(async (parts: string[], options: Options) => {
    for (const part of parts) await run(part, options);
  })
  .parseAsync();

async function run(part: string, options: Options): Promise<void> {
  console.log(`${part}, with seed ${options.seed}`);
  const start = performance.now();
  try {
    await PARTS[part]!(options);
    console.log(`${part}: passed in ${Math.round((performance.now() - start) / 1000)} s\n`);
  } catch (error) {
    console.error(`${part}: FAILED. ${(error as Error).message}\n`);
    process.exitCode = 1;
  }
}

async function simulated(options: Options): Promise<void> {
  const samples: Sample[] = [];
  const onSample = (sample: Sample): void => {
    samples.push(sample);
    console.log(`  ${sample.operations}: heap ${megabytes(sample.heapBytes)}, store ${megabytes(sample.storeBytes)}`);
  };
  const counts = Object.entries(await soakSimulated({ ...options, onSample })).sort();
  report(Object.fromEntries(counts));
  report({ "peak heap": checkHeap(samples), "store in use": checkStore(samples) });
}

function atLeast(least: number): (typed: string) => number {
  return (typed) => {
    if (!/^\d+$/.test(typed) || Number(typed) < least)
      throw new InvalidArgumentError(`Give a whole number from ${least}.`);
    return Number(typed);
  };
}
