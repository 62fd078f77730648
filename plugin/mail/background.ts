/** Runs work in the background, so that a fault in it is reported and reaches no caller. */
export class Background {
  readonly #warn: (doing: string, error: unknown) => void;
  readonly #running = new Set<Promise<unknown>>();
  /** The keys that `singleFlight` is at work on, each with the work that is to follow, if any. */
  readonly #flights = new Map<string, (() => unknown) | undefined>();
  /** For each key of `inOrder`, the last work in line. */
  readonly #lines = new Map<string, Promise<unknown>>();
  #stopped = false;

  constructor(warn: (doing: string, error: unknown) => void) {
    this.#warn = warn;
  }

  /** Runs work now. After a fault it gives nothing. */
  attempt<T>(doing: string, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!this.#stopped) this.#warn(doing, error);
    }
  }

  /** As `attempt`, for work that awaits. */
  async attemptAsync<T>(doing: string, work: () => T): Promise<Awaited<T> | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!this.#stopped) this.#warn(doing, error);
    }
  }

  /** Runs work after the current call and its transaction are over. */
  start(doing: string, work: () => unknown): void {
    const task = Promise.resolve()
      .then(() => (this.#stopped ? undefined : this.attemptAsync(doing, work)))
      .finally(() => this.#running.delete(task));
    this.#running.add(task);
  }

  /** As `start`, one at a time for each `doing` and `key`. Calls that come meanwhile make one more run after it. */
  singleFlight(doing: string, work: () => unknown, key = ""): void {
    const flight = `${doing} ${key}`;
    const isRunning = this.#flights.has(flight);
    this.#flights.set(flight, work);
    if (isRunning) return;
    this.start(doing, async () => {
      try {
        for (let next; !this.#stopped && (next = this.#flights.get(flight)); await next()) {
          this.#flights.set(flight, undefined);
        }
      } finally {
        this.#flights.delete(flight);
      }
    });
  }

  /** Runs the work of one key in the order of the calls. `work` must not reject. */
  inOrder<T>(key: string, work: () => Promise<T>): Promise<T> {
    const result = this.#lines.get(key)?.then(work) ?? work();
    this.#lines.set(key, result);
    void result.then(() => this.#lines.get(key) === result && this.#lines.delete(key));
    return result;
  }

  /** Resolves when no background work is left. */
  async settled(): Promise<void> {
    while (this.#running.size > 0) await Promise.all(this.#running);
  }

  stop(): void {
    this.#stopped = true;
  }
}
