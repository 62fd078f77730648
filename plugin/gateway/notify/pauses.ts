/** When to try a session's cards again. Each try leaves a record in the gateway, and perhaps a post in a chat. */

const FIRST_MS = 60_000;
const LONGEST_MS = 3_600_000;
/** No pause is shorter than this, however often people connect and disconnect. */
const SHORTEST_MS = 3000;

/** `nobody` could see the card; it was `ignored` in a chat channel; or its message was pushed out by a `flood`. */
export type Cause = "nobody" | "ignored" | "flood" | "fault";

interface Pause {
  cause: Cause;
  since: number;
  length: number;
  until: number;
}

export class Pauses {
  readonly #bySession = new Map<string, Pause>();
  readonly #now: () => number;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Each pause in a row is twice as long as the last. */
  begin(session: string, cause: Cause): void {
    if (this.causeFor(session)) return;
    const last = this.#bySession.get(session);
    const length = last ? Math.min(last.length * 2, LONGEST_MS) : FIRST_MS;
    const since = this.#now();
    this.#bySession.set(session, { cause, since, length, until: since + length });
  }

  /** Why the session is paused, or nothing if it is not. Setting the clock back ends the pause. */
  causeFor(session: string): Cause | undefined {
    const pause = this.#bySession.get(session);
    const now = this.#now();
    return pause && pause.since <= now && now < pause.until ? pause.cause : undefined;
  }

  /** Call this when someone who can see cards may have connected. */
  shorten(): void {
    for (const pause of this.#bySession.values()) pause.until = Math.min(pause.until, pause.since + SHORTEST_MS);
  }

  forget(isOver: (session: string) => boolean): void {
    for (const session of this.#bySession.keys()) if (isOver(session)) this.#bySession.delete(session);
  }
}
