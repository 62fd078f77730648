/** What can happen next, and how often. Each changes the world first, and only then lets the plugin act. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { answerByTool, callSend, endTurn, failTurn, postFromScript } from "./agents.ts";
import type { Fault } from "./faults.ts";
import { statusOf, type Letter } from "./letter.ts";
import { VALUES } from "./oracle.ts";
import type { World } from "./world.ts";

const MINUTE = 60_000;
const RETENTION = { texts: 10 * MINUTE, log: 120 * MINUTE };

export interface Operation {
  weight: number;
  /** It ends the plugin's process or service, which would hide a leak. */
  restarts?: boolean;
  run(world: World, session: Peer): void;
}

const often = (weight: number, run: Operation["run"]): Operation => ({ weight, run });
const ofRoot = (weight: number, run: Operation["run"]): Operation =>
  often(weight, (world, session) => run(world, session.parent ?? session));
const restarting = (weight: number, run: Operation["run"]): Operation => ({ weight, run, restarts: true });

const SENDS = {
  send: often(110, callSend),
  "send and wait": often(40, (world, from) => callSend(world, from, { timeoutSeconds: 3600 })),
  converse: often(20, (world, from) => callSend(world, from, { converse: true })),
  "converse and wait": often(10, (world, from) => callSend(world, from, { converse: true, timeoutSeconds: 3600 })),
  "send and watch": often(10, (world, from) => callSend(world, from, { notifyWhenIdle: true })),
  watch: often(10, (world, from) => callSend(world, from, { notifyWhenIdle: true, message: "" })),
  "answer by tool": often(30, answerByTool),
  post: often(25, postFromScript),
  "native send": often(25, ({ nativeSends }, from) => nativeSends.send(from)),
  "native steer": often(5, ({ nativeSends }, from) => nativeSends.send(from, "steer")),
  "native notification": often(5, ({ nativeSends }, from) => nativeSends.send(from, "notify")),
};

const TURNS = {
  "person's turn": often(20, ({ host }, session) => host.busy(session) || host.beginTurn(session.id)),
  "tool call": often(70, ({ host, calls }, { id }) => calls.has(id) || host.showToolResult(id, "done")),
  "turn ends": often(230, (world, { id }) => world.calls.has(id) || endTurn(world, id)),
  "turn is aborted": often(10, (world, { id }) => failTurn(world, id)),
  "model fails": often(20, (world, { id }) => failTurn(world, id, `HTTP ${world.dice.pick([400, 429, 500])}`)),
  "native turn begins": often(40, ({ nativeSends }) => nativeSends.beginNext()),
  "native turn is lost": often(2, ({ nativeSends }) => nativeSends.waiting.pop()),
  spawn: often(10, ({ subAgents }, parent) => subAgents.spawn(parent)),
  "spawn for a question, and yield": often(40, ({ subAgents, witness, host, calls, faults }, parent) => {
    if (calls.has(parent.id) || !witness.read.get(parent.id)?.some(({ asks }) => asks)) return;
    subAgents.spawn(parent);
    if (!faults.crashed) host.endTurn(parent.id, "NO_REPLY");
  }),
  "sub-agent ends": often(30, (world) => {
    const child = world.dice.pick(world.subAgents.all.filter((each) => world.host.busy(each)));
    if (child && !world.calls.has(child.id)) endTurn(world, child.id);
  }),
  "report is read": often(40, ({ subAgents }) => subAgents.readNextReport()),
  "wait times out": often(25, ({ calls }, { id }) => calls.get(id)?.abort()),
  "waiting turn begins": often(60, ({ host }) => {
    const turn = host.nextPending();
    if (turn) host.beginTurn(turn.session, turn);
  }),
  "waiting turn fails": often(10, ({ host, mail, dice }) => {
    const turn = host.nextPending();
    if (!turn || dice.chance(0.3)) return;
    mail.background.attempt("building a prompt", () =>
      mail.outbox.news.show(mail.provenance.enter(turn.session, turn.run, { fresh: true })),
    );
    mail.courier.runs.end(turn.run, turn.session, { failed: true });
  }),
  "host answers": often(60, ({ host, dice }) => host.late.splice(dice.below(host.late.length), 1)[0]?.()),
};

const PEOPLE = {
  approve: often(28, (world) => decide(world, "approve")),
  "always allow": often(7, (world) => decide(world, "always")),
  deny: often(10, (world) => decide(world, "deny")),
  "list holds": often(5, ({ mail }) => mail.holds.list()),
  "edit policy": often(20, ({ files, dice }) =>
    (files.find(({ invalid }) => invalid) ?? dice.pick(files)).rewrite(dice),
  ),
  "spoil policy": often(4, ({ files, dice }) => dice.pick(files).spoil()),
  "set inbound": ofRoot(8, ({ mail, sessionLayers, dice, witness }, session) => {
    const sql = "SELECT record FROM shelves WHERE shelf = 'session-settings' AND owner = ?";
    const stored = () => witness.disk.all<{ record: string }>(sql, session.id)[0]?.record;
    const [before, value] = [stored(), dice.chance(0.3) ? dice.pick(VALUES) : undefined];
    try {
      mail.sessionSettings.set(session, value);
    } finally {
      if (stored() !== before) sessionLayers.set(session, value);
    }
  }),
  "change mode": often(8, ({ dice }, { powers }) => (powers.mode = dice.pick(["guarded", "read-only", "full"]))),
  reset: ofRoot(4, (world, session) => {
    session.startedAt!++;
    failTurn(world, session.id);
    world.mail.events.emit("reset", session.id);
  }),
  archive: ofRoot(1, ({ host }, session) => {
    session.archived = true;
    host.unread.delete(session.id);
  }),
  restore: ofRoot(15, (_, session) => (session.archived = false)),
  delete: ofRoot(1, (world, session) => replace(world, session)),
  "delete and create again": ofRoot(2, (world, session) => replace(world, session, session.name)),
};

const UPKEEP = {
  tick: often(60, (world) => {
    world.moveClock(1000 + world.dice.below(8000));
    tick(world);
  }),
  reconsider: often(10, (world) => readPolicy(world)),
  "clock jumps": often(3, (world) => world.moveClock(world.dice.pick([-2, 1, 6, 6, 31, 150]) * MINUTE)),
  prune: often(2, ({ mail, host, witness, time }) => {
    // News, a turn's causes and unread mail are kept no longer than the log.
    witness.news.pruning(time - RETENTION.log);
    witness.read.clear();
    host.unread.clear();
    host.forgetHeard();
    mail.upkeep.prune(RETENTION);
    return mail.marks.sweep();
  }),
};

const TOPICS = [
  ...["COMMIT", "UPDATE", "DELETE", "WHERE id", "audit", "news", "turn-records", "unfinished-turns"],
  ...["inherited-sources", "exchanges", "watches", "trust", "session-settings", "valid-layers"],
];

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
    simulation.mail.provenance.takeOver(mail.provenance);
  }),
};

export const OPERATIONS: Record<string, Operation> = { ...SENDS, ...TURNS, ...PEOPLE, ...UPKEEP, ...MISHAPS };

export async function readPolicy({ mail, sessions, files, faults }: World): Promise<void> {
  mail.refreshPolicy(sessions);
  // This throws if an earlier fault still keeps the store shut, as it does until the clock moves.
  mail.store.bytes();
  for (const file of files) file.known ||= !faults.struck;
  await mail.upkeep.reconsider();
}

export function tick({ mail }: World): void {
  mail.background.singleFlight("following native sends", () => mail.native.settle());
  mail.upkeep.tick();
}

/** Deletes a session with its sub-agents, and makes another before the plugin can notice. */
function replace(world: World, session: Peer, name?: string): void {
  const { host, roots, subAgents } = world;
  const gone = [session, ...subAgents.of(session)];
  world.deleted.push(...gone);
  subAgents.forget(session);
  for (const { id } of gone.toReversed()) host.deleteSession(id);
  roots[roots.indexOf(session)] = world.create(session.agent, name);
  for (const { id } of gone) failTurn(world, id);
}

/** A person decides a hold, or now and then something that is no longer one. */
async function decide({ mail, witness, dice }: World, decision: Letter["decision"]): Promise<void> {
  const letter = dice.pick([...witness.letters.open].filter((each) => statusOf(each) === "held" || dice.chance(0.1)));
  if (!letter) return;
  letter.decision = decision;
  if (decision === "deny") await mail.holds.deny(letter.id, { by: "soak" });
  else await mail.holds.approve(letter.id, { by: "soak", always: decision === "always" });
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
