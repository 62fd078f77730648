import { statSync } from "node:fs";

/** A file that changed this recently may be half saved, and a second write may not change its coarse timestamps. */
const SETTLE_MS = 50;

/** Remembers what a layer was read from, and tells cheaply whether any of it may have changed. */
export class Watch {
  readonly #checks: (() => boolean)[] = [];
  /** Whether a path had only just changed when it was read. The watch is then stale from the start. */
  unsettled = false;

  /** Call it before reading, so that a write in between is seen. The path need not exist. */
  path(path: string): void {
    const { signature, changedAt } = stamp(path);
    this.unsettled ||= Math.abs(Date.now() - changedAt) < SETTLE_MS;
    this.#checks.push(() => stamp(path).signature !== signature);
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
      return this.unsettled || this.#checks.some((changed) => changed());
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
