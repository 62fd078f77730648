/**
 * The one owner of sessions' marks. Only a reset or a person removes a mark. A session whose marks cannot be read
 * counts as having every mark.
 */
import { cronJobOf } from "../../policy/session-keys.ts";
import { ALL_MARKS, marksOfParty, replaces, UNTRUSTED } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Run } from "../host.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf, nameOf } from "../sessions/names.ts";
import { FileMarks } from "./files.ts";
import { JobMarks } from "./jobs.ts";
import { distinct, fromSource, withStep, type Mark, type Step } from "./mark.ts";
import { MarkedTitles } from "./titles.ts";

/** A mark that has ended is kept this long, for the answers and reports that were written under it. */
const KEEP_ENDED_MS = 2 * 24 * 3_600_000;

/**
 * A mark on one generation of one session. A row without `mark` records that the session has inherited its origin's
 * marks.
 */
interface Row {
  session: string;
  key: string;
  mark?: Mark;
  at: number;
  createdAt?: number;
  startedAt?: number;
  endedAt?: number;
  /**
   * The marked text is only in a notice in the session's transcript, so the mark applies to readers of the transcript.
   */
  quoted?: boolean;
}

export class Marks {
  readonly jobs: JobMarks;
  readonly files: FileMarks;
  readonly titles: MarkedTitles;
  readonly #ports: Base;
  readonly #rows: KeyValueTable<Row>;
  /** By session, the runs that are being given its words outside any message. */
  readonly #readers = new Map<string, { run: Run; reader: Peer; did: string }[]>();

  constructor(ports: Base) {
    this.#ports = ports;
    const own = { ...ports, marks: this };
    this.jobs = new JobMarks(own);
    this.files = new FileMarks(own);
    this.titles = new MarkedTitles(own);
    this.#rows = ports.store.table("marks");
  }

  /** With `since`, the marks that a reset has ended after that time count too. */
  of(session: Peer, since = Infinity): Mark[] {
    const step = this.#step(session, "is a session that the policy marks");
    const read = (): Mark[] => {
      const own = session.gateway ? [] : this.#rows.all(session.id);
      const counts = (row: Row): boolean =>
        !row.quoted && (isLive(row, session) || (row.endedAt ?? session.startedAt ?? 0) >= since);
      const byKind = fromSource(
        [session, session.sideOf ?? []].flat().flatMap((one) => this.#ports.policy.marksOf(one)),
        step,
      );
      return distinct([...marksIn(own.filter(counts)), ...this.#inherited(session, own), ...byKind]);
    };
    return (
      this.#ports.background.attempt("reading marks", read) ??
      fromSource([ALL_MARKS], { ...step, did: "has marks that cannot be read" })
    );
  }

  /** A side session's answer goes without the marks that came only from its asker, as long as the asker still has them. */
  ofAnswer(marks: Mark[], asker: Peer): Mark[] {
    const askers = this.namesOf(asker);
    return marks.filter(({ name, fromAsker }) => !(fromAsker && askers.includes(name)));
  }

  namesOf(session: Peer): string[] {
    return this.of(session).map(({ name }) => name);
  }

  /** The ids of the sessions that have stored marks, or lately had some. */
  sessions(): string[] {
    return [...new Set(this.#rows.all().flatMap(({ session, mark }) => (mark ? session : [])))];
  }

  /** Call it before the text can reach the session's model. A fault is thrown. */
  add(session: Peer, marks: Mark[]): void {
    const { store, provenance } = this.#ports;
    const isNew = (mark: Mark): boolean => {
      const row = this.#rows.get(session.id, keyOf(session, mark));
      return !row || row.endedAt !== undefined;
    };
    const added = distinct(marks).filter(isNew);
    if (added.length === 0) return;
    store.transaction(() => {
      // The host shows a job's latest run as the job's own session.
      const { jobId, createdAt, startedAt } = session;
      for (const id of jobId ? [session.id, jobId] : [session.id]) {
        for (const mark of added) this.#put({ id, createdAt, startedAt }, keyOf(session, mark), mark);
        for (const { run, reader, did } of this.#readers.get(id) ?? [])
          if (provenance.current(run.session) === run) this.addRead(reader, added, did);
      }
    });
  }

  /** The session is itself the source of these marks. */
  addSource(session: Peer, names: string[], did: string): void {
    this.#ports.tasks.noteMarks(session.id, names);
    this.add(session, fromSource(names, this.#step(session, did)));
  }

  addStranger(session: Peer, did: string): void {
    this.#ports.tasks.noteMarks(session.id, [UNTRUSTED]);
    this.add(session, [{ name: UNTRUSTED, steps: [this.#step(session, did)], stranger: true }]);
  }

  /** The session is about to be shown text that has these marks, such as a file's or a job's result. */
  addCarried(session: Peer, marks: Mark[], did: string): void {
    this.add(session, withStep(marks, this.#step(session, did)));
  }

  /** The same for text that a call of the session's gives it, and that its task has therefore just read. */
  addRead(session: Peer, marks: Mark[], did: string): void {
    this.#ports.tasks.noteMarks(
      session.id,
      marks.map(({ name }) => name),
    );
    this.addCarried(session, marks, did);
  }

  /** The session is about to be shown these messages. */
  addFrom(session: Peer, messages: Message[]): void {
    for (const { sender, task, taskFacts, call } of messages) {
      // A session that runs any command could do by itself whatever its old marks might make another do.
      const isExempt = sender.class === "bypassing" && !sender.doubted && !sender.confined;
      const fresh = [...(isExempt ? [] : marksOfParty(sender)), ...(taskFacts?.marks ?? [])];
      if (!call) this.#ports.tasks.noteMarks(session.id, fresh, task);
    }
    const carried = ({ at, from, to, sender, marks, confined }: Message): Mark[] => {
      const step = { at, session: from.name, did: `wrote to ${to.name}` };
      const passed = marks ? withStep(marks, step) : fromSource(marksOfParty(sender), step);
      return passed.map((mark) => ({ ...mark, fromAsker: confined }));
    };
    // A call's arguments are the session's own words.
    this.add(session, messages.filter(({ call }) => !call).flatMap(carried));
  }

  /** Text with these marks is about to be put into a session's transcript, where its own model does not see it. */
  addQuoted(session: Peer, marks: Mark[]): void {
    const { id, createdAt, startedAt } = session;
    this.#ports.store.transaction(() => {
      for (const { name, steps } of marks) {
        const [mark, key] = [{ name, steps }, `quoted ${keyOf(session, { name, steps })}`];
        this.#rows.put(
          { session: id, key, mark, at: this.#ports.host.now(), createdAt, startedAt, quoted: true },
          id,
          key,
        );
      }
    });
  }

  /** The gateway's own tools show a transcript with its notices, to the session itself too. */
  addNoticeReader(reader: Peer, source: Peer, did: string): void {
    const quoted = this.#rows.all(source.id).filter((row) => row.quoted && isLive(row, source));
    this.addRead(reader, marksIn(quoted), did);
  }

  /**
   * Records that a turn reads another session's words. Until the turn ends, the reader also gets each new mark of
   * `source`.
   */
  addReader(reader: Peer, source: Peer, did: string): void {
    if (reader.id === source.id) return;
    this.addRead(reader, this.of(source), did);
    const run = this.#ports.provenance.current(reader.id);
    const others = this.#readers.get(source.id)?.filter((other) => other.run !== run) ?? [];
    if (run) this.#readers.set(source.id, [...others, { run, reader, did }]);
  }

  /** For a sub-agent's report. The sub-agent may have been deleted already, so all the marks that it had count. */
  addReport(parent: Peer, child: string): void {
    this.addCarried(parent, this.everOf(child), "read a sub-agent's report");
  }

  /** The marks that a session has or lately had, even if it has been deleted. */
  everOf(session: string): Mark[] {
    return marksIn(this.#rows.all(session).filter(({ quoted }) => !quoted));
  }

  /**
   * Stores the marks that a session has by its kind or origin, so that its sub-agents, forks and reports get them too.
   */
  turnStarts(session: Peer): void {
    this.#settle(session);
    this.#review(session.id, session);
    this.add(
      session,
      this.of(session).filter(({ name }) => name !== ALL_MARKS),
    );
  }

  turnEnded(run: Run): void {
    for (const [source, readers] of this.#readers) {
      const left = readers.filter((one) => one.run !== run);
      if (left.length > 0) this.#readers.set(source, left);
      else this.#readers.delete(source);
    }
  }

  /** Removes a session's stored marks, or `only` one, and gives their names. Marks that it has passed on stay. */
  async clear(session: Peer, by: string, only?: string): Promise<string[]> {
    const { store, ledger, host } = this.#ports;
    const everyone = await host.directory.all();
    return store.transaction(() => {
      for (const heir of everyone) this.#settle(heir);
      const rows = this.#rows.all(session.id).filter(({ mark }) => mark && mark.name === (only ?? mark.name));
      for (const { key } of rows) this.#rows.delete(session.id, key);
      const names = distinct(marksIn(rows)).map(({ name }) => name);
      if (rows.length > 0)
        ledger.log({ event: "marks", to: addressOf(session), by, detail: `cleared ${names.join(", ")}` });
      return names;
    });
  }

  /** Notes which marks have ended with their session or its generation, and forgets those that ended long ago. */
  async sweep(): Promise<void> {
    const { store, host, provenance } = this.#ports;
    const owners = new Set(this.#rows.all().map(({ session }) => session));
    if (owners.size === 0) return;
    const began = host.now();
    const everyone = new Map((await host.directory.all()).map((session) => [session.id, session]));
    // The host lists neither an incognito session nor a job's run, which it stores only as its job.
    for (const id of [...owners].filter((one) => !everyone.has(one))) {
      const session = everyone.get(cronJobOf(id) ?? "") ?? (await host.directory.get(id));
      if (session) everyone.set(id, session);
    }
    store.transaction(() => {
      for (const heir of everyone.values()) this.#settle(heir);
      // An agent that is out of the config shows no sessions, and may come back with all of them.
      const agents = new Set([...everyone.values()].map(({ agent }) => agent));
      // A turn can be under way before its session is stored, or after a later run has reset its job's.
      const settled = [...owners].filter((id) => agents.has(id.split(":")[1]!) && !provenance.current(id));
      for (const id of settled) this.#review(id, everyone.get(id), began);
      for (const { session, key, endedAt = Infinity } of this.#rows.all()) {
        if (host.now() - endedAt > KEEP_ENDED_MS) this.#rows.delete(session, key);
      }
    });
  }

  /**
   * A sub-agent or a fork inherits the marks that its origin had at its creation. No hook reports a fork, so they are
   * computed.
   */
  #inherited(session: Peer, own: Row[]): Mark[] {
    const origin = originOf(session);
    if (!origin || own.some((row) => !row.mark && !replaces(session, row.createdAt))) return [];
    const { createdAt: born = Infinity } = session;
    const resetAt = (row: Row): number | undefined =>
      origin.session && !isLive(row, origin.session) ? origin.session.startedAt : undefined;
    const theirs = this.#rows.all(origin.id);
    const rows = theirs.filter(
      (row) => !row.quoted && row.at <= born && born <= (row.endedAt ?? resetAt(row) ?? Infinity),
    );
    // An origin that has had no turn has not stored its own inheritance yet.
    const handedDown = origin.session ? this.#inherited(origin.session, theirs) : [];
    const did = session.forkOf ? "began as its fork" : "was spawned by it";
    return withStep([...marksIn(rows), ...handedDown], {
      ...this.#step(session, did),
      at: session.createdAt ?? this.#ports.host.now(),
    });
  }

  /** Stores inherited marks as of the session's creation, so that its own sub-agents and forks inherit them too. */
  #settle(session: Peer): void {
    const inherited = originOf(session) ? this.#inherited(session, this.#rows.all(session.id)) : [];
    if (inherited.length === 0) return;
    this.#ports.store.transaction(() => {
      for (const mark of distinct(inherited)) this.#put(session, keyOf(session, mark), mark, session.createdAt);
      this.#put({ ...addressOf(session), createdAt: session.createdAt }, "settled");
    });
  }

  /** Ends the rows that were stored before `readAt` and are no longer the session's, and ties the others to its generation. */
  #review(id: string, session: Peer | undefined, readAt = Infinity): void {
    for (const row of this.#rows.all(id)) {
      if (row.endedAt !== undefined || row.at >= readAt) continue;
      if (!session || !isLive(row, session)) {
        this.#rows.put({ ...row, endedAt: session?.startedAt ?? this.#ports.host.now() }, id, row.key);
      } else if (row.mark && row.startedAt === undefined && session.startedAt !== undefined) {
        this.#rows.put({ ...row, createdAt: session.createdAt, startedAt: session.startedAt }, id, row.key);
      }
    }
  }

  #put(
    { id, createdAt, startedAt }: Pick<Peer, "id" | "createdAt" | "startedAt">,
    key: string,
    mark?: Mark,
    at = this.#ports.host.now(),
  ): void {
    this.#rows.put({ session: id, key, mark, at, createdAt, startedAt }, id, key);
  }

  #step(session: Peer, did: string): Step {
    return { at: this.#ports.host.now(), session: nameOf(session), did };
  }
}

/** A rewind and a compaction keep `startedAt`, and a reset does not. */
function isLive({ endedAt, createdAt, startedAt }: Row, session: Peer): boolean {
  return (
    endedAt === undefined &&
    !replaces(session, createdAt) &&
    (startedAt === undefined || startedAt === session.startedAt)
  );
}

function keyOf({ createdAt, startedAt }: Peer, { name, fromAsker, stranger }: Mark): string {
  return `${name} ${createdAt} ${startedAt}${fromAsker ? " lent" : ""}${stranger ? " stranger" : ""}`;
}

function marksIn(rows: Row[]): Mark[] {
  return rows.flatMap(({ mark }) => mark ?? []);
}

function originOf({ forkOf, parent }: Peer): Peer["forkOf"] {
  return forkOf ?? (parent && { id: parent.id, session: parent });
}
