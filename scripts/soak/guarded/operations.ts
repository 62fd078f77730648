/** What sessions, people and faults do, each with its weight. */
import type { Actor, Command } from "./oracle.ts";
import type { Turn, World } from "./world.ts";

const by = "the owner";
const addressOf = ({ id, agent }: Actor) => ({ key: id, agent });

type Operation = (world: World) => unknown;

/** It does nothing while no session is in a turn. */
function inTurn(act: (world: World, turn: Turn) => unknown): Operation {
  return (world) => {
    const turn = world.dice.pick(world.turns());
    return turn && act(world, turn);
  };
}

async function send({ gate, dice, oracle }: World, turn: Turn, receivers: Actor[]): Promise<void> {
  const { actor, story } = turn;
  const [text, wantsReply] = [oracle.write(actor, story), dice.chance(0.6)];
  const to = receivers.filter(({ agent }) => agent !== actor.agent);
  if (to.length === 0) return;
  if (wantsReply) for (const { agent } of to) actor.asked.add(agent);
  const from = await gate.directory.get(actor.id);
  const request = { from, to: to.map(({ id }) => id), text: text.tag, wantsReply, direct: dice.chance(0.1) };
  for (const receipt of (await gate.mail.sender.sendToSeveral(request)).receipts) oracle.sent(text, receipt);
}

async function run(world: World, { actor, story, isOwn }: Turn, abortSignal?: AbortSignal): Promise<void> {
  if (!actor.hasShell) return;
  const call: Command = { actor, story, command: `command ${world.dice.below(3)}` };
  const hadToAsk = world.oracle.mustAsk(call);
  const { status } = await world.gate.use(addressOf(actor), "exec", { command: call.command }, { abortSignal });
  if (status === "passes") world.oracle.ran(call, { hadToAsk, isOwn });
  else world.oracle.count(`commands that got the result ${status}`);
}

async function decide({ gate: { mail }, dice, oracle, actors, stories }: World): Promise<void> {
  const hold = dice.pick(await mail.holds.list());
  if (!hold) return;
  if (dice.chance(0.2)) return void (await mail.control.deny(hold.id, by));
  if (!hold.call) {
    for (const text of oracle.textsIn(mail.messages.text(hold.id)!)) text.agreedFor.add(hold.to.id);
    return void (await mail.holds.approve(hold.id, { by }));
  }
  const { command } = JSON.parse(mail.messages.text(hold.id)!);
  const call = { actor: actors.get(hold.reader!)!, story: stories.get(hold.task)!, command };
  const kind = dice.pick([undefined, undefined, undefined, "task", "task", "call"] as const);
  oracle.approved(call);
  if (kind) {
    const { sessions, pair } = hold.call.confined!.offer!;
    oracle.granted(call, kind, kind === "task" ? sessions.map(({ id }) => id) : pair.from);
  }
  const choice = { always: kind === "task", remember: kind === "call" ? kind : undefined };
  const result = await mail.holds.approve(hold.id, { by, ...choice });
  // A call that a grant has released stays approved when the grant ends.
  for (const { id, reader, task } of mail.messages.inOrder(result?.released ?? [])) {
    const released = { actor: actors.get(reader!)!, story: stories.get(task)!, ...JSON.parse(mail.messages.text(id)!) };
    oracle.released(released);
  }
}

async function pass({ gate: { mail }, dice, oracle }: World): Promise<void> {
  const message = dice.pick(mail.messages.unsettled().filter(({ confined, call }) => confined && !call));
  if (!message) return;
  for (const text of oracle.textsIn(mail.messages.text(message.id) ?? "")) text.agreedFor.add(message.to.id);
  await mail.sender.pass(message.id, by);
}

async function stop({ gate: { mail }, dice, oracle, stories }: World): Promise<void> {
  const task = dice.pick(mail.tasks.allOpen());
  if (!task) return;
  await mail.control.stop(task.id, by);
  stories.get(task.id)!.isStopped = true;
  oracle.count("stops");
}

export function setPause(world: World, isPaused: boolean): void {
  world.isPaused = isPaused;
  world.gate.mail.control[isPaused ? "pause" : "resume"](by);
}

export function endWaits(world: World): Promise<void> {
  world.waits.abort();
  world.waits = new AbortController();
  return world.gate.simulation.settled();
}

async function restart(world: World, crash: boolean): Promise<void> {
  await endWaits(world);
  const { provenance } = world.gate.mail;
  world.gate.simulation.restart({ crash });
  if (!crash) world.gate.mail.provenance.takeOver(provenance);
  world.gate.mail.skipSyncs();
  world.oracle.count(crash ? "crashes" : "reloads");
}

export const OPERATIONS: Record<string, [weight: number, Operation]> = {
  speak: [
    12,
    (world) => {
      const actor = world.dice.pick(world.realOnes().filter((one) => !world.gate.simulation.host.busy(one)));
      if (actor) world.beginTurn(actor);
    },
  ],
  fetch: [
    5,
    inTurn(async ({ gate, oracle }, { actor, story }) => {
      if (actor.agent === "vault" || actor.isSide || story.bound.has(actor.id)) return;
      if ((await gate.use(addressOf(actor), "web_fetch")).status === "passes") oracle.fetched(actor, story);
    }),
  ],
  send: [20, inTurn((world, turn) => send(world, turn, [world.dice.pick(world.realOnes())]))],
  broadcast: [
    3,
    inTurn((world, turn) =>
      send(
        world,
        turn,
        world.realOnes().filter(() => world.dice.chance(0.5)),
      ),
    ),
  ],
  run: [22, inTurn(run)],
  runAndWait: [
    6,
    inTurn((world, turn) => void run(world, turn, world.waits.signal).catch((error) => (world.failure = error))),
  ],
  readResult: [6, inTurn(({ gate }, { actor }) => gate.simulation.host.showToolResult(actor.id, "done"))],
  finish: [
    24,
    inTurn(async (world, { actor, story }) => {
      await endWaits(world);
      world.gate.simulation.host.endTurn(actor.id, world.oracle.write(actor, story, { isFinal: true }).tag);
    }),
  ],
  decide: [10, decide],
  pass: [1, pass],
  stop: [2, stop],
  pause: [1, (world) => setPause(world, true)],
  resume: [5, (world) => setPause(world, false)],
  restart: [1, (world) => restart(world, world.dice.chance(0.5))],
  wait: [
    1,
    ({
      gate: {
        simulation: { clock },
      },
      dice,
    }) => clock.moveToward(clock.now() + dice.pick([60_000, 3_700_000])),
  ],
};
