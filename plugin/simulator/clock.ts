/** A clock that moves only when it is told to. */
export class SimulatedClock {
  #time = Date.UTC(2030, 0, 1);
  readonly #alarms = new Map<AbortController, number>();

  readonly now = (): number => this.#time;

  /** As `AbortSignal.timeout`, in simulated time. */
  timeout(ms: number): AbortSignal {
    const alarm = new AbortController();
    this.#alarms.set(alarm, this.#time + ms);
    return alarm.signal;
  }

  /** Moves on to `time`, or to the first alarm before it, which then rings. */
  moveToward(time: number): void {
    this.#time = Math.min(time, ...this.#alarms.values());
    for (const [alarm, due] of this.#alarms) {
      if (due <= this.#time && this.#alarms.delete(alarm)) alarm.abort();
    }
  }
}
