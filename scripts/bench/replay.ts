/** A replay of a long log, beside reading that log. The store is a real file. */
import assert from "node:assert/strict";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setImmediate } from "node:timers/promises";
import { senderOf } from "../../plugin/mail/send/drafts.ts";
import { addressOf } from "../../plugin/mail/sessions/names.ts";
import type { OperationContext } from "../../plugin/operator/operation.ts";
import { replay } from "../../plugin/operator/operations/replay.ts";
import { peerOf } from "../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { Dice } from "../soak/dice.ts";
import { interleave, median, ratios, spread, time, type Row } from "./figures.ts";

const ENTRIES = 100_000;
const SESSIONS = 1000;
const AGENTS = 30;

export async function benchReplay(): Promise<Row[]> {
  using simulation = new Simulation({ policy: { gateway: () => ({ extends: "preset:team" }) } });
  const { mail } = simulation;
  const dice = new Dice(1);
  const sessions = Array.from({ length: SESSIONS }, (_, n) =>
    peerOf(`s${n}`, { agent: `a${n % AGENTS}`, mode: dice.pick(["read-only", "guarded", "full"] as const) }),
  );
  mail.transaction(() => {
    for (let n = 0; n < ENTRIES; n++) {
      const [from, to] = [dice.pick(sessions), dice.pick(sessions)];
      const sent = { from: addressOf(from), sender: senderOf(mail, from, from), via: [], chars: 1 };
      const { status, reason, layer, rule, confined, input } = mail.judge.message(sent, to, from);
      const verdict = { status, reason, layer, rule, confined, input };
      mail.store.audit.append({
        event: "message",
        id: `m${n}`,
        from: sent.from,
        to: addressOf(to),
        ...verdict,
        revision: "",
      });
    }
  });
  const rules = Array.from({ length: 100 }, (_, n) => ({
    id: `r${n}`,
    from: { agent: `a${dice.below(AGENTS)}` },
    to: { agent: `a${dice.below(AGENTS)}` },
    inbound: dice.pick(["accept", "hold", "refuse"]),
  }));

  const pauses: number[] = [];
  async function replaying() {
    const delay = monitorEventLoopDelay({ resolution: 1 });
    delay.enable();
    const start = performance.now();
    const result = await replay.run({ mail } as OperationContext, { policy: { extends: "preset:recommended", rules } });
    const took = performance.now() - start;
    delay.disable();
    pauses.push(delay.max / 1e6);
    assert.deepEqual([result.total, result.skipped, result.totalChanged > 0], [ENTRIES, 0, true]);
    return took;
  }
  async function reading() {
    const start = performance.now();
    for (let after = 0; after < ENTRIES; await setImmediate())
      after = mail.ledger.entries({ after, limit: 200 }).at(-1)!.seq;
    return performance.now() - start;
  }
  const samples = await interleave({ replaying, reading }, { rounds: 7, warmUp: 1 });
  const cost = ratios(samples.replaying, samples.reading);
  return [
    {
      work: "Replay of 100,000 log entries",
      plugin: time(samples.replaying),
      beside: `reading them ${time(samples.reading)}`,
      result: spread(cost, "×"),
      goal: "at most 3 ×",
      met: median(cost) <= 3,
    },
    { work: "The longest pause in that replay", plugin: time(pauses.slice(1)) },
  ];
}
