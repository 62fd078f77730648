/**
 * Starting a turn keeps the gateway's one thread busy for some hundred milliseconds. So that a flood of mail leaves
 * room for a person's turn, only a few receivers' turns are starting at any moment. Any number may be running.
 */
const MAX_STARTING = 2;
/** Some runtimes never say that their model was called. A flood also gets one start this often, whatever people do. */
const LONGEST_START_MS = 3000;
/** Mail counts as a flood for this long after a receiver has had to wait in line. */
const FLOOD_MS = 5000;
/** A flood stands back for this much of a person's turn. After that, the turn is mostly waiting for its model. */
const RIGHT_OF_WAY_MS = 2000;
/** A person who had a turn this recently is likely to have another. */
const PERSON_NEAR_MS = 60_000;

export class StartLimiter {
  /** By receiver, when its turn began to start. */
  readonly #starting = new Map<string, number>();
  readonly #inLine = new Set<string>();
  #lastStart = -Infinity;
  #lastWait = -Infinity;
  /** The latest turn that a person began. It has no `session` once it is over. */
  #person: { session?: string; at: number } = { at: -Infinity };

  /** Whether this receiver's turn may start now. If not, it gets in line. */
  allows(receiver: string, now: number): boolean {
    for (const [other, at] of this.#starting) if (Math.abs(now - at) >= LONGEST_START_MS) this.#starting.delete(other);
    if (this.#starting.size < this.#limit(now)) return true;
    this.#inLine.add(receiver);
    this.#lastWait = now;
    return false;
  }

  begin(receiver: string, now: number): void {
    this.#starting.set(receiver, now);
    this.#lastStart = now;
  }

  notePerson(session: string, now: number): void {
    this.#person = { session, at: now };
  }

  /** This session's turn is under way, or over. Gives the receivers that were in line, longest first. */
  finish(session: string): string[] {
    const wasPerson = this.#person.session === session;
    if (wasPerson) this.#person.session = undefined;
    if (!this.#starting.delete(session) && !wasPerson) return [];
    const waiting = [...this.#inLine];
    this.#inLine.clear();
    return waiting;
  }

  #limit(now: number): number {
    const within = (ms: number, at: number): boolean => Math.abs(now - at) < ms;
    const { session, at } = this.#person;
    if (!within(FLOOD_MS, this.#lastWait) || !within(PERSON_NEAR_MS, at)) return MAX_STARTING;
    return session && within(RIGHT_OF_WAY_MS, at) && within(LONGEST_START_MS, this.#lastStart) ? 0 : 1;
  }
}
