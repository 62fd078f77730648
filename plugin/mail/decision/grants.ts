/**
 * Always-allow: a person's standing approval for one sender and one receiver. It ends when either changes class or is
 * reset.
 */
import { replaces, type PermissionClass } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Base } from "../ledger/ledger.ts";
import type { Address, Draft } from "../message.ts";
import { generationOf, type Peer } from "../sessions/directory.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";

interface End extends Address {
  class: PermissionClass;
  /** Changes with each reset. */
  generation?: string;
  /** The grant covers every run of a cron job. Each run is a new session, so the grant is tied only to the class. */
  job?: boolean;
}

export interface Grant {
  from: End;
  to: End;
  by: string;
  at: number;
  /** The ids of holds that it does not lift, because they were waiting already and the person had not been told of them. */
  except?: string[];
}

export type Sent = Pick<Draft, "from" | "sender" | "jobId"> & { id?: string };

const LAPSED = { detail: "ended, because one of the two changed class or was reset" };

export class Grants {
  readonly #ports: Base;
  readonly #table: KeyValueTable<Grant>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#table = ports.store.table("trust");
  }

  /** Every grant, or those in which this session is one of the two. */
  all(session?: string): Grant[] {
    return this.#table.all().filter(({ from, to }) => !session || from.id === session || to.id === session);
  }

  add(message: Draft, sessions: Sessions, by: string, except?: Draft[]): void {
    const { policy, host, ledger } = this.#ports;
    const end = (address: Address): End => {
      const session = address.gateway ? undefined : sessions(address.id);
      return session
        ? { ...address, class: policy.classOf(session).sends, generation: generationOf(session) }
        : { ...address, class: message.sender.class };
    };
    const { from, to } = message;
    // Give no grant to a new session that has since taken the sender's key. The person has read nothing from it.
    const successor = from.gateway ? undefined : sessions(from.id);
    if (successor && replaces(successor, message.createdAt?.replyAddress)) return;
    const id = granteeOf(message);
    const grantee = isJob(message) ? { ...from, id, key: id, class: message.sender.class, job: true } : end(from);
    this.#put({ from: grantee, to: end(to), by, at: host.now(), except: except?.map((each) => each.id) });
    ledger.log({ event: "trust", from, to, by, detail: "always allowed" });
  }

  revoke({ from, to }: Grant, why: { by?: string; detail: string }): void {
    const { store, ledger } = this.#ports;
    store.transaction(() => {
      if (this.#table.delete(to.id, from.id)) ledger.log({ event: "trust", from, to, ...why });
    });
  }

  /** `from` is the sending session, if it is on this gateway and still exists. */
  covers(message: Sent, to: Peer, from?: Peer): boolean {
    const grant = this.#table.get(to.id, granteeOf(message));
    if (!grant || grant.except?.includes(message.id ?? "") || !this.#isSame(grant.to, to)) return false;
    if (from && !grant.from.job) return this.#isSame(grant.from, from);
    const isSameLife = !message.from.gateway || grant.from.generation === message.from.generation;
    return isSameLife && grant.from.class === message.sender.class;
  }

  /** Another gateway has said which generation one of its sessions is in. */
  reviewRemote(session: string, generation?: string): void {
    for (const grant of generation ? this.all(session) : []) {
      if (!grant.from.generation) this.#put({ ...grant, from: { ...grant.from, generation } });
      else if (grant.from.generation !== generation) this.revoke(grant, LAPSED);
    }
  }

  /** Deletes what has lapsed: everywhere, or only where this session is one of the two. */
  review(session?: string): Promise<void> {
    const localEnds = ({ from, to }: Grant): End[] => [from, to].filter(isLocalSession);
    const ids = (): string[] => this.all(session).flatMap((grant) => localEnds(grant).map(({ id }) => id));
    return withSessions(this.#ports.directory, ids, (sessions) => {
      for (const grant of this.all(session)) {
        if (localEnds(grant).every((end) => this.#isSame(end, sessions(end.id)))) this.#bind(grant, sessions);
        else this.revoke(grant, LAPSED);
      }
    });
  }

  /**
   * Reviews grants against the session as the host reported it at a change, even if that change has since been undone.
   */
  reviewAt(session: Peer): void {
    for (const grant of this.all(session.id)) {
      if (!this.#isSame(grant.from.id === session.id ? grant.from : grant.to, session)) this.revoke(grant, LAPSED);
    }
  }

  /** For a reset that the host reports, which need not change the session's id. */
  endAtReset(session: string): void {
    for (const grant of this.all(session)) if (grant.to.id === session || !grant.from.job) this.revoke(grant, LAPSED);
  }

  /** A session that got a grant before its first turn had no generation to compare yet. */
  #bind(grant: Grant, sessions: Sessions): void {
    const bound = (end: End): End => {
      const session = isLocalSession(end) && !end.generation ? sessions(end.id) : undefined;
      const generation = session && generationOf(session);
      return generation ? { ...end, generation } : end;
    };
    const [from, to] = [bound(grant.from), bound(grant.to)];
    if (from !== grant.from || to !== grant.to) this.#put({ ...grant, from, to });
  }

  #put(grant: Grant): void {
    this.#table.put(grant, grant.to.id, grant.from.id);
  }

  #isSame(end: End, session?: Peer): boolean {
    if (!session || this.#ports.policy.classOf(session).sends !== end.class) return false;
    return end.generation === undefined || end.generation === generationOf(session);
  }
}

/** The id under which a grant for this message's sender is kept. */
export function granteeOf({ from, jobId }: Sent): string {
  return jobId ?? from.id;
}

function isJob({ from, sender }: Sent): boolean {
  return sender.kind === "cron" && !from.gateway;
}

function isLocalSession({ key, gateway, job }: End): boolean {
  return key !== undefined && !gateway && !job;
}
