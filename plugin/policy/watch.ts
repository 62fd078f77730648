import { statSync } from "node:fs";

/** File times come from a coarse clock, so a second write this soon after the first may leave them as they were. */
const CLOCK_TICK_MS = 25;

/** Remembers what a layer was read from, and tells cheaply whether any of it may have changed. */
export class Watch {
  readonly #checks: (() => boolean)[] = [];

  /** Call it before reading, so that a write in between is seen. The path need not exist. */
  path(path: string): void {
    const { signature, changedAt } = stamp(path);
    const unsettled = Math.abs(Date.now() - changedAt) < CLOCK_TICK_MS;
    this.#checks.push(() => unsettled || stamp(path).signature !== signature);
  }

  value<T>(get: () => T): T {
    const value = get();
    const json = JSON.stringify(value);
    this.#checks.push(() => JSON.stringify(get()) !== json);
    return value;
  }

  /** Asks for another reading whatever happens, as after a fault that may pass. */
  retry(): void {
    this.#checks.push(() => true);
  }

  stale(): boolean {
    try {
      return this.#checks.some((changed) => changed());
    } catch {
      return true;
    }
  }
}

function stamp(path: string): { signature: string; changedAt: number } {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return { signature: "absent", changedAt: 0 };
    return { signature: `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`, changedAt: stats.ctimeMs };
  } catch (error) {
    return { signature: String(error), changedAt: 0 };
  }
}
