/** The mail of one gateway: its parts, wired together. Each part names the ports that it needs, and sees no others. */
import type { PolicyMemory } from "../policy/live-layer.ts";
import type { Policy } from "../policy/policy.ts";
import { rootOf, type Session } from "../policy/session.ts";
import type { KeyValueTable } from "../store/key-value-table.ts";
import { Announcements } from "./chat/announcements.ts";
import { Announcer } from "./chat/announcer.ts";
import { Confinement } from "./confine/confinement.ts";
import { Sides } from "./confine/sides.ts";
import { WorkGrants } from "./confine/work-grants.ts";
import { ConfinedWork } from "./confine/work.ts";
import { Grants } from "./decision/grants.ts";
import { Judge } from "./decision/judge.ts";
import { SessionSettings } from "./decision/session-settings.ts";
import { Batches } from "./delivery/batches.ts";
import { Courier } from "./delivery/courier.ts";
import { Deliveries } from "./delivery/deliveries.ts";
import { Tracer } from "./delivery/tracer.ts";
import { Events } from "./events.ts";
import { CallRuns } from "./holds/call-runs.ts";
import { Calls } from "./holds/calls.ts";
import { Holds } from "./holds/holds.ts";
import { Review } from "./holds/review.ts";
import type { Host } from "./host.ts";
import { Ledger } from "./ledger/ledger.ts";
import type { MessageTable } from "./ledger/message-table.ts";
import { checkStore, type StoreFinding } from "./ledger/store-health.ts";
import { Store } from "./ledger/store.ts";
import { FileMarks } from "./marks/files.ts";
import { JobMarks } from "./marks/jobs.ts";
import { Marks } from "./marks/marks.ts";
import { MarkedTitles } from "./marks/titles.ts";
import { endedUndelivered, readerOf } from "./message.ts";
import { NativeArrivals } from "./native/arrivals.ts";
import { Exchanges } from "./native/exchanges.ts";
import { NativeSends } from "./native/sends.ts";
import { JobChains } from "./provenance/jobs.ts";
import { Provenance } from "./provenance/provenance.ts";
import { AutoReplies } from "./replies/auto-replies.ts";
import { PendingReplies } from "./replies/duties.ts";
import { IdleWatches } from "./replies/idle-watches.ts";
import { News } from "./replies/news.ts";
import { Waiters } from "./replies/waiters.ts";
import { Runs } from "./runs.ts";
import { Admission } from "./send/admission.ts";
import { Broadcasts } from "./send/broadcasts.ts";
import { Chains } from "./send/chains.ts";
import { Drafts } from "./send/drafts.ts";
import { Forecasts } from "./send/forecasts.ts";
import { People } from "./send/people.ts";
import { Recipients } from "./send/recipients.ts";
import { Scripts } from "./send/scripts.ts";
import { Sender } from "./send/sender.ts";
import type { Directory, Peer, RemoteDirectory } from "./sessions/directory.ts";
import { Tasks } from "./tasks.ts";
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

/** What the parts stand on. It is a class of its own so that all of it exists before the first part is made. */
class Foundation<P extends LivePolicy> {
  readonly host: Host;
  /** Only this folder may use it. */
  readonly store: Store;
  readonly messages: Pick<MessageTable, "get" | "text" | "open" | "unsettled">;
  readonly sessionSettings: SessionSettings;
  readonly policy: P;
  readonly tasks = new Tasks((doing, error) => this.host.warn(doing, error));
  /** The sessions of other gateways, when that is configured. */
  remote?: RemoteDirectory;
  /** Every session that can be addressed, here and elsewhere. A side session is found only by its id. */
  readonly directory: Directory = {
    get: async (id) => (await this.host.directory.get(id)) ?? this.remote?.get(id),
    all: async () => this.#addressable(await this.host.directory.all()),
    indexed: async () => this.#addressable(await this.host.directory.indexed()),
    revision: () => this.host.directory.revision(),
  };

  constructor(options: MailOptions<P>) {
    this.host = options.host;
    this.store = new Store(options.file, () => this.host.now());
    this.messages = this.store.messages;
    this.sessionSettings = new SessionSettings(this);
    const validLayers = this.store.table<string>("valid-layers");
    this.policy = options.policy({
      lastValid: (key) => validLayers.get(key),
      keepValid: (key, json) => validLayers.put(json, key),
      mayRollBack: () => this.store.inTransaction,
      sessionInbound: (session) => this.sessionSettings.get(session),
    });
  }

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

  #addressable(local: readonly Peer[]): Peer[] {
    return local.filter((one) => !rootOf(one).side).concat(this.remote?.all() ?? []);
  }
}

export class Mail<P extends LivePolicy = LivePolicy> extends Foundation<P> {
  /** Takes up any edit of the policy, and has waiting mail judged again if there was one. */
  readonly refreshPolicy = (sessions?: Session[]): void => {
    if (!this.policy.refresh(sessions)) return;
    // All mail is judged again, so no folder's layers may be left out of date.
    if (sessions) this.policy.refresh();
    this.tasks.background("judging waiting mail again", () => this.upkeep.reconsider());
  };

  readonly isAwaited = (message: string): boolean => this.waiters.has(message);

  // A part uses only the parts above it.
  readonly events: Events = new Events(this);
  readonly news: News = new News(this);
  readonly announcements: Announcements = new Announcements(this);
  readonly ledger: Ledger = new Ledger(this);
  readonly provenance: Provenance = new Provenance(this);
  readonly jobChains: JobChains = new JobChains(this);
  readonly marks: Marks = new Marks(this);
  readonly jobMarks: JobMarks = new JobMarks(this);
  readonly fileMarks: FileMarks = new FileMarks(this);
  readonly titles: MarkedTitles = new MarkedTitles(this);
  readonly grants: Grants = new Grants(this);
  readonly work: ConfinedWork = new ConfinedWork(this);
  readonly workGrants: WorkGrants = new WorkGrants(this);
  readonly sides: Sides = new Sides(this);
  readonly confinement: Confinement = new Confinement(this);
  readonly judge: Judge = new Judge(this);
  readonly review: Review = new Review(this);
  readonly duties: PendingReplies = new PendingReplies(this);
  readonly deliveries: Deliveries = new Deliveries(this);
  readonly callRuns: CallRuns = new CallRuns(this);
  readonly calls: Calls = new Calls(this);
  readonly holds: Holds = new Holds(this);
  readonly batches: Batches = new Batches(this);
  readonly tracer: Tracer = new Tracer(this);
  readonly courier: Courier = new Courier(this);
  readonly waiters: Waiters = new Waiters(this);
  readonly chains: Chains = new Chains(this);
  readonly drafts: Drafts = new Drafts(this);
  readonly recipients: Recipients = new Recipients(this);
  readonly broadcasts: Broadcasts = new Broadcasts(this);
  readonly admission: Admission = new Admission(this);
  readonly sender: Sender = new Sender(this);
  readonly scripts: Scripts = new Scripts(this);
  readonly people: People = new People(this);
  readonly forecasts: Forecasts = new Forecasts(this);
  readonly autoReplies: AutoReplies = new AutoReplies(this);
  readonly idleWatches: IdleWatches = new IdleWatches(this);
  readonly exchanges: Exchanges = new Exchanges(this);
  readonly nativeSends: NativeSends = new NativeSends(this);
  readonly nativeArrivals: NativeArrivals = new NativeArrivals(this);
  readonly announcer: Announcer = new Announcer(this);
  readonly runs: Runs = new Runs(this);
  readonly upkeep: Upkeep = new Upkeep(this);

  constructor(options: MailOptions<P>) {
    super(options);
    const { events, courier, waiters, autoReplies } = this;
    events.on("message", (message) => waiters.messageMoved(message));
    events.on("message", (message) => {
      const [{ id, status, delivery, call }, reader] = [message, readerOf(message)];
      if (call && status !== "held") this.calls.release(id);
      if (call?.confined && endedUndelivered(message)) autoReplies.callEnded(message);
      if (status === "queued") courier.schedule(reader);
      if (status === "delivered") courier.releaseSlot(reader);
      if (status === "delivered" && delivery.state === "done") autoReplies.check(reader);
    });
    events.on("reply-settled", (message) => waiters.replySettled(message));
    events.on("reset", (session) => this.grants.endAtReset(session));
    events.on("turn-resumed", (run, cutOff) => this.duties.carryOver(run, cutOff));
    events.on("turn-end", (run) => this.exchanges.turnEnded(run));
    events.on("turn-end", (run) => this.marks.turnEnded(run));
    events.on("turn-end", (run) => courier.turnEnded(run));
    events.on("turn-end", ({ session }) => autoReplies.check(session));
    events.on("turn-end", () => this.idleWatches.check());
    events.on("turn-end", () => this.tasks.background("ending grants", () => this.workGrants.review()));
  }

  /** As abrupt as a crash, and as safe: whoever opens the store next finds out what was in flight. */
  stop(): void {
    this.tasks.stop();
    this.tasks.attempt("logging floods", () => this.ledger.logFloods({ all: true }));
    this.waiters.releaseAll();
    this.calls.release();
    this.store.close();
  }
}
