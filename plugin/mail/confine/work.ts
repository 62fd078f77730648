/** Which confined messages a session's calls are made for. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Run } from "../host.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Message } from "../message.ts";

interface Work {
  /** The ids of the messages. */
  messages: string[];
  /** For a side session: the run that is at work on them. */
  run?: string;
  /** Set for a sub-agent that was started by a run which was not working on these messages. */
  stray?: boolean;
}

export class ConfinedWork {
  readonly #ports: Base;
  /** By session. A sub-agent that is in here stays confined if a session above it is deleted. */
  readonly #work: KeyValueTable<Work>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#work = ports.store.table("confined-work", { expires: true });
  }

  has(session: string): boolean {
    return this.#work.get(session) !== undefined;
  }

  /** The messages that a session is working on, or last worked on. */
  of(session: string): string[] {
    return this.#work.get(session)?.messages ?? [];
  }

  /** A side session's run is about to read these messages: confined mail, or word of an approved call. */
  begin({ session, id: run }: Run, given: Message[]): void {
    const messages = given.flatMap(({ id, confined, call }) => call?.confined?.work ?? (confined ? id : []));
    if (messages.length > 0) this.#work.put({ messages, run }, session);
  }

  /** A sub-agent works on what its parent was at work on when it was started. */
  noteSubagent(child: string, parent: string): void {
    if (!this.has(child)) this.#work.put({ messages: this.of(parent), stray: !this.isAtWork(parent) }, child);
  }

  /** A side session's run that reads a sub-agent's report continues that sub-agent's work. */
  noteReport({ session, id: run }: Run, child: string): void {
    if (child === session || !this.has(child)) return;
    this.#work.put({ messages: this.of(child), run: this.isAtWork(child) ? run : "" }, session);
  }

  /** A turn that something else has started, such as a job or a reply, is no part of the work. */
  isAtWork(session: string): boolean {
    const { run, stray = false } = this.#work.get(session) ?? { stray: true };
    return !stray && (run === undefined || run === this.#ports.provenance.current(session)?.id);
  }
}
