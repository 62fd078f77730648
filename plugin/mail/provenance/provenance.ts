/**
 * The one owner of what each turn has read. A fact is noted in memory before it is stored, and a question that the
 * store cannot answer throws, so that a fault never makes a turn look cleaner than it is.
 */
import { LRUCache } from "lru-cache";
import type { Party } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";
import { isInFlight, placementOf } from "../delivery/state.ts";
import type { Run } from "../host.ts";
import type { Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Spent } from "../task.ts";
import { Chains } from "./chains.ts";
import { JobChains } from "./jobs.ts";
import { arrivingAt, placeAfter, type Place } from "./place.ts";
import { inChain, isEmpty, merge, NO_SOURCES, sourcesIn, type Sources } from "./sources.ts";
import { Wakes, type Wake } from "./wakes.ts";

/** The host may retry a run that it has reported as ended, so its turn is kept in memory this long. */
const LINGER_MS = 5 * 60_000;

/** The facts about a turn that must survive a crash, because the host resumes the turn afterwards. */
interface TurnRecord {
  sources: Sources;
  /** The ids of the messages that it was handed. */
  messages: string[];
  /**
   * The turn has read a peer's words and may have an owner's rights, so its owner-only tools must ask a person first.
   */
  hasPeerInput: boolean;
  /** Its task began in it. */
  isFirst?: boolean;
}

interface Turn {
  run: Run;
  record: TurnRecord;
  /** It runs without `exec`, whatever its session has. */
  lacksExec?: boolean;
  /** The messages that it had been handed at its latest model call. Some runtimes report no such calls. */
  atModelCall?: string[];
  endedAt?: number;
  /** What it has used that its task has yet to count. */
  spent?: Spent;
  /** The marks of the text that it has taken in, which become its task's. */
  marks?: Set<string>;
}

const BLANK: TurnRecord = { sources: NO_SOURCES, messages: [], hasPeerInput: false };

/**
 * The kinds of sources that are saved for a session's later use. `task` is for its first turn, and `last-words` is for
 * a quote of its last words. The turn that its report starts gets both `report` (what the session had read) and `spawn`
 * (what led to its spawn). Until its first report is read, `unreported` gathers what each of its turns has read,
 * because a later turn may end first, or a crash may keep one from ending.
 */
type InheritedKind = "task" | "spawn" | "report" | "unreported" | "last-words";

export class Provenance {
  readonly chains: Chains;
  readonly jobs: JobChains;
  readonly wakes: Wakes;
  readonly #ports: Core;
  /** By session and run, each turn that has read something. */
  readonly #records: KeyValueTable<TurnRecord>;
  /** By session, the run of such a turn until it ends. */
  readonly #unfinished: KeyValueTable<string>;
  readonly #inherited: KeyValueTable<Sources>;
  /** The sessions whose current or next turn has read something that a fault kept from being noted. */
  #unknown = new Set<string>();
  /** By session, what its report must carry and the store failed to take. */
  #unsaved = new LRUCache<string, Sources>({ max: 1000 });
  #byRun = new Map<string, Turn>();
  #bySession = new Map<string, Turn>();

  constructor(ports: Core) {
    this.#ports = ports;
    this.chains = new Chains(ports);
    this.jobs = new JobChains(ports, (run, chain) => this.#noteChain(run, chain));
    this.wakes = new Wakes(ports);
    this.#records = ports.store.table("turn-records", { expires: true });
    this.#unfinished = ports.store.table("unfinished-turns", { expires: true });
    this.#inherited = ports.store.table("inherited-sources", { expires: true });
  }

  /** Goes on following the turns that were under way when the config was reloaded. */
  takeOver(previous: Provenance): void {
    this.#unknown = previous.#unknown;
    this.#unsaved = previous.#unsaved;
    this.#byRun = previous.#byRun;
    this.#bySession = previous.#bySession;
  }

  /**
   * Call this at any sign that a run is under way. A session's first run after a start may be an interrupted run that
   * continues under a new id. Unless the run is known to be `fresh`, it inherits what the interrupted run had read. It
   * also inherits that run's open questions, unless `mayAnswer` is false.
   */
  enter(session: string, id: string, { fresh = false, mayAnswer = true } = {}): Run {
    const known = this.#byRun.get(id);
    const found = known ? undefined : this.#recover(session, id, !fresh && !this.#bySession.has(session));
    const turn = known ?? { run: { session, id }, record: found!.record };
    turn.endedAt = undefined;
    this.#byRun.set(id, turn);
    this.#bySession.set(session, turn);
    // After another crash, the run that resumes this turn must not be taken for one that resumes the earlier turn.
    if (fresh && found?.isSuperseded) this.#unfinished.delete(session);
    if (found?.cutOff && mayAnswer) this.#ports.events.emit("turn-resumed", turn.run, found.cutOff);
    return turn.run;
  }

  /**
   * Ends the run in memory, whatever the store says, and returns it if it was under way. `saveEnd` then stores the end.
   */
  end(id: string, session?: string): Run | undefined {
    // A run that ends before it began must not take the place of the one that is under way.
    if (!this.#byRun.has(id) && session && !this.current(session)) this.enter(session, id);
    const turn = this.#byRun.get(id);
    if (!turn || turn.endedAt !== undefined) return undefined;
    turn.endedAt = this.#ports.host.now();
    this.#unknown.delete(turn.run.session);
    return turn.run;
  }

  saveEnd(run: Run): void {
    const { session } = run;
    const { record } = this.#turn(run);
    const hasRead = !isEmpty(record.sources);
    if (!hasRead && !this.#unfinished.get(session) && !this.#inherited.get(session, "last-words")) return;
    this.#saveForReport(session, record.sources, () => {
      if (hasRead) this.#records.put(record, session, run.id);
      // Save this for every session. A report could start its turn before a lookup of the session's parent had
      // finished.
      this.#saveForChild(record.sources, session, "report");
      if (hasRead) this.#addToUnreported(run);
      if (this.#bySession.get(session)?.run !== run) return;
      this.#unfinished.delete(session);
      this.#inherited.delete(session, "last-words");
      this.#saveForChild(record.sources, session, "last-words");
    });
  }

  forgetEnded(): void {
    for (const { run, endedAt = Infinity } of this.#byRun.values()) {
      if (this.#ports.host.now() - endedAt < LINGER_MS) continue;
      this.#byRun.delete(run.id);
      if (this.#bySession.get(run.session)?.run === run) this.#bySession.delete(run.session);
    }
  }

  /** The session's run that is under way. */
  current(session: string): Run | undefined {
    const turn = this.#bySession.get(session);
    return turn?.endedAt === undefined ? turn?.run : undefined;
  }

  /** The runs that are under way. */
  running(): Run[] {
    return [...this.#bySession.values()].flatMap(({ run, endedAt }) => (endedAt === undefined ? run : []));
  }

  /** Where a run stands in its task. It reads no store. */
  placeOf(run?: Run): Place | undefined {
    return run && this.#byRun.get(run.id)?.record.sources.place;
  }

  isFirstOfTask(run: Run): boolean {
    return this.#byRun.get(run.id)?.record.isFirst === true;
  }

  /** A task begins in this run. */
  beginTask(run: Run, task: string): void {
    const turn = this.#turn(run);
    turn.record = { ...turn.record, sources: { ...turn.record.sources, place: { task, causes: [] } }, isFirst: true };
    this.save(run);
  }

  /** What a run has used that its task has yet to count. It is kept in memory, for the caller to add to. */
  spentBy(run: Run): Spent {
    return (this.#turn(run).spent ??= { modelCalls: 0, tools: {} });
  }

  /** The marks that a run has taken in. They are kept in memory, for the caller to add to. */
  marksOf(run: Run): Set<string> {
    return (this.#turn(run).marks ??= new Set());
  }

  /** The session of a run that has been seen before. */
  sessionOf(run: string): string | undefined {
    return this.#byRun.get(run)?.run.session;
  }

  /**
   * What a session's turn has read. If a store fault hid the turn from the plugin, this is all that it may have read.
   */
  sourcesOf(session: Peer): Sources {
    if (this.#unknown.has(session.id)) throw new Error("a fault kept the plugin from noting what this turn has read");
    const run = this.current(session.id);
    if (run) return this.sourcesOfRun(run);
    return this.#ports.host.busy(session) ? this.#recover(session.id, "unknown", true).record.sources : NO_SOURCES;
  }

  /** The same for any run, also one that has ended. */
  sourcesOfRun({ session, id }: Run): Sources {
    return (this.#byRun.get(id)?.record ?? this.#records.get(session, id) ?? BLANK).sources;
  }

  /** What the session's last turn had read, and so what its last words may repeat. */
  sourcesOfLastWords(session: string): Sources {
    const cutOff = this.#unfinished.get(session);
    const inMemory = this.#bySession.get(session)?.record.sources;
    const stored = cutOff ? this.sourcesOfRun({ session, id: cutOff }) : this.#inherited.get(session, "last-words");
    return merge(inMemory ?? NO_SOURCES, stored ?? NO_SOURCES);
  }

  messagesOf(run: Run): string[] {
    return this.#turn(run).record.messages;
  }

  /** The host may try a run again on another runtime, which need not report its model calls. */
  noteAttempt(run: Run): void {
    this.#turn(run).atModelCall = undefined;
  }

  noteModelCall(run: Run): void {
    this.#turn(run).atModelCall = this.messagesOf(run);
    this.spentBy(run).modelCalls++;
  }

  /** Whether the run is known to have been handed this message after its latest model call. */
  awaitsModelCall(run: Run, message: string): boolean {
    return this.#byRun.get(run.id)?.atModelCall?.includes(message) === false;
  }

  hasPeerInput(run: Run): boolean {
    return this.#turn(run).record.hasPeerInput;
  }

  /** A session as a sender. A turn that lacks `exec`, such as a guest's, sends as `prompting`. */
  asSender(author: string, party: Party, run = this.current(author)): Party {
    if (!run || !this.#turn(run).lacksExec) return party;
    const powers = party.powers?.filter((power) => power !== "commands");
    return { ...party, class: party.class === "bypassing" ? "prompting" : party.class, powers };
  }

  noteExec(run: Run, hasExec: boolean): void {
    this.#turn(run).lacksExec = !hasExec;
  }

  /** A run that someone else started is about to be shown these messages, or other text with these sources. */
  noteInput(run: Run, messages: Message[], sources = sourcesIn(messages)): void {
    this.noteOpening(run, messages, { ...sources, place: undefined });
  }

  /** The same for a run that was started for them, and so belongs to their task. */
  noteOpening(run: Run, messages: Message[], sources = sourcesIn(messages)): void {
    const turn = this.#turn(run);
    turn.record = { ...withInput(turn.record, messages, sources), hasPeerInput: true };
    this.save(run);
  }

  /** The run is a step in this chain, though it has read no message. */
  #noteChain(run: Run, chain: string): void {
    const turn = this.#turn(run);
    turn.record = withInput(turn.record, [], inChain(NO_SOURCES, chain));
    this.save(run);
  }

  /** What the spawning turn has read goes with the work that it gives to a sub-agent, and comes back with the report. */
  noteSpawn(parent: Run, child: string, read = this.sourcesOfRun(parent)): void {
    const sources = {
      ...read,
      place: read.place && placeAfter(read.place, { id: child, by: parent.session, run: parent.id }),
    };
    if (isEmpty(sources)) return this.#inherited.put(NO_SOURCES, child, "unreported");
    this.noteFault(child);
    this.#saveForReport(child, sources, () => {
      this.#inherited.put(NO_SOURCES, child, "unreported");
      this.#saveForChild(sources, child, "task");
      this.#saveForChild(sources, child, "spawn");
    });
    // The child's turn may have begun already.
    const run = this.current(child);
    if (run) this.noteTask(run);
    this.#unknown.delete(child);
  }

  /** Records a fault. The session can send nothing until its turn ends. */
  noteFault(session: string): void {
    this.#unknown.add(session);
  }

  /** The run may be a sub-agent's first. */
  noteTask(run: Run): void {
    if (this.#inherit(run, run.session, "task")) this.#inherited.delete(run.session, "task");
  }

  noteReport(run: Run, child: string): void {
    const unsaved = this.#unsaved.get(child);
    if (unsaved) this.#takeIn(run, unsaved);
    this.#unsaved.delete(child);
    this.#inherit(run, child, "spawn");
    this.#inherit(run, child, "report");
    if (this.#inherit(run, child, "unreported")) this.#inherited.delete(child, "unreported");
  }

  /** Where a sub-agent stands in the task that it was spawned for. The last cause is its spawn. */
  spawnOf(child: string): Place | undefined {
    return this.#inherited.get(child, "spawn")?.place;
  }

  hasReported(child: string): boolean {
    return this.#inherited.get(child, "unreported") === undefined;
  }

  /** The host has started this run for work that an earlier run left in the background. */
  noteWake(run: Run, wake: Wake): void {
    this.#takeIn(run, wake.sources);
  }

  /** A run that has yet to start is to go on with the turn that had these messages. */
  noteReminder({ session, id }: Run, messages: Message[]): void {
    const places = messages.map(placementOf);
    const cutOff = this.#records.get(session, places[0]?.run) ?? BLANK;
    const hasPeerInput = cutOff.hasPeerInput || !places.every(({ opens }) => opens);
    // The run is there for the messages, even if they had joined another task's turn.
    const sources = { ...cutOff.sources, place: sourcesIn(messages).place };
    this.#records.put({ ...cutOff, sources, hasPeerInput, isFirst: undefined }, session, id);
  }

  /** A run that has yet to start may have an owner's rights, and a prompt that no person wrote. */
  expectPeerInput({ session, id }: Run): void {
    this.#records.put({ ...BLANK, hasPeerInput: true }, session, id);
  }

  save(run: Run): void {
    this.#ports.store.transaction(() => {
      this.#records.put(this.#turn(run).record, run.session, run.id);
      this.#unfinished.put(run.id, run.session);
      this.#addToUnreported(run);
    });
  }

  #addToUnreported(run: Run): void {
    const unreported = this.#inherited.get(run.session, "unreported");
    if (unreported) this.#saveForChild(merge(unreported, this.#turn(run).record.sources), run.session, "unreported");
  }

  #turn({ id }: Run): Turn {
    const turn = this.#byRun.get(id);
    if (!turn) throw new Error(`the run ${id} is not being followed`);
    return turn;
  }

  #saveForChild(sources: Sources, session: string, kind: InheritedKind): void {
    if (!isEmpty(sources)) this.#inherited.put(sources, session, kind);
  }

  #inherit(run: Run, session: string, kind: InheritedKind): boolean {
    const sources = this.#inherited.get(session, kind);
    if (sources) this.#takeIn(run, sources);
    return sources !== undefined;
  }

  #takeIn(run: Run, sources: Sources): void {
    const turn = this.#turn(run);
    const arrived = { ...sources, place: sources.place && arrivingAt(run.session, sources.place) };
    // A parent's own words do not count as a peer's when they come back to the parent.
    turn.record = { ...withInput(turn.record, [], arrived), hasPeerInput: turn.record.hasPeerInput || sources.foreign };
    this.save(run);
  }

  /** If the store fails, the session's report still carries these sources, for as long as this process runs. */
  #saveForReport(session: string, sources: Sources, save: () => void): void {
    try {
      this.#ports.store.transaction(save);
    } catch (error) {
      this.#unsaved.set(session, merge(this.#unsaved.get(session) ?? NO_SOURCES, sources));
      throw error;
    }
  }

  /** What the store says that a run has read, and the run whose turn it resumes. */
  #recover(
    session: string,
    id: string,
    mayResume: boolean,
  ): { record: TurnRecord; cutOff?: string; isSuperseded: boolean } {
    const inFlight = this.#ports.store.messages.unsettled(session).filter(isInFlight);
    const unfinished = this.#unfinished.get(session);
    const own = inFlight.filter((message) => placementOf(message).run === id);
    const resumes = mayResume && own.length === 0;
    const earlier = unfinished === id ? undefined : unfinished;
    const cutOff = resumes ? earlier : undefined;
    const saved = cutOff || unfinished === id || own.length > 0 ? this.#records.get(session, cutOff ?? id) : undefined;
    // It is not yet known whether the other runs' messages reached the interrupted run, so they count as read too.
    const read = resumes ? inFlight.filter((message) => placementOf(message).run) : own;
    const { place } = sourcesIn(read.filter((message) => placementOf(message).opens));
    const record = withInput(saved ?? BLANK, read, { ...sourcesIn(read), place });
    return { record, cutOff, isSuperseded: earlier !== undefined && !resumes };
  }
}

function withInput(record: TurnRecord, messages: Message[], sources = sourcesIn(messages)): TurnRecord {
  const ids = new Set([...record.messages, ...messages.map(({ id }) => id)]);
  return { ...record, sources: merge(record.sources, sources), messages: [...ids] };
}
