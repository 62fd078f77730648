/**
 * Starting a turn keeps the gateway's one thread busy for some hundred milliseconds. So that a flood of mail leaves
 * room for a person's turn, only a few receivers' turns are starting at any moment. Any number may be running.
 */
const MAX_STARTING = 2;
/** Some runtimes never say that their model was called. */
const LONGEST_START_MS = 3000;

export class StartLimiter {
  /** By receiver, when its turn began to start. */
  readonly #starting = new Map<string, number>();
  readonly #inLine = new Set<string>();

  /** Whether this receiver's turn may start now. If not, it gets in line. */
  allows(receiver: string, now: number): boolean {
    for (const [other, at] of this.#starting) if (Math.abs(now - at) >= LONGEST_START_MS) this.#starting.delete(other);
    const allowed = this.#starting.size < MAX_STARTING;
    if (!allowed) this.#inLine.add(receiver);
    return allowed;
  }

  begin(receiver: string, now: number): void {
    this.#starting.set(receiver, now);
  }

  /** Its turn is under way, or over. Gives the receivers that were in line, longest first. */
  finish(receiver: string): string[] {
    if (!this.#starting.delete(receiver)) return [];
    const waiting = [...this.#inLine];
    this.#inLine.clear();
    return waiting;
  }
}
