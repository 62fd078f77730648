/** The mail of one gateway: its parts, wired together. The functions in this folder take it as their first argument. */
import type { Policy } from "../policy/policy.ts";
import type { Session } from "../policy/session.ts";
import { Answers } from "./replies/auto-reply.ts";
import { Courier } from "./delivery/courier.ts";
import type { Directory, RemoteDirectory } from "./sessions/directory.ts";
import type { Host } from "./host.ts";
import { settleWatches, type Watch } from "./replies/idle-watches.ts";
import type { Message } from "./message.ts";
import { Waiters } from "./replies/waiters.ts";
import type { AuditEntry } from "./store/audit.ts";
import { KeyValueTable } from "./store/key-value-table.ts";
import type { MessageTable } from "./store/messages.ts";
import { Tasks } from "./tasks.ts";
import type { Store } from "./store/store.ts";
import { endTrust } from "./decision/grants.ts";
import { Turns, type Turn } from "./provenance/turns.ts";
import { reconsider } from "./upkeep.ts";

/** Each is announced only once it is on disk. */
export interface MailEvents {
  /** A message was entered, or moved from `before`. */
  message: [message: Message, before?: Message];
  "turn-end": [turn: Turn];
  reset: [session: string];
  /** Someone began to wait for a session to be idle. */
  watch: [watch: Watch];
  /** The session went idle, and only the asker's person may be told. */
  "idle-for-person": [watch: Watch];
}

export interface LivePolicy extends Policy {
  /** Reads changed layers again: all of them, or those that bear on these sessions. Says whether any changed. */
  refresh(sessions?: Session[]): boolean;
}

export class Mail<P extends LivePolicy = LivePolicy> {
  readonly store: Store;
  readonly policy: P;
  readonly host: Host;
  readonly messages: Pick<MessageTable, "get" | "text" | "open">;
  readonly tasks: Tasks = new Tasks((doing, error) => this.host.warn(doing, error));
  readonly turns: Turns = new Turns(this);
  readonly courier: Courier = new Courier(this);
  readonly answers: Answers = new Answers(this);
  readonly waiters: Waiters = new Waiters(this);
  /** The sessions of other gateways, when that is configured. */
  remote?: RemoteDirectory;
  /** Every session that can be addressed, here and elsewhere. */
  readonly directory: Directory = {
    get: async (id) => (await this.host.directory.get(id)) ?? this.remote?.get(id),
    all: async () => (await this.host.directory.all()).concat(this.remote?.all() ?? []),
    revision: () => this.host.directory.revision(),
  };
  readonly #listeners: { [E in keyof MailEvents]: ((...args: MailEvents[E]) => void)[] } = {
    message: [],
    "turn-end": [],
    reset: [],
    watch: [],
    "idle-for-person": [],
  };

  constructor({ store, policy, host }: { store: Store; policy: P; host: Host }) {
    this.store = store;
    this.messages = store.messages;
    this.policy = policy;
    this.host = host;
    this.on("message", (message) => this.waiters.notice(message));
    this.on("message", ({ status, to }) => status === "queued" && this.courier.visit(to.id));
    this.on("message", ({ status, to }) => status === "delivered" && this.courier.makeWay(to.id));
    this.on("reset", (session) => endTrust(this, session));
    this.on("turn-end", (turn) => {
      this.courier.turnEnded(turn);
      this.answers.passOn(turn);
      if (store.watches.all().length > 0) this.tasks.background("sending idle notices", () => settleWatches(this));
    });
  }

  on<E extends keyof MailEvents>(event: E, listener: (...args: MailEvents[E]) => void): void {
    this.#listeners[event].push(listener);
  }

  /** A listener's fault is reported, and undoes nothing. */
  announce<E extends keyof MailEvents>(event: E, ...args: MailEvents[E]): void {
    this.store.afterCommit(() => {
      for (const listener of this.#listeners[event]) this.tasks.attempt(`handling a ${event}`, () => listener(...args));
    });
  }

  /** Records a decision that is not a message's. */
  log(entry: Omit<AuditEntry, "revision">): void {
    this.store.audit.append({ ...entry, revision: this.policy.revision() });
  }

  /** Takes up any edit of the policy, and has waiting mail judged again if there was one. */
  refreshPolicy(sessions?: Session[]): void {
    if (!this.policy.refresh(sessions)) return;
    // All mail is judged again, so no folder's layers may be left out of date.
    if (sessions) this.policy.refresh();
    this.tasks.background("judging waiting mail again", () => reconsider(this));
  }

  /** A table in the store, for a part outside this folder that has records of its own. */
  table<T>(name: string): KeyValueTable<T> {
    return new KeyValueTable(this.store, name);
  }

  /** All that `work` writes is on disk when this returns, or none of it is. */
  transaction<T>(work: () => T): T {
    return this.store.transaction(work);
  }

  /** As abrupt as a crash, and as safe: whoever opens the store next finds out what was in flight. */
  stop(): void {
    this.tasks.stop();
    this.waiters.settleAll();
    this.store.close();
  }
}
