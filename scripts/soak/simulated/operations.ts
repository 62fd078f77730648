/** What can happen next, and how often. Each changes the world first, and only then lets the plugin act. */
import type { Peer } from "../../../plugin/mail/directory.ts";
import { approve, deny, listHeld } from "../../../plugin/mail/holds.ts";
import { post } from "../../../plugin/mail/send.ts";
import { prune, reconsider, tick } from "../../../plugin/mail/upkeep.ts";
import { peersSend } from "../../../plugin/tools/send.ts";
import type { Fault } from "./faults.ts";
import { VALUES } from "./oracle.ts";
import type { World } from "./world.ts";

const MINUTE = 60_000;
export const RETENTION = { texts: 10 * MINUTE, log: 120 * MINUTE };

export interface Operation {
  weight: number;
  /** It ends the plugin's process or service, which would hide a leak. */
  restarts?: boolean;
  run(world: World, session: Peer): void;
}

const often = (weight: number, run: Operation["run"]): Operation => ({ weight, run });
const restarting = (weight: number, run: Operation["run"]): Operation => ({ weight, run, restarts: true });

const SENDS = {
  send: often(110, (world, from) => callSend(world, from, {})),
  "send and wait": often(40, (world, from) => callSend(world, from, { timeoutSeconds: 3600 })),
  converse: often(20, (world, from) => callSend(world, from, { converse: true })),
  "converse and wait": often(10, (world, from) => callSend(world, from, { converse: true, timeoutSeconds: 3600 })),
  "send and watch": often(10, (world, from) => callSend(world, from, { notifyWhenIdle: true })),
  watch: often(10, (world, from) => callSend(world, from, { notifyWhenIdle: true, message: "" })),
  "answer by tool": often(30, (world, from) => callSend(world, from, world.witness.lastGiven(from.id) ?? {})),
  post: often(25, ({ mail, witness, dice, faults }, to) => {
    const ownChild = dice.chance(0.4);
    const text = witness.compose(ownChild ? to.id : undefined, ownChild);
    const receipt = post(mail, { to: to.key, text, ownChild });
    if (!faults.crashed) witness.receipt(text, receipt);
  }),
};

const TURNS = {
  "person's turn": often(20, ({ host }, session) => host.busy(session) || host.beginTurn(session.id)),
  "tool call": often(70, ({ host, calls }, { id }) => calls.has(id) || host.showToolResult(id, "done")),
  "turn ends": often(230, (world, { id }) => world.calls.has(id) || endTurn(world, id)),
  "turn is aborted": often(10, (world, { id }) => abortTurn(world, id)),
  "wait times out": often(25, ({ calls }, { id }) => calls.get(id)?.abort()),
  "waiting turn begins": often(60, ({ host }) => {
    const turn = host.nextPending();
    if (turn) host.beginTurn(turn.session, turn);
  }),
  "waiting turn fails": often(10, ({ host, mail, dice }) => {
    const turn = host.nextPending();
    if (!turn || dice.chance(0.3)) return;
    mail.attempt("building a prompt", () =>
      mail.turns.newsFor(mail.turns.enter(turn.session, turn.run, { fresh: true })),
    );
    mail.turns.end(turn.run, turn.session, { failed: true });
  }),
  "host answers": often(60, ({ host, dice }) => host.late.splice(dice.below(host.late.length), 1)[0]?.()),
};

const by = "soak";

const PEOPLE = {
  approve: often(35, ({ mail, witness, dice }) => {
    const always = dice.chance(0.2);
    witness.decide(always ? "always" : "approve", (id) => approve(mail, id, { by, always }));
  }),
  deny: often(10, ({ mail, witness }) => witness.decide("deny", (id) => deny(mail, id, { by }))),
  "list holds": often(5, ({ mail }) => listHeld(mail)),
  "edit policy": often(20, ({ files, dice }) =>
    (files.find(({ invalid }) => invalid) ?? dice.pick(files)).rewrite(dice),
  ),
  "spoil policy": often(4, ({ files, dice }) => dice.pick(files).spoil()),
  "set inbound": often(8, ({ mail, sessionLayers, dice, witness }, { id }) => {
    const value = dice.chance(0.3) ? dice.pick(VALUES) : undefined;
    try {
      if (value) mail.store.sessionLayers.put(value, id);
      else mail.store.sessionLayers.delete(id);
    } finally {
      sessionLayers.set(id, witness.disk.sessionLayers.get(id));
    }
  }),
  "change mode": often(8, ({ dice }, { powers }) => (powers.mode = dice.pick(["guarded", "read-only", "full"]))),
  reset: often(4, (world, session) => {
    session.startedAt!++;
    abortTurn(world, session.id);
    world.mail.announce("reset", session.id);
  }),
  archive: often(1, (_, session) => (session.archived = true)),
  restore: often(15, (_, session) => (session.archived = false)),
  delete: often(1, (world, session) => {
    const { host, sessions } = world;
    sessions.splice(sessions.indexOf(session), 1);
    host.pending = host.pending.filter((turn) => turn.session !== session.id);
    host.directory.delete(session.id);
    world.addSession(session.agent);
    abortTurn(world, session.id);
  }),
};

const UPKEEP = {
  tick: often(60, (world) => {
    world.moveClock(1000 + world.dice.below(8000));
    tick(world.mail);
  }),
  reconsider: often(10, (world) => readPolicy(world)),
  "clock jumps": often(3, (world) => world.moveClock(world.dice.pick([-2, 1, 6, 6, 31, 150]) * MINUTE)),
  prune: often(2, ({ mail, witness, time }) => {
    witness.pruning(time - RETENTION.log);
    prune(mail, RETENTION);
  }),
};

const TOPICS = "COMMIT,UPDATE,DELETE,WHERE id,audit,news,turns,watches,trust,session-layers,valid-layers".split(",");

const MISHAPS = {
  "store fails": often(25, (world) => plant(world, ["error", "rollback"])),
  "host's mood changes": often(8, ({ host, dice }) => {
    host.refusesTurns = dice.chance(0.1);
    host.connected = dice.chance(0.95);
  }),
  "crash soon": restarting(8, (world) => plant(world, ["crash before", "crash after"])),
  crash: restarting(1, ({ faults }) => faults.crash()),
  reload: restarting(2, ({ simulation, mail }) => {
    simulation.restart();
    simulation.mail.turns.takeOver(mail.turns);
  }),
};

export const OPERATIONS: Record<string, Operation> = { ...SENDS, ...TURNS, ...PEOPLE, ...UPKEEP, ...MISHAPS };

export function readPolicy({ mail, sessions, files, faults }: World): void {
  mail.refreshPolicy(sessions);
  for (const file of files) file.known ||= !faults.struck;
  reconsider(mail);
}

export function endTurn({ host, witness, dice, calm }: World, session: string): void {
  host.endTurn(session, calm || dice.chance(0.2) ? "NO_REPLY" : witness.compose(session));
}

/** Half strike anywhere. The others aim at one kind of statement, so that the rare ones are met too. */
function plant({ faults, dice }: World, kinds: Fault[]): void {
  const topic = dice.chance(0.5) ? "" : dice.pick(TOPICS);
  faults.arm({
    fault: dice.pick(kinds),
    topic,
    after: dice.below(topic ? 4 : 40),
    times: dice.pick([1, 1, 1, 2, 8, 30]),
  });
}

/** The result of a tool call that is under way never reaches the model. */
function abortTurn({ host, calls }: World, session: string): void {
  calls.get(session)?.abort();
  calls.delete(session);
  host.endTurn(session);
}

function callSend(world: World, caller: Peer, args: object): void {
  const { host, calls, witness, dice, faults } = world;
  if (calls.has(caller.id) || caller.archived) return;
  if (!host.busy(caller)) host.beginTurn(caller.id);
  if (!host.inTurn(caller.id, () => true)) return;

  const request = { to: world.someone().name!, message: witness.compose(caller.id), ...args };
  const call = new AbortController();
  calls.set(caller.id, call);
  witness.calling(caller, request);
  void peersSend
    .run({ mail: world.mail, caller, signal: call.signal }, request)
    .catch((error: unknown) => host.warn("calling peers_send", error))
    .then((result) => {
      const shown = calls.get(caller.id) === call && calls.delete(caller.id) && !faults.crashed;
      witness.returned(request.message, shown ? result : undefined);
      if (shown) host.showToolResult(caller.id, JSON.stringify(result ?? "failed"));
    });
}
