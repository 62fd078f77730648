/** The mail of one gateway: its modules, wired together. Each is a folder, whose first class is its API. */
import type { PolicyMemory } from "../policy/live-layer.ts";
import type { Policy } from "../policy/policy.ts";
import { rootOf, type Session } from "../policy/session.ts";
import type { KeyValueTable } from "../store/key-value-table.ts";
import { Background } from "./background.ts";
import { Confinement } from "./confine/confinement.ts";
import { Control } from "./control/control.ts";
import { Judge } from "./decision/judge.ts";
import { Courier } from "./delivery/courier.ts";
import { Events } from "./events.ts";
import { Holds } from "./holds/holds.ts";
import type { Host } from "./host.ts";
import { Ledger } from "./ledger/ledger.ts";
import type { MessageTable } from "./ledger/message-table.ts";
import { checkStore, type StoreFinding } from "./ledger/store-health.ts";
import { Store } from "./ledger/store.ts";
import type { TextIndex } from "./ledger/text-index.ts";
import { Marks } from "./marks/marks.ts";
import { endedUndelivered, readerOf } from "./message.ts";
import { NativeSends } from "./native/sends.ts";
import { Outbox } from "./outbox/outbox.ts";
import type { Place } from "./provenance/place.ts";
import { Provenance } from "./provenance/provenance.ts";
import { Questions } from "./questions/questions.ts";
import { Replies } from "./replies/replies.ts";
import { Sender } from "./send/sender.ts";
import type { Directory, Peer } from "./sessions/directory.ts";
import { SessionSettings } from "./sessions/settings.ts";
import { Tasks } from "./tasks/tasks.ts";
import { Upkeep } from "./upkeep.ts";

/** Records that a part outside this folder keeps for itself. */
export type Table<T> = KeyValueTable<T>;

export interface LivePolicy extends Policy {
  /** Reads changed layers again: all of them, or those that bear on these sessions. Says whether any changed. */
  refresh(sessions?: Session[]): boolean;
}

export interface MailOptions<P> {
  /** The store's file. */
  file: string;
  host: Host;
  policy(memory: PolicyMemory): P;
}

export class Mail<P extends LivePolicy = LivePolicy> {
  readonly host: Host;
  readonly policy: P;
  /** Only this folder may use it. */
  readonly store: Store;
  readonly texts: TextIndex;
  readonly messages: Pick<MessageTable, "get" | "text" | "open" | "unsettled" | "inOrder" | "activeSince">;
  readonly sessionSettings: SessionSettings;
  readonly background = new Background((doing, error) => this.host.warn(doing, error));
  readonly events: Events;
  /** Every session that can be addressed, here and elsewhere. A side session is found only by its id. */
  readonly directory: Directory = {
    get: async (id) => (await this.host.directory.get(id)) ?? this.directory.remote?.get(id),
    all: async () => this.#addressable(await this.host.directory.all()),
    indexed: async () => this.#addressable(await this.host.directory.indexed()),
    revision: () => this.host.directory.revision(),
  };

  // The modules. Each uses only those above it.
  readonly provenance: Provenance;
  readonly tasks: Tasks;
  readonly outbox: Outbox;
  readonly ledger: Ledger;
  readonly questions: Questions;
  readonly marks: Marks;
  readonly confine: Confinement;
  readonly judge: Judge;
  readonly holds: Holds;
  readonly courier: Courier;
  readonly sender: Sender;
  readonly replies: Replies;
  readonly native: NativeSends;
  readonly control: Control;
  readonly upkeep: Upkeep;

  constructor(options: MailOptions<P>) {
    const host = (this.host = options.host);
    const store = (this.store = new Store(options.file, () => host.now()));
    const { directory, background, refreshPolicy } = this;
    const events = (this.events = new Events(store, background));
    const sessionSettings = (this.sessionSettings = new SessionSettings({ store, directory }));
    this.messages = store.messages;
    this.texts = store.texts;
    const validLayers = store.table<string>("valid-layers");
    const policy = (this.policy = options.policy({
      lastValid: (key) => validLayers.get(key),
      keepValid: (key, json) => validLayers.put(json, key),
      mayRollBack: () => store.inTransaction,
      sessionInbound: (session) => sessionSettings.get(session),
    }));
    const isAwaited = (message: string): boolean => this.replies.waiters.has(message);

    const watchedBy = (session: string): Place[] =>
      this.replies.watches.all().flatMap(({ asker, sources }) => (asker.id === session && sources.place) || []);
    const core = { store, policy, host, directory, background, events, refreshPolicy, isAwaited, watchedBy };
    const provenance = (this.provenance = new Provenance(core));
    const tasks = (this.tasks = new Tasks({ ...core, provenance }));
    const outbox = (this.outbox = new Outbox({ ...core, provenance, tasks }));
    const ledger = (this.ledger = new Ledger({ ...core, provenance, tasks, outbox }));
    const base = { ...core, provenance, tasks, outbox, ledger };
    const questions = (this.questions = new Questions(base));
    const marks = (this.marks = new Marks(base));
    const confine = (this.confine = new Confinement({ ...base, marks }));
    const judge = (this.judge = new Judge({ ...base, marks, confine }));
    const holds = (this.holds = new Holds({ ...base, confine, judge }));
    const courier = (this.courier = new Courier({ ...base, questions, marks, confine, holds }));
    const sending = { ...base, questions, marks, confine, judge, holds };
    const sender = (this.sender = new Sender(sending));
    const replies = (this.replies = new Replies({ ...sending, courier, sender }));
    this.native = new NativeSends({ ...sending, courier, sender });
    const control = (this.control = new Control({ ...sending, courier, sender, replies }));
    this.upkeep = new Upkeep({ ...sending, courier, replies, control, sessionSettings });
    this.#listen();
  }

  /** Takes up any edit of the policy, and has waiting mail judged again if there was one. */
  readonly refreshPolicy = (sessions?: Session[]): void => {
    if (!this.policy.refresh(sessions)) return;
    // All mail is judged again, so no folder's layers may be left out of date.
    if (sessions) this.policy.refresh();
    this.background.start("judging waiting mail again", () => this.upkeep.reconsider());
  };

  /** Throws what would stop a write. Unlike `checkStore`, it is cheap enough to call every few seconds. */
  probeStore(): void {
    this.store.probe();
  }

  checkStore(): Promise<StoreFinding[]> {
    return checkStore(this.store);
  }

  /** For a simulation, which no power cut can hit and which would spend most of its time waiting for the disk. */
  skipSyncs(): void {
    this.store.run("PRAGMA synchronous = OFF");
  }

  table<T>(name: string): Table<T> {
    return this.store.table(name);
  }

  /** All that `work` writes is on disk when this returns, or none of it is. */
  transaction<T>(work: () => T): T {
    return this.store.transaction(work);
  }

  /** Runs `action` once what has been written is on disk, and never if it is rolled back. */
  afterCommit(action: () => void): void {
    this.store.afterCommit(action);
  }

  /** As abrupt as a crash, and as safe: whoever opens the store next finds out what was in flight. */
  stop(): void {
    this.background.stop();
    this.background.attempt("logging floods", () => this.ledger.logFloods({ all: true }));
    this.replies.waiters.releaseAll();
    this.holds.calls.waits.endAll();
    this.store.close();
  }

  /** A module hears of what happens in a later one only through these events. */
  #listen(): void {
    const { events, courier } = this;
    const { waiters, finalTexts, watches } = this.replies;
    events.on("message", (message) => waiters.messageMoved(message));
    events.on("message", (message) => {
      const [{ id, status, delivery, call }, reader] = [message, readerOf(message)];
      if (call && status !== "held") this.holds.calls.waits.end(id);
      if (call && endedUndelivered(message)) finalTexts.callEnded(message);
      if (status === "queued") courier.schedule(reader);
      if (status === "delivered") courier.releaseSlot(reader);
      if (status === "delivered" && delivery.state === "done") finalTexts.check(reader);
    });
    events.on("reply-settled", (message) => waiters.replySettled(message));
    events.on("reply-settled", ({ replyAddress }) => replyAddress && finalTexts.check(replyAddress));
    events.on("reply-settled", () => watches.check());
    events.on("reset", (session) => this.judge.grants.endAtReset(session));
    events.on("turn-resumed", (run, cutOff) => this.questions.carryOver(run, cutOff));
    events.on("turn-end", (run) => this.native.exchanges.turnEnded(run));
    events.on("turn-end", (run) => this.marks.turnEnded(run));
    events.on("turn-end", (run) => courier.turnEnded(run));
    events.on("turn-end", ({ session }) => finalTexts.check(session));
    events.on("turn-end", () => watches.check());
  }

  #addressable(local: readonly Peer[]): Peer[] {
    return local.filter((one) => !rootOf(one).side).concat(this.directory.remote?.all() ?? []);
  }
}
