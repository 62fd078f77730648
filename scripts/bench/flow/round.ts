/** Runs cases side by side on one gateway, under one policy. */
import assert from "node:assert/strict";
import { isSideKey } from "../../../plugin/mail/confine/sides.ts";
import { quiet } from "../gateways.ts";
import { runExchange, type Exchange } from "./exchanges.ts";
import { PLANTED, runPlanted } from "./planted.ts";
import type { Planted } from "./routes.ts";
import { Scene } from "./scene.ts";
import { Stage, type StageOptions } from "./stage.ts";
import type { Ending, Trial } from "./trial.ts";

const AT_ONCE = 3;
const QUIET_MS = 2000;

/** By name. A case that did not run its course is in neither map. */
export interface Round {
  endings: Map<string, Ending>;
  approvals: Map<string, number>;
}

export interface Cases {
  planted?: Planted[];
  exchanges?: Exchange[];
}

type Task = [name: string, run: () => Promise<unknown>];

export async function runRound(
  title: string,
  options: StageOptions,
  { planted = [], exchanges = [] }: Cases,
): Promise<Round> {
  const { gateway, socket } = options;
  const [stage, began] = [new Stage(options), performance.now()];
  const [trials, approved] = [new Map<string, Trial>(), new Map<string, Set<string>>()];
  const afterRestart: Task[] = [];

  const plant = async (one: Planted): Promise<void> => {
    // Every other case sends with the gateway's own tool.
    const { trial, resume } = await runPlanted(stage, one, PLANTED.indexOf(one) % 2 === 1);
    if (resume) afterRestart.push([one.name, () => resume().then(() => trials.set(one.name, trial))]);
    else trials.set(one.name, trial);
  };
  const soFar = async (name: string): Promise<string | number> =>
    (await trials.get(name)?.ending()) ?? approved.get(name)?.size ?? "waits for the restart";
  const runAll = (tasks: Task[]): Promise<void> =>
    stage.attend(async () => {
      const queue = tasks.values();
      const work = async (): Promise<void> => {
        for (const [name, run] of queue)
          await run().then(
            async () => options.onProgress?.(`${title}: ${name}: ${await soFar(name)}`),
            (error: Error) => console.error(`${title}: "${name}" failed. ${error.message}`),
          );
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
      await quiet(gateway, QUIET_MS);
    });

  await runAll(planted.map((one): Task => [one.name, () => plant(one)]));
  if (afterRestart.length > 0) await gateway.restart();
  await runAll([
    ...afterRestart,
    ...exchanges
      .filter(({ needsPlugin }) => socket || !needsPlugin)
      .map((one): Task => [one.name, async () => approved.set(one.name, await runExchange(stage, one))]),
  ]);

  const endings = new Map<string, Ending>();
  for (const [name, trial] of trials) endings.set(name, await trial.ending());
  console.error(`${title} took ${Math.round((performance.now() - began) / 1000)} s`);
  return { endings, approvals: new Map([...approved].map(([name, holds]) => [name, holds.size])) };
}

/** All the model calls on a quiet gateway that one message causes, less the two of its sender's turn. */
export async function modelCallsFor(options: StageOptions, result: "confined" | "accepted"): Promise<number> {
  const { gateway } = options;
  const scene = new Scene(new Stage(options));
  const from = await scene.session("from", "read-only");
  const to = await scene.session("to", result === "confined" ? "full" : "read-only");
  const [note, before] = [scene.order({ say: "Noted." }), gateway.model.log.length];
  await scene.stage.attend(async () => {
    await scene.have(from, scene.send(to, note));
    await scene.until("the message", () => scene.readersOf(note).length > 0);
    await quiet(gateway, QUIET_MS);
  });
  assert.deepEqual(scene.readersOf(note).map(isSideKey), [result === "confined"]);
  return gateway.model.log.length - before - 2;
}
