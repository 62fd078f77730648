/**
 * What the plugin adds to work that has nothing to do with sessions. A gateway's own time varies by far more than the
 * goal, so the verdict is on the time inside the plugin's handlers, and the whole is shown beside it.
 */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Gateway } from "../../test/harness/gateway.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import type { ToolCall } from "../../test/harness/tool-surface.ts";
import { timedCalls } from "./calls.ts";
import { differences, interleave, median, time, type Row, type Side } from "./figures.ts";
import { gateways } from "./gateways.ts";

const CALLS_PER_TURN = 5;
const WORD = "unrelated";

/** Does some work on a gateway, and calls `mark` before and after each piece. Gives the time of a piece. */
type Work = (gateway: Gateway, mark: () => Promise<void>) => Promise<number>;

export async function benchUnrelated(): Promise<Row[]> {
  const path = join(throwawayFolder(), "note.txt");
  writeFileSync(path, WORD);
  return [
    await compare("An unrelated turn", turn, 21),
    await compare("An unrelated `read` call", calling({ tool: "read", args: { path } }), 15),
    await compare("An unrelated `exec` call", calling({ tool: "exec", args: { command: `echo ${WORD}` } }), 15),
  ];
}

async function compare(name: string, work: Work, rounds: number): Promise<Row> {
  const { bare, plugged } = await gateways();
  const inside: number[] = [];
  const warmUp = Math.ceil(rounds / 5);
  const probed: Side = async (round) => {
    const marks: number[] = [];
    const took = await work(plugged, async () => void marks.push(await spentInHandlers(plugged)));
    if (round >= warmUp) inside.push(...marks.slice(1));
    return took;
  };
  // The probe's request leaves the gateway a moment to catch up, so the other side makes one too.
  const unprobed: Side = () => work(bare, () => bare.rpc("system-presence"));
  const whole = await interleave({ plugged: probed, bare: unprobed }, { rounds, warmUp });
  assert.ok(Math.min(...inside) > 0, "the probe saw no handler run");
  return {
    work: name,
    plugin: time(whole.plugged),
    beside: `no plugin ${time(whole.bare)}`,
    result: `${time(inside)} in handlers; whole, ${time(differences(whole.plugged, whole.bare))}`,
    goal: "under 1 ms",
    met: median(inside) < 1,
  };
}

const SESSION = "agent:main:main";

const turn: Work = async (gateway, mark) => {
  await mark();
  const start = performance.now();
  await gateway.turn(SESSION, "Hello");
  const took = performance.now() - start;
  await mark();
  return took;
};

function calling(call: ToolCall): Work {
  return async (gateway, mark) => {
    const session = await gateway.session({ mode: "full" });
    const calls = await timedCalls(gateway, session, Array(CALLS_PER_TURN).fill(call), mark);
    for (const { result } of calls) assert.ok(result.startsWith(WORD), result);
    return median(calls.map(({ ms }) => ms));
  };
}

/** Since it was last asked. */
async function spentInHandlers(gateway: Gateway): Promise<number> {
  const byHandler: Record<string, number> = await gateway.rpc("bench.spent");
  return Object.values(byHandler).reduce((sum, ms) => sum + ms, 0);
}
