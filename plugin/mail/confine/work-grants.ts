/** "Allow the rest": a person lets one message's work use the powers of one call unasked, for an hour at most. */
import { allowsCall } from "../../policy/confinement.ts";
import type { Power } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Address, Message } from "../message.ts";
import type { ConfinedWork } from "./work.ts";

const LIFE_MS = 3_600_000;

export interface WorkGrant {
  /** The id of the call that was approved with it. */
  id: string;
  from: Address;
  to: Address;
  side: string;
  /** The ids of the messages whose work it covers. */
  work: string[];
  powers: Power[];
  /** The side session had seen private text when the person was asked. */
  exposed: boolean;
  by: string;
  at: number;
  until: number;
  /** How many further calls have run under it. */
  uses: number;
}

export class WorkGrants {
  readonly #ports: Base;
  readonly #work: ConfinedWork;
  /** By work and id. */
  readonly #table: KeyValueTable<WorkGrant>;

  constructor(ports: Base, work: ConfinedWork) {
    this.#ports = ports;
    this.#work = work;
    this.#table = ports.store.table("work-grants");
  }

  all(): WorkGrant[] {
    return this.#table.all();
  }

  /** Gives nothing for a call that does not offer the choice. */
  add({ id, from, to, call }: Message, by: string): WorkGrant | undefined {
    const { host, ledger } = this.#ports;
    if (!call?.confined?.rest) return undefined;
    const { side, work, rest } = call.confined;
    const at = host.now();
    const grant = { id, from, to, side, work, ...rest, by, at, until: at + LIFE_MS, uses: 0 };
    this.#put(grant);
    ledger.log({ event: "trust", from, to, by, detail: describe(grant, "allowed") });
    return grant;
  }

  /** Leave to use the web that was given before the side session saw private text does not let that text out. */
  covering(session: string, tool: string, powers: Power[], exposed: boolean): WorkGrant | undefined {
    return (this.#work.isAtWork(session) ? this.#table.all(this.#work.of(session).join()) : []).find(
      (grant) =>
        this.#isInTime(grant) &&
        allowsCall({ allow: [grant.powers], copy: false }, tool, powers, exposed && !grant.exposed),
    );
  }

  countUse(grant: WorkGrant): void {
    this.#put({ ...grant, uses: grant.uses + 1 });
  }

  revoke(grant: WorkGrant, { by, detail }: { by?: string; detail: string }): void {
    const { store, ledger } = this.#ports;
    const { id, from, to, work } = grant;
    store.transaction(() => {
      if (this.#table.delete(work.join(), id))
        ledger.log({ event: "trust", from, to, by, detail: describe(grant, detail) });
    });
  }

  /** Deletes the grants whose hour or work is over. */
  async review(): Promise<void> {
    for (const grant of this.all()) {
      if (!this.#isInTime(grant)) this.revoke(grant, { detail: "ended after an hour" });
      else if (!(await this.#goesOn(grant))) this.revoke(grant, { detail: "ended with the work" });
    }
  }

  async #goesOn({ side: id, work: messages }: WorkGrant): Promise<boolean> {
    const { store, host } = this.#ports;
    const side = await host.directory.get(id);
    if (!side) return false;
    if (await host.hasDelegatedWork(side)) return true;
    const isSame = (other: string[] = []): boolean => other.join() === messages.join();
    if (host.busy(side) && isSame(this.#work.of(id))) return true;
    return store.messages.unsettled().some((message) => isSame(message.call?.confined?.work));
  }

  /** A clock that is set back does not make a grant last longer. */
  #isInTime({ at, until }: WorkGrant): boolean {
    const now = this.#ports.host.now();
    return at <= now && now < until;
  }

  #put(grant: WorkGrant): void {
    this.#table.put(grant, grant.work.join(), grant.id);
  }
}

function describe({ id, powers }: WorkGrant, what: string): string {
  return `${what}: ${powers.join(", ")} for the rest of the work of the call ${id}`;
}
