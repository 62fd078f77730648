/** Work that a turn has left in the background, for which the host may wake its session later. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";
import type { Run } from "../host.ts";
import type { Sources } from "./sources.ts";

/** The host ends a command, and closes a card, after this long unless it is told otherwise. */
const USUAL_MS = 30 * 60_000;

export interface Wake {
  run: Run;
  /** The host's id for the work. */
  id: string;
  /** `command`: a process. `approval`: a command that waits on the host's own card. `job`: a tool that works by itself. */
  kind: "command" | "approval" | "job";
  pid?: number;
  sources: Sources;
  /** Until when an answer waits for it. After that, the record only tells to which task the host's turn belongs. */
  until: number;
}

export class Wakes {
  readonly #ports: Core;
  /** By session and id. */
  readonly #table: KeyValueTable<Wake>;

  constructor(ports: Core) {
    this.#ports = ports;
    this.#table = ports.store.table("wakes", { expires: true });
  }

  add(wake: Omit<Wake, "until">, lastsMs = USUAL_MS): void {
    this.#put({ ...wake, until: this.#ports.host.now() + lastsMs });
  }

  /** Oldest first. */
  of(session: string): Wake[] {
    return this.#table.all(session);
  }

  /** The work that still goes on: all of it, or one session's. */
  pending(session?: string): Wake[] {
    return this.#table.all(session).filter(({ until }) => this.#ports.host.now() < until);
  }

  /** The work is over, and the host's turn for it may still come. */
  end(wake: Wake): void {
    this.#put({ ...wake, until: 0 });
  }

  remove({ run, id }: Wake): void {
    this.#table.delete(run.session, id);
  }

  #put(wake: Wake): void {
    this.#table.put(wake, wake.run.session, wake.id);
  }
}
