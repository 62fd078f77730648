import type { Directory, Peer, RemoteDirectory } from "../mail/sessions/directory.ts";

/** Sessions in memory. A change to a session's object takes effect at once. */
export class SimulatedDirectory implements Directory {
  /** While it is set, every reading throws. */
  broken = false;
  readonly #sessions = new Map<string, Peer>();
  #revision = 0;
  #created = 0;

  /** The same sessions without a wait, as a test reads them, and as mail knows those of other gateways. */
  readonly known: RemoteDirectory = {
    get: (id) => this.#read().get(id),
    all: () => [...this.#read().values()],
  };

  get(id: string): Promise<Peer | undefined> {
    return Promise.try(() => this.known.get(id));
  }

  all(): Promise<Peer[]> {
    return Promise.try(() => this.known.all());
  }

  indexed(): Promise<Peer[]> {
    return this.all();
  }

  revision(): number {
    return this.#revision;
  }

  add(session: Peer): void {
    session.createdAt ??= ++this.#created;
    this.#sessions.set(session.id, session);
  }

  delete(id: string): void {
    this.#revision++;
    this.#sessions.delete(id);
    for (const session of this.#sessions.values()) {
      if (session.parent?.id === id) session.parent = undefined;
      if (session.sideOf?.id === id) session.sideOf = undefined;
    }
  }

  #read(): Map<string, Peer> {
    if (this.broken) throw new Error("the sessions cannot be read");
    return this.#sessions;
  }
}
