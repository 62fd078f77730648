/** What the plugin adds to work that has nothing to do with mail, with all that the gateway spends on calling it. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Gateway, Session } from "../../test/harness/gateway.ts";
import { throwawayFolder } from "../../test/harness/throwaway.ts";
import { timedCalls } from "./calls.ts";
import { compared, interleave, median, type Row, type Side } from "./figures.ts";
import { cpuDuring, gateways } from "./gateways.ts";

const CALLS_PER_TURN = 5;
const WORD = "unrelated";
/** The gateway is still writing for a moment after it has reported a turn's end. */
const AFTER_TURN_MS = 100;

export async function benchUnrelated(): Promise<Row[]> {
  const { bare, plugged } = await gateways();
  const [own, beside] = await Promise.all([longConversation(plugged), longConversation(bare)]);
  const turns = await interleave({ own, beside }, { rounds: 61 });
  const reads = await interleave({ own: reading(plugged), beside: reading(bare) }, { rounds: 11, warmUp: 2 });
  return [
    compared("CPU time of the hundredth turn, with no mail", turns.own, ["no plugin", turns.beside], 1.01),
    compared("An unrelated `read` call", reads.own, ["no plugin", reads.beside]),
  ];
}

/** Takes a session to its 70th turn, so that the hundredth is the middle one of those that are measured. */
async function longConversation(gateway: Gateway): Promise<Side> {
  const session = await gateway.session();
  for (let turn = 1; turn < 70; turn++) await gateway.turn(session, "Hello");
  return cpuOfTurns(gateway, session);
}

export function cpuOfTurns(gateway: Gateway, session: Session): Side {
  return () => cpuDuring(gateway, () => gateway.turn(session, "Hello").then(() => sleep(AFTER_TURN_MS)));
}

function reading(gateway: Gateway): Side {
  const path = join(throwawayFolder(), "note.txt");
  writeFileSync(path, WORD);
  return async () => {
    const session = await gateway.session({ mode: "full" });
    const calls = await timedCalls(gateway, session, Array(CALLS_PER_TURN).fill({ tool: "read", args: { path } }));
    for (const { result } of calls) assert.ok(result.startsWith(WORD), result);
    return median(calls.map(({ ms }) => ms));
  };
}
