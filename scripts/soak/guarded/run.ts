/** The guarded soak: random work under `preset:recommended`, with approvals, grants, stops, pauses and restarts. */
import assert from "node:assert/strict";
import { endWaits, OPERATIONS, setPause } from "./operations.ts";
import { World } from "./world.ts";

/** Marks only pile up, so sessions are replaced this often. */
const REST_EVERY = 125;
const DECK = Object.entries(OPERATIONS).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));

export interface Options {
  seed: number;
  operations: number;
  /** Rules to take out of the preset. */
  omit?: string[];
}

/** Gives how often each outcome came about. Throws at the first broken promise. */
export async function soakGuarded({ seed, operations, omit = [] }: Options): Promise<Record<string, number>> {
  using world = new World(seed, omit);
  const { clock } = world.gate.simulation;
  for (let done = 1; done <= operations; done++) {
    const name = world.dice.pick(DECK);
    try {
      clock.moveToward(clock.now() + 100);
      await OPERATIONS[name]![1](world);
      await world.settle();
      if (done % REST_EVERY === 0 || done === operations) await comeToRest(world);
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\nSeed ${seed}, operation ${done}: ${name}`, { cause });
    }
  }
  return world.oracle.counts;
}

/** With every turn ended and every hold denied, each task must end. */
async function comeToRest(world: World): Promise<void> {
  const { gate } = world;
  const { host, clock } = gate.simulation;
  setPause(world, false);
  await endWaits(world);
  for (let round = 0; round < 500 && gate.mail.tasks.allOpen().length + world.turns().length > 0; round++) {
    for (const { id } of await gate.mail.holds.list()) await gate.mail.control.deny(id, "the owner");
    for (const { actor } of world.turns()) host.endTurn(actor.id);
    clock.moveToward(clock.now() + 1000);
    await world.settle();
  }
  const [open] = gate.mail.control.survey.ofOpenTasks();
  const left = open?.messages.map(({ id, status, reason, reply, call }) => ({ id, status, reason, reply, call }));
  assert.ok(!open, `a task did not end: ${JSON.stringify(left)}`);
  assert.deepEqual(host.warnings, []);
  clock.moveToward(clock.now() + 2 * 86_400_000);
  await gate.mail.confine.sides.sweep();
  world.recast();
}
