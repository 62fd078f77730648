/** A person's turn while twenty sessions always have mail waiting, beside the same turn on the idle gateway. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { postTo } from "../../plugin/socket/client.ts";
import { defaultSocket, placesFor } from "../../plugin/socket/place.ts";
import type { Gateway, Session } from "../../test/harness/gateway.ts";
import { compared, median, short, type Row } from "./figures.ts";
import { gateways, quiet } from "./gateways.ts";

const RECEIVERS = 20;
const TURNS = 21;

export async function benchFlood(): Promise<Row[]> {
  const { plugged: gateway } = await gateways();
  const person = await gateway.session();
  await gateway.turn(person, "Hello");
  const before = await timedTurns(gateway, person, 7, 200);

  const flood = await startFlood(gateway);
  const flooded = await timedTurns(gateway, person, TURNS, 1500);
  const turnsEachSecond = await flood.stop();

  const idle = [...before, ...(await timedTurns(gateway, person, 7, 200))];
  const usual = flooded.map(() => median(idle));
  const row = compared("A person's turn during a flood of mail", flooded, ["idle", usual], 2);
  return [{ ...row, beside: `idle ${short(median(idle))} ms; mail had ${short(turnsEachSecond)} turns a second` }];
}

/** The pauses differ in length, so that the turns do not fall in step with the flood's. */
async function timedTurns(gateway: Gateway, person: Session, count: number, pauseMs: number): Promise<number[]> {
  const took: number[] = [];
  for (let turn = 0; turn < count; turn++) {
    await sleep(pauseMs * (0.5 + turn / count));
    const start = performance.now();
    await gateway.turn(person, "Hello");
    took.push(performance.now() - start);
  }
  return took;
}

/** Whenever a receiver's model is called, a script posts that receiver its next message. */
async function startFlood(gateway: Gateway): Promise<{ stop(): Promise<number> }> {
  const socket = placesFor(defaultSocket(join(gateway.home.stateDir, "peers")))[0]!;
  const receipts: ReturnType<typeof postTo>[] = [];
  const post = ({ key }: Session): number =>
    receipts.push(postTo(socket, { to: key, text: `Number ${receipts.length}` }));
  const receivers: Session[] = [];
  while (receivers.length < RECEIVERS) receivers.push(await gateway.session({ mode: "read-only" }));

  const start = performance.now();
  for (const receiver of receivers) {
    gateway.model.script(receiver, () => (post(receiver), { say: "Noted." }));
    post(receiver);
  }
  return {
    async stop() {
      const turnsEachSecond = (receipts.length - RECEIVERS) / ((performance.now() - start) / 1000);
      for (const receiver of receivers) {
        assert.ok(gateway.model.turns(receiver).length > 0, `${receiver.name} got no mail during the flood`);
        gateway.model.script(receiver);
      }
      for (const receipt of await Promise.all(receipts)) assert.match(JSON.stringify(receipt), /"status":"queued"/);
      await quiet(gateway, 3500);
      return turnsEachSecond;
    },
  };
}
