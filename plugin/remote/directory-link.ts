/** The directory's work on one connection. It restarts after a fault, and mail does not wait for it. */
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../mail/backoff.ts";
import { Beacon } from "./beacon.ts";
import { explain, type Broker } from "./broker.ts";
import type { Take } from "./bucket.ts";
import type { Codec } from "./codec.ts";
import type { Station } from "./station.ts";

const ROSTER_MS = 3000;
const RETRY = { firstMs: 500, maxMs: 10_000 };

export class DirectoryLink {
  /** Why the directory cannot be used just now. */
  fault?: string;
  readonly #station: Station;
  readonly #broker: Broker;
  readonly #codec: Codec;
  readonly #take: Take;
  #beacon?: Beacon;
  #wake?: () => void;
  #failures = 0;

  constructor(station: Station, broker: Broker, codec: Codec, take: Take) {
    this.#station = station;
    this.#broker = broker;
    this.#codec = codec;
    this.#take = take;
  }

  /** Runs until the signal. It calls `onRead` once the others' announcements have been read, or could not be. */
  async run(signal: AbortSignal, onRead: () => void): Promise<void> {
    while (!signal.aborted) {
      const attempt = new AbortController();
      await this.#attempt(AbortSignal.any([signal, attempt.signal]), onRead).catch((error: unknown) => {
        this.fault = explain(error);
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
    await this.#beacon?.signOff();
  }

  async #attempt(signal: AbortSignal, onRead: () => void): Promise<void> {
    const { name, gateways } = this.#station.settings;
    const others = [...gateways.keys()];
    const bucket = await this.#broker.openBucket();
    const beacon = (this.#beacon = new Beacon(this.#station, bucket, this.#codec));
    for (const packet of await Promise.all(others.map((gateway) => bucket.announcementOf(gateway)))) {
      if (packet) await this.#take(packet, "*", 0);
    }
    onRead();
    if (signal.aborted) return;
    await beacon.announce();
    await bucket.deletePlainRoster(name);
    await Promise.race([bucket.watch(name, others, this.#take, signal), this.#publish(beacon, signal)]);
  }

  async #publish(beacon: Beacon, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      await beacon.refresh();
      this.fault = undefined;
      this.#failures = 0;
      await Promise.race([woken, sleep(ROSTER_MS, undefined, { ref: false })]);
    }
  }
}
