/** The one way in which a tool call waits for an event, with a time-out. A wait lives in memory, as its call does. */

export class Waits<Result> {
  readonly #waiting = new Map<string, Set<(result?: Result) => void>>();

  has(key: string): boolean {
    return this.#waiting.has(key);
  }

  keys(): string[] {
    return [...this.#waiting.keys()];
  }

  /** It gives nothing if the time runs out, or the signal aborts. */
  wait(key: string, ms: number, signal?: AbortSignal): Promise<Result | undefined> {
    if (signal?.aborted) return Promise.resolve(undefined);
    const { promise, resolve } = Promise.withResolvers<Result | undefined>();
    const waits = this.#waiting.get(key) ?? new Set();
    const giveUp = (): void => end();
    const timer = setTimeout(giveUp, ms).unref();
    const end = (result?: Result): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
      if (waits.delete(end) && waits.size === 0) this.#waiting.delete(key);
      resolve(result);
    };
    signal?.addEventListener("abort", giveUp);
    this.#waiting.set(key, waits.add(end));
    return promise;
  }

  end(key: string, result?: Result): void {
    for (const end of this.#waiting.get(key) ?? []) end(result);
  }

  endAll(): void {
    for (const key of this.keys()) this.end(key);
  }
}
