/** When to try again what has failed. Each wait in a row is longer than the last. */
import { backoffMs, type Backoff } from "../backoff.ts";
import type { Host } from "../host.ts";

interface Wait<Cause> {
  cause: Cause;
  failures: number;
  since: number;
  until: number;
}

export class Retries<Cause = string> {
  readonly #waits = new Map<string, Wait<Cause>>();
  readonly #host: Pick<Host, "now">;
  readonly #backoff: Backoff;

  constructor(host: Pick<Host, "now">, backoff: Backoff) {
    this.#host = host;
    this.#backoff = backoff;
  }

  failed(key: string, cause: Cause): void {
    if (this.waitsFor(key)) return;
    const [failures, since] = [(this.#waits.get(key)?.failures ?? 0) + 1, this.#host.now()];
    this.#waits.set(key, { cause, failures, since, until: since + backoffMs(failures, this.#backoff) });
  }

  /** Why the key must not be tried yet, or nothing if it may. Setting the clock back ends the wait. */
  waitsFor(key: string): Cause | undefined {
    const [wait, now] = [this.#waits.get(key), this.#host.now()];
    return wait && wait.since <= now && now < wait.until ? wait.cause : undefined;
  }

  /** Why the last try failed, whether or not its wait is over. */
  lastFailure(key: string): Cause | undefined {
    return this.#waits.get(key)?.cause;
  }

  /** Cuts every wait to this length. */
  shorten(ms: number): void {
    for (const wait of this.#waits.values()) wait.until = Math.min(wait.until, wait.since + ms);
  }

  forget(...keys: string[]): void {
    for (const key of keys) this.#waits.delete(key);
  }

  keys(): string[] {
    return [...this.#waits.keys()];
  }
}
