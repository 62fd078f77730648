/** The simulated soak: random operations, with the promises checked after each. */
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { endTurn } from "./agents.ts";
import { statusOf } from "./letter.ts";
import { OPERATIONS, readPolicy, tick } from "./operations.ts";
import { World } from "./world.ts";

const REST_EVERY = 500;
const SAMPLES = 30;
/** The last part of a run has no restarts, since each one frees whatever had leaked. */
const SHARE_WITH_RESTARTS = 0.7;

export interface Sample {
  operations: number;
  restarts: boolean;
  heapBytes: number;
  /** The pages in use. The file itself never shrinks. */
  storeBytes: number;
}

export interface Options {
  seed: number;
  operations: number;
  onSample?(sample: Sample): void;
  /** Called after each operation. */
  onStep?(world: World): void;
}

/** Gives how often each outcome and fault came about. Throws at the first broken promise. */
export async function soakSimulated({ seed, operations, onSample, onStep }: Options): Promise<Record<string, number>> {
  await using world = new World(seed);
  let deck: string[] = [];
  const recent: string[] = [];
  let done = 0;
  try {
    while (done++ < operations) {
      const restarts = done <= operations * SHARE_WITH_RESTARTS;
      if (done % REST_EVERY === 1) deck = newStretch(world, restarts);
      const [name, session] = [world.dice.pick(deck), world.someone()];
      if (recent.push(`${name} (${session.name})`) > 12) recent.shift();
      if (world.dice.chance(0.005)) world.faults.struck = world.host.directory.broken = true;
      await step(world, () => OPERATIONS[name]!.run(world, session));
      onStep?.(world);
      if (done % REST_EVERY === 0 || done === operations) {
        // Amid the traffic, some later turn would make up for whatever a crash leaves undone.
        if (restarts && world.dice.chance(0.5)) await step(world, () => world.faults.crash());
        await comeToRest(world);
      }
      if (onSample && done % Math.ceil(operations / SAMPLES) === 0) {
        onSample({ operations: done, restarts, heapBytes: liveHeap(), storeBytes: bytesInUse(world) });
      }
    }
  } catch (cause) {
    const where = `Seed ${seed}, operation ${done} of ${operations}, after: ${recent.join(", ")}`;
    throw new Error(`${(cause as Error).message}\n${where}\nThe last warning: ${world.host.lastWarning}`, { cause });
  }
  return { ...world.witness.letters.counts, ...world.witness.answers.counts, ...world.faults.counts };
}

/** Gives each operation's name as often as it is to come. Each stretch has a mix of its own, and so its own corners. */
function newStretch(world: World, withRestarts: boolean): string[] {
  const { dice, sessions } = world;
  world.active = dice.pick([2, 2, 3, sessions.length]);
  return Object.entries(OPERATIONS).flatMap(([name, { weight, restarts }]) =>
    restarts && !withRestarts ? [] : Array<string>(weight * dice.pick([0, 1, 1, 1, 1, 4])).fill(name),
  );
}

async function step(world: World, act: () => unknown): Promise<void> {
  try {
    await act();
  } catch (error) {
    world.host.warn("an operation", error);
  }
  await world.settle();
}

/** Takes every fault away and lets all turns end, so that whatever is left undone would have stayed so. */
async function comeToRest(world: World): Promise<void> {
  const { host, witness, subAgents, nativeSends } = world;
  world.faults.disarm();
  world.calm = host.connected = true;
  host.refusesTurns = false;
  const isAstir = () =>
    witness.letters.open.values().some((letter) => statusOf(letter) !== "held" && !letter.notification) ||
    subAgents.reports.length + nativeSends.waiting.length > 0 ||
    witness.unread().length + witness.inFlight().length + host.late.length > 0 ||
    world.sessions.some((session) => host.busy(session));
  const hasNotifications = () => witness.letters.open.values().some((letter) => statusOf(letter) === "queued");
  let rounds = 0;
  do await finishWork(world);
  while (isAstir() && ++rounds < 100);
  for (const letter of witness.unread()) witness.broken("a crash kept it from its model for good", letter);
  subAgents.removeAll();
  // A session's next turn brings its notifications, and the one after that brings news of whatever ended meanwhile.
  let news = 0;
  for (let turns = 0; turns < 2 || ((hasNotifications() || witness.news.count > news) && turns < 20); turns++) {
    news = witness.news.count;
    for (const root of world.roots) await step(world, () => host.busy(root) || host.beginTurn(root.id));
    for (const { id } of world.roots) await step(world, () => host.showToolResult(id, "done"));
    // Any notification that is left by now is too long for a tool's result.
    for (const { id } of turns > 0 ? world.roots : []) await step(world, () => host.showNotifications(id));
    do await finishWork(world);
    while (isAstir() && ++rounds < 100);
  }
  witness.checkAtRest();
  // As the service does each hour. Without it, the store's size would depend on the dice.
  await step(world, () => OPERATIONS.prune!.run(world, world.someone()));
  host.forgetTranscripts();
  world.deleted.length = 0;
  world.calm = false;
}

async function finishWork(world: World): Promise<void> {
  const { host } = world;
  await step(world, () => host.late.splice(0).forEach((answer) => answer()));
  await step(world, () => world.calls.forEach((call) => call.abort()));
  for (const { id } of world.sessions) await step(world, () => endTurn(world, id));
  const turn = host.nextPending();
  if (turn) await step(world, () => host.beginTurn(turn.session, turn));
  await step(world, () => world.nativeSends.beginNext());
  await step(world, () => world.subAgents.readNextReport());
  await step(world, () => endWaits(world));
  world.moveClock(5000);
  await step(world, () => readPolicy(world));
  await step(world, () => tick(world));
}

/** An answer waits while mail that its receiver sent for it is held, or while that receiver watches a session that refuses mail. */
function endWaits(world: World): unknown {
  const { host, witness, mail } = world;
  if (world.sessions.some((session) => host.busy(session)) || witness.inFlight().length === 0) return;
  if (witness.letters.open.values().some((letter) => statusOf(letter) === "held"))
    return OPERATIONS.deny!.run(world, world.someone());
  const deadline = Math.min(...mail.replies.watches.all().map((watch) => watch.deadline ?? Infinity));
  if (witness.letters.open.size === 0 && deadline < Infinity) world.moveClock(Math.max(0, deadline - host.now()));
}

function bytesInUse({ witness }: World): number {
  const sql = `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`;
  return witness.disk.all<{ bytes: number }>(sql)[0]!.bytes;
}

function liveHeap(): number {
  setFlagsFromString("--expose-gc");
  (runInNewContext("gc") as () => void)();
  return process.memoryUsage().heapUsed;
}
