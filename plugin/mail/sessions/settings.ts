/** The `session` layer of policy: the inbound value that a person set for one session. It ends with that session. */
import type { Inbound } from "../../policy/policy.ts";
import { replaces, type Session } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Store } from "../ledger/store.ts";
import type { Directory } from "./directory.ts";
import { withSessions } from "./gather.ts";

interface Setting {
  session: string;
  inbound: Inbound;
  createdAt?: number;
  /** Who set it, and when. */
  by?: string;
  at?: number;
}

export class SessionSettings {
  readonly #directory: Directory;
  readonly #table: KeyValueTable<Setting>;

  constructor({ store, directory }: { store: Store; directory: Directory }) {
    this.#directory = directory;
    this.#table = store.table("session-settings");
  }

  all(): Setting[] {
    return this.#table.all();
  }

  get(session: Session): Inbound | undefined {
    const setting = this.#table.get(session.id);
    return setting && !replaces(session, setting.createdAt) ? setting.inbound : undefined;
  }

  set(
    { id, createdAt }: Pick<Session, "id" | "createdAt">,
    inbound?: Inbound,
    made?: Pick<Setting, "by" | "at">,
  ): void {
    if (inbound) this.#table.put({ session: id, inbound, createdAt, ...made }, id);
    else this.#table.delete(id);
  }

  /** A setting that was made before its session was first stored is tied to that session as soon as it is. */
  bind(): Promise<void> {
    const unbound = (): Setting[] => this.#table.all().filter(({ createdAt }) => createdAt === undefined);
    const ids = (): string[] => unbound().map(({ session }) => session);
    return withSessions(this.#directory, ids, (sessions) => {
      for (const { session: id, inbound, by, at } of unbound()) {
        const session = sessions(id);
        if (!session) this.set({ id });
        else if (session.createdAt !== undefined) this.set(session, inbound, { by, at });
      }
    });
  }
}
