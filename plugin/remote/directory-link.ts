/** The directory's work on one connection. It restarts after a fault, and mail does not wait for it. */
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../mail/backoff.ts";
import { describeFault, type Broker } from "./broker.ts";
import type { Take } from "./bucket.ts";
import type { Codec } from "./codec.ts";
import { RosterPublisher } from "./roster-publisher.ts";
import type { RemoteState } from "./state.ts";

const ROSTER_MS = 3000;
const RETRY = { firstMs: 500, maxMs: 10_000 };

export class DirectoryLink {
  /** Why the directory cannot be used just now. */
  fault?: string;
  readonly #state: RemoteState;
  readonly #broker: Broker;
  readonly #codec: Codec;
  readonly #take: Take;
  #publisher?: RosterPublisher;
  #wake?: () => void;
  #failures = 0;

  constructor(state: RemoteState, broker: Broker, codec: Codec, take: Take) {
    this.#state = state;
    this.#broker = broker;
    this.#codec = codec;
    this.#take = take;
  }

  /** Runs until the signal. It calls `onRead` once the others' announcements have been read, or could not be. */
  async run(signal: AbortSignal, onRead: () => void): Promise<void> {
    while (!signal.aborted) {
      const attempt = new AbortController();
      await this.#attempt(AbortSignal.any([signal, attempt.signal]), onRead).catch((error: unknown) => {
        this.fault = describeFault(error);
      });
      attempt.abort();
      onRead();
      await sleep(backoffMs(++this.#failures, RETRY), undefined, { signal }).catch(() => {});
    }
  }

  /** Has the rosters looked at without delay. */
  wake(): void {
    this.#wake?.();
  }

  async signOff(): Promise<void> {
    await this.#publisher?.signOff();
  }

  async #attempt(signal: AbortSignal, onRead: () => void): Promise<void> {
    const { name, gateways } = this.#state.settings;
    const others = [...gateways.keys()];
    const bucket = await this.#broker.openBucket();
    const publisher = (this.#publisher = new RosterPublisher(this.#state, bucket, this.#codec));
    for (const packet of await Promise.all(others.map((gateway) => bucket.announcementOf(gateway)))) {
      if (packet) await this.#take(packet, "*", 0);
    }
    onRead();
    if (signal.aborted) return;
    await publisher.announce();
    await bucket.deletePlainRoster(name);
    await Promise.race([bucket.watch(name, others, this.#take, signal), this.#publish(publisher, signal)]);
  }

  async #publish(publisher: RosterPublisher, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      await publisher.refresh();
      this.fault = undefined;
      this.#failures = 0;
      await Promise.race([woken, sleep(ROSTER_MS, undefined, { ref: false })]);
    }
  }
}
