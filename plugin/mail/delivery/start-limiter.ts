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
/** The plugin first hears of a person's turn when the gateway has done part of it. A pause between starts lets it get that far. */
export const PAUSE_MS = 250;

export class StartLimiter {
  /** By receiver, when its turn began to start. */
  readonly #starting = new Map<string, number>();
  /** By receiver, when it last asked. It keeps its place until it starts, or stops asking. */
  readonly #inLine = new Map<string, number>();
  #lastStart = -Infinity;
  #lastFinish = -Infinity;
  #lastWait = -Infinity;
  /** The latest turn that a person began. It has no `session` once it is over. */
  #person: { session?: string; at: number } = { at: -Infinity };

  /** Whether this receiver's turn may start now. If not, it gets in line. */
  allows(receiver: string, now: number): boolean {
    for (const [other, at] of this.#starting) if (!within(LONGEST_START_MS, at, now)) this.#starting.delete(other);
    if (this.#starting.size < this.#limit(now)) return true;
    this.#inLine.set(receiver, now);
    this.#lastWait = now;
    return false;
  }

  begin(receiver: string, now: number): void {
    this.#inLine.delete(receiver);
    this.#starting.set(receiver, now);
    this.#lastStart = now;
  }

  notePerson(session: string, now: number): void {
    this.#person = { session, at: now };
  }

  /** This session's turn is under way, or over. Gives the receivers that are in line, longest first. */
  finish(session: string, now: number): string[] {
    const wasPerson = this.#person.session === session;
    if (wasPerson) this.#person.session = undefined;
    if (!this.#starting.delete(session) && !wasPerson) return [];
    this.#lastFinish = now;
    for (const [other, at] of this.#inLine) if (!within(FLOOD_MS, at, now)) this.#inLine.delete(other);
    return [...this.#inLine.keys()];
  }

  /** Whether a flood and a person share the gateway. Turns then start one at a time, with a pause after each. */
  isPacing(now: number): boolean {
    return within(FLOOD_MS, this.#lastWait, now) && within(PERSON_NEAR_MS, this.#person.at, now);
  }

  #limit(now: number): number {
    if (!this.isPacing(now)) return MAX_STARTING;
    if (!within(LONGEST_START_MS, this.#lastStart, now)) return 1;
    const { session, at } = this.#person;
    return (session && within(RIGHT_OF_WAY_MS, at, now)) || within(PAUSE_MS, this.#lastFinish, now) ? 0 : 1;
  }
}

/** The clock can be set back. */
function within(ms: number, at: number, now: number): boolean {
  return Math.abs(now - at) < ms;
}
