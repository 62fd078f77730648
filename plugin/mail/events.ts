import type { Background } from "./background.ts";
import type { Run } from "./host.ts";
import type { Store } from "./ledger/store.ts";
import type { Message } from "./message.ts";
import type { Watch } from "./replies/watch.ts";

export interface MailEvents {
  /** A message was entered, or its status moved from that of `before`. */
  message: [message: Message, before?: Message];
  /** The work on a message is over, and its `reply` says how it ended. */
  "reply-settled": [message: Message];
  /** After a crash, a run goes on with the turn of the run `cutOff`. */
  "turn-resumed": [run: Run, cutOff: string];
  "turn-end": [run: Run];
  reset: [session: string];
  /** Someone began to wait for a session to be idle. */
  watch: [watch: Watch];
  /** The session went idle, and only the asker's person may be told. */
  "idle-for-person": [watch: Watch];
}

/** Listeners hear of a change only once it is on disk. A listener's fault is reported, and undoes nothing. */
export class Events {
  readonly #store: Store;
  readonly #background: Background;
  readonly #listeners: { [E in keyof MailEvents]?: ((...args: MailEvents[E]) => void)[] } = {};

  constructor(store: Store, background: Background) {
    this.#store = store;
    this.#background = background;
  }

  on<E extends keyof MailEvents>(event: E, listener: (...args: MailEvents[E]) => void): void {
    const listeners: (typeof listener)[] = (this.#listeners[event] ??= []);
    listeners.push(listener);
  }

  emit<E extends keyof MailEvents>(event: E, ...args: MailEvents[E]): void {
    this.#store.afterCommit(() => {
      for (const listener of this.#listeners[event] ?? [])
        this.#background.attempt(`handling a ${event}`, () => listener(...args));
    });
  }
}
