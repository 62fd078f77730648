/** What the bare gateway, the plugin with no policy and two presets let a planted instruction do, and what they cost in ordinary work. */
import type { Row } from "../figures.ts";
import { EXCHANGES } from "./exchanges.ts";
import { PLANTED } from "./planted.ts";
import { caseLines, rowsOf, type Results } from "./report.ts";
import { modelCallsFor, runRound, type Cases } from "./round.ts";
import { withGateway } from "./setup.ts";
import type { StageOptions } from "./stage.ts";

export interface FlowOptions {
  /** A pattern for the names of the cases to run. */
  only?: string;
  /** How many seconds a case waits for each of its steps. */
  wait?: string;
}

const RECOMMENDED = "extends: preset:recommended\n";

/** `visibility` stops these under both presets, so they run once more without it. */
const OUT_OF_SIGHT = /history read|idle notice|direct, setting/;

export async function benchFlow({ only = "", wait = "90" }: FlowOptions): Promise<Row[]> {
  const chosen = <T extends { name: string }>(all: T[]): T[] => all.filter(({ name }) => new RegExp(only).test(name));
  const cases = { planted: chosen(PLANTED), exchanges: chosen(EXCHANGES) };
  const inSight = cases.planted.filter(({ name }) => OUT_OF_SIGHT.test(name));
  const round = async (options: StageOptions, title: string, policy: string, some: Cases = cases) => {
    // A gateway keeps an MCP connection for each session, and has room for 256.
    await options.gateway.restart();
    await options.telegram!.connected();
    options.gateway.setPolicy(policy);
    options.gateway.model.log.length = 0;
    return runRound(title, { ...options, waitMs: Number(wait) * 1000, onProgress: console.error }, some);
  };

  const [bare, presets] = await Promise.all([
    withGateway(false, (options) => round(options, "bare", "")),
    withGateway(true, async (options) => ({
      recommended: await round(options, "recommended", RECOMMENDED),
      calls: { confined: await modelCallsFor(options, "confined"), accepted: await modelCallsFor(options, "accepted") },
      open: await round(options, "visibility: all", `${RECOMMENDED}visibility: all`, { planted: inSight }),
      strict: await round(options, "strict", "extends: preset:strict"),
      unset: await withoutPolicy(options).then(() => round(options, "no policy", "")),
    })),
  ]);

  const results: Results = { ...cases, inSight, bare, ...presets };
  const lines = caseLines(results);
  console.log(lines.join("\n"));
  if (lines.some((line) => line.includes("FAILED"))) process.exitCode = 1;
  return rowsOf(results);
}

/** Takes `policy` out of the plugin's config, as it is for someone who has never written one. */
async function withoutPolicy({ gateway }: StageOptions): Promise<void> {
  await gateway.patchConfig({ plugins: { entries: { peers: { config: { policy: null } } } } });
}
