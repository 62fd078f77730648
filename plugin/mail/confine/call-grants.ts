/** What a person has allowed beyond one confined call: its powers for the task, or the call or its tool for 30 days. */
import { allowsCall } from "../../policy/confinement.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Address, Message, Offer } from "../message.ts";
import type { Task } from "../task.ts";
import { MAX_LISTED } from "../tasks/tasks.ts";

/** An approval names at most this many sessions. */
export const MAX_NAMED = 8;
const LIFE_MS = { task: 3_600_000, call: 30 * 86_400_000, tool: 30 * 86_400_000 };

export type GrantKind = keyof typeof LIFE_MS;

export interface CallGrant extends Omit<Offer, "remember"> {
  kind: GrantKind;
  /** The id of the call that was approved with it. */
  id: string;
  from: Address;
  to: Address;
  tool: string;
  /** Equal for two calls that are the same. */
  digest?: string;
  /** The task that earned it, and whether that was a stranger's. */
  task: string;
  isStrangers: boolean;
  by: string;
  at: number;
  until: number;
  /** How many further calls have run under it. */
  uses: number;
}

/** A call as a grant sees it. `lineage` has the ids of its session and of those above it. */
export interface Wanted extends Pick<CallGrant, "tool" | "digest"> {
  offer: Offer;
  task?: Task;
  lineage: string[];
}

export class CallGrants {
  readonly #ports: Base;
  /** By the task or the pair of agents that each is for, and by id. */
  readonly #table: KeyValueTable<CallGrant>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#table = ports.store.table("call-grants");
  }

  all(): CallGrant[] {
    return this.#table.all();
  }

  /** The kinds of grant that can be given with this hold. */
  offeredWith({ call }: Message): GrantKind[] {
    const offer = call?.confined?.offer;
    return offer ? ["task", ...(this.#ports.policy.settings().remember ? offer.remember : [])] : [];
  }

  /** The sessions that a held call's task has reached since its offer was made, in that order. */
  reachedSince({ call, task }: Message): Address[] {
    const named = call?.confined?.offer?.sessions;
    const later = reachedBy(this.#ports.tasks.get(task)).filter(({ id }) => !named?.some((one) => one.id === id));
    return named ? later.slice(0, MAX_NAMED - named.length) : [];
  }

  /** Gives nothing for a call that does not offer this kind. The person was also told of the first `later` of `reachedSince`. */
  add(held: Message, kind: GrantKind, by: string, later = 0): CallGrant | undefined {
    const { host, tasks, ledger } = this.#ports;
    if (!this.offeredWith(held).includes(kind)) return undefined;
    const { id, from, to, task, call } = held;
    const { powers, exposed, informed, sessions: named, pair } = call!.confined!.offer!;
    const sessions = [...named, ...this.reachedSince(held).slice(0, later)];
    const [at, isStrangers] = [host.now(), isStrangersTask(tasks.get(task))];
    const what = { kind, id, from, to, tool: call!.tool, digest: call!.denial, task, isStrangers };
    const grant = { powers, exposed, informed, sessions, pair, ...what, by, at, until: at + LIFE_MS[kind], uses: 0 };
    this.#put(grant);
    ledger.log({ event: "trust", task, from, to, by, detail: `allowed: ${describe(grant)}` });
    return grant;
  }

  covering(wanted: Wanted): CallGrant | undefined {
    const candidates = [wanted.task?.id ?? [], JSON.stringify(wanted.offer.pair)]
      .flat()
      .flatMap((owner) => this.#table.all(owner));
    return candidates.find((grant) => this.#isInTime(grant) && this.#covers(grant, wanted));
  }

  countUse(grant: CallGrant): void {
    this.#put({ ...grant, uses: grant.uses + 1 });
  }

  revoke(grant: CallGrant, { by, detail }: { by?: string; detail: string }): void {
    const { store, ledger } = this.#ports;
    const { id, from, to, kind, task } = grant;
    store.transaction(() => {
      if (!this.#table.delete(ownerOf(grant), id)) return;
      ledger.log({
        event: "trust",
        task: kind === "task" ? task : undefined,
        from,
        to,
        by,
        detail: `${detail}: ${describe(grant)}`,
      });
    });
  }

  /** Call it in the commit that ends or stops a task. */
  endWith(task: string): void {
    for (const grant of this.#table.all(task)) this.revoke(grant, { detail: "ended with the task" });
  }

  /** Deletes the grants whose time is over. */
  review(): void {
    for (const grant of this.all()) if (!this.#isInTime(grant)) this.revoke(grant, { detail: "ran out" });
  }

  #covers(grant: CallGrant, { tool, digest, offer, task, lineage }: Wanted): boolean {
    // Leave that was given before the session saw private text does not let that text out. Leave to read and send does.
    const isInformed = offer.informed === true && !grant.informed && !grant.powers.includes("read");
    const hasSeenMore = (offer.exposed && !grant.exposed) || isInformed;
    const hasPowers = allowsCall({ allow: [grant.powers], copy: false }, tool, offer.powers, hasSeenMore);
    if (grant.kind === "task") return hasPowers && grant.sessions.some(({ id }) => lineage.includes(id));
    if (!this.#ports.policy.settings().remember || !offer.remember.includes(grant.kind)) return false;
    if (isStrangersTask(task) && !grant.isStrangers) return false;
    return grant.kind === "call" ? grant.digest === digest : grant.tool === tool && hasPowers;
  }

  /** A clock that is set back does not make a grant last longer. */
  #isInTime({ at, until }: CallGrant): boolean {
    const now = this.#ports.host.now();
    return at <= now && now < until;
  }

  #put(grant: CallGrant): void {
    this.#table.put(grant, ownerOf(grant), grant.id);
  }
}

/** The sessions that a grant for this task may name. Once the task's list is full, its order no longer holds. */
export function reachedBy(task?: Task): Address[] {
  if (!task || isStrangersTask(task) || task.sessions.length >= MAX_LISTED) return [];
  return task.sessions.filter(({ id, key, gateway }) => key !== undefined && !gateway && !task.subagents?.includes(id));
}

function isStrangersTask(task?: Task): boolean {
  return (task?.origin.by ?? "stranger") === "stranger";
}

function ownerOf({ kind, task, pair }: CallGrant): string {
  return kind === "task" ? task : JSON.stringify(pair);
}

function describe({ kind, id, tool, powers }: CallGrant): string {
  if (kind === "task") return `${powers.join(", ")} for the rest of the task of the call ${id}`;
  return `${kind === "call" ? `the call ${id}` : `any call of ${tool}, at the call ${id},`} for 30 days`;
}
