import type { Directory, Peer } from "../mail/directory.ts";

/** Sessions in memory. A change to a session's object takes effect at once. */
export class SimulatedDirectory implements Directory {
  /** While it is set, every reading throws. */
  broken = false;
  readonly #sessions = new Map<string, Peer>();

  get(id: string): Peer | undefined {
    return this.#read().get(id);
  }

  all(): Peer[] {
    return [...this.#read().values()];
  }

  add(session: Peer): void {
    this.#sessions.set(session.id, session);
  }

  delete(id: string): void {
    this.#sessions.delete(id);
    for (const session of this.#sessions.values()) if (session.parent?.id === id) session.parent = undefined;
  }

  #read(): Map<string, Peer> {
    if (this.broken) throw new Error("the sessions cannot be read");
    return this.#sessions;
  }
}
