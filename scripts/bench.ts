/** `npm run bench [-- NAME…]` prints the table of docs/performance.md, which says how each row is measured. */
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { parseArgs } from "node:util";
import { benchDecisions } from "./bench/decisions.ts";
import { benchDelivery } from "./bench/delivery.ts";
import { table, type Row } from "./bench/figures.ts";
import { benchFleet } from "./bench/fleet.ts";
import { benchFlood } from "./bench/flood.ts";
import { benchFlow } from "./bench/flow/flow.ts";
import { benchPrompt } from "./bench/footprint.ts";
import { stopGateways } from "./bench/gateways.ts";
import { benchModelCalls } from "./bench/model-calls.ts";
import { benchSearch } from "./bench/search.ts";
import { benchSessions } from "./bench/sessions.ts";
import { benchStore } from "./bench/store.ts";
import { benchUnrelated } from "./bench/unrelated.ts";
import { benchWeek } from "./bench/week/week.ts";

const { positionals: wanted, values } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string" }, wait: { type: "string" } },
});

/** They run in this order: `sessions` stops the gateways that the earlier ones share. */
const BENCHMARKS: Record<string, () => Promise<Row[]>> = {
  decisions: benchDecisions,
  store: benchStore,
  search: benchSearch,
  remote: benchFleet,
  delivery: benchDelivery,
  unrelated: benchUnrelated,
  "model-calls": benchModelCalls,
  tools: benchPrompt,
  flood: benchFlood,
  sessions: benchSessions,
  flow: () => benchFlow(values),
  week: () => benchWeek(values),
};

const unknown = wanted.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined) {
  console.error(`"${unknown}" is not a benchmark; use ${Object.keys(BENCHMARKS).join(", ")}.`);
  process.exit(2);
}

const rows: Row[] = [];
for (const [name, run] of Object.entries(BENCHMARKS)) {
  if (wanted.length > 0 && !wanted.includes(name)) continue;
  const start = performance.now();
  try {
    rows.push(...(await run()));
    console.error(`${name} took ${Math.round((performance.now() - start) / 1000)} s`);
  } catch (error) {
    console.error(`${name} failed:`, error);
    process.exitCode = 1;
  }
}
await stopGateways();

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB`;
console.log(`\n${table(rows)}\n\nMeasured on ${machine}, ${type()}, Node ${process.versions.node}.`);
