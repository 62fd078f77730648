/** The one owner of side sessions: which one a confined message goes to, on what terms, and when it ends. */
import { allOf, isAsLoose, mayLeak, NOTHING_ALLOWED } from "../../policy/confinement.ts";
import type { InboundQuery } from "../../policy/policy.ts";
import { replaces, rootOf, type Party, type Terms } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Base } from "../ledger/ledger.ts";
import { senderIdOf, type Address, type Draft } from "../message.ts";
import { generationOf, type Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";

export const MAX_SIDES = { perSender: 100, inAll: 500 };
const MAX_CASES = 20;
const LIFE_MS = 24 * 3_600_000;

export interface Side {
  /** Its session's id, which is also its key. */
  id: string;
  sender: Address & { createdAt?: number };
  /** Whose mail the side session reads: a sender, or one side session of that sender. */
  author: string;
  receiver: Address & { createdAt?: number };
  /** The receiver's settings that the side session was created with. */
  settings: string;
  terms: Terms;
  /** The sender and earlier senders of the mail given so far, so that policy can be asked again at each call. */
  cases: Pick<InboundQuery, "from" | "via" | "task">[];
  /** The task of its latest mail. */
  task?: string;
  /** The side session has seen its receiver's conversation or private notes. */
  exposed?: boolean;
  /** It has seen its agent's instructions, or the result of an approved call. `allow` then covers no call that could leak. */
  informed?: boolean;
  lastMailAt: number;
}

type Sent = Pick<Draft, "from" | "sender" | "jobId" | "createdAt" | "via" | "replyAddress" | "taskFacts"> & {
  task?: string;
};

export function isSideKey(key: string): boolean {
  return /^agent:[^:]+:peers-side:/i.test(key);
}

export class Sides {
  readonly #ports: Base;
  /** The sub-agents below side sessions. One stays confined if a session above it is deleted. */
  readonly #offspring: KeyValueTable<object>;
  readonly #sides: KeyValueTable<Side>;
  /** By sender and receiver, the id of the side session that takes their next message. */
  readonly #current: KeyValueTable<string>;

  constructor(ports: Base) {
    this.#ports = ports;
    this.#offspring = ports.store.table("confined-work", { expires: true });
    this.#sides = ports.store.table("sides");
    this.#current = ports.store.table("current-sides");
  }

  all(): Side[] {
    return this.#sides.all();
  }

  get(id: string): Side | undefined {
    return isSideKey(id) ? this.#sides.get(id) : undefined;
  }

  /** Whether it is a side session, or was started by one. */
  isConfined(session: Peer): boolean {
    const root = rootOf(session);
    return root.side === true || (root.role !== undefined && this.#offspring.get(root.id) !== undefined);
  }

  noteSubagent(child: string, parent: string): void {
    if ((isSideKey(parent) || this.#offspring.get(parent)) && !this.#offspring.get(child))
      this.#offspring.put({}, child);
  }

  /** Whether a session, or a side session that stands in for it, is in a turn. */
  isBusy(session: Peer): boolean {
    const { host, provenance } = this.#ports;
    return host.busy(session) || provenance.running().some((run) => this.get(run.session)?.receiver.id === session.id);
  }

  /** Whether it is confined, and the session that its side session stood in for has ended. */
  isOrphan(session: Peer): boolean {
    return this.isConfined(session) && !rootOf(session).sideOf;
  }

  /** The side session whose terms bind this session. It gives nothing if the receiver has ended, or has other settings now. */
  over(session: Peer): Side | undefined {
    const { id, sideOf } = rootOf(session);
    const side = this.get(id);
    return side && sideOf && standsFor(side, sideOf) ? side : undefined;
  }

  /** What policy is told about text from this session that is sent in the receiver's name. */
  asSender(session: Peer): Party["confined"] {
    const side = this.get(rootOf(session).id);
    if (!side) return { terms: NOTHING_ALLOWED, exposed: true };
    return { terms: side.informed || !this.over(session) ? NOTHING_ALLOWED : side.terms, exposed: side.exposed };
  }

  /** The limits that are reached now. */
  limitsReached(): string[] {
    const all = this.all();
    const full = [...Map.groupBy(all, ({ sender }) => sender.id).values()].filter(
      ({ length }) => length >= MAX_SIDES.perSender,
    );
    return [
      ...(all.length >= MAX_SIDES.inAll ? [`there are ${all.length} side sessions`] : []),
      ...full.map((own) => `${own[0]!.sender.name} has ${own.length} side sessions`),
    ];
  }

  /** Why no side session can be provided for this message, or nothing if one can. */
  obstacleTo(message: Sent, to: Peer, terms: Terms): string | undefined {
    const obstacle = this.#ports.host.whyUnconfinable();
    if (obstacle || this.serving(message, to, terms)) return obstacle;
    const all = this.all();
    if (all.length >= MAX_SIDES.inAll) return `there are ${all.length} side sessions already`;
    const own = all.filter(({ sender }) => sender.id === senderIdOf(message)).length;
    return own >= MAX_SIDES.perSender ? `its sender has ${own} side sessions already` : undefined;
  }

  /** The side session of this sender and receiver, unless its terms have tightened or either of the two has changed. */
  serving(message: Sent, to: Peer, terms: Terms): Side | undefined {
    const receiver = to.sideOf ?? to;
    const side = this.get(this.#current.get(authorOf(message), receiver.id) ?? "");
    if (!side || !standsFor(side, receiver) || side.sender.createdAt !== senderCreatedAt(message)) return undefined;
    if (casesWith(side, message).length > MAX_CASES) return undefined;
    // What it has seen for one task would hold back its answers, or its use of the web, in the next.
    const isBurdened = side.exposed ? !terms.copy : side.informed && mayLeak(terms);
    if (isBurdened && side.task !== message.task && !("reader" in message && message.reader === side.id))
      return undefined;
    return side.terms.copy === terms.copy && isAsLoose(terms, side.terms) ? side : undefined;
  }

  /** Gives the id of the side session for a confined message. The session itself is made when the message is delivered. */
  assign(message: Sent, to: Peer, terms: Terms): string {
    const { host } = this.#ports;
    const side = this.serving(message, to, terms) ?? this.#create(message, to.sideOf ?? to, terms);
    const cases = casesWith(side, message);
    this.#put({
      ...side,
      cases,
      task: message.task,
      // Looser terms count only if they come from a change of policy, and not from a sender that has lost a mark.
      terms: cases.length === 1 ? terms : allOf(side.terms, terms),
      exposed: side.exposed ?? message.sender.confined?.exposed,
      lastMailAt: host.now(),
    });
    return side.id;
  }

  /** Has the host make the session. If that fails, the next message tries a new one. */
  async open(side: Side, receiver: Peer): Promise<void> {
    // The host shows a new session's title to the receiver's agent, so it has no words that a sender chose.
    const { agent, gateway } = side.cases[0]!.from;
    const title = `Confined mail from ${gateway ?? agent ?? "a script"}`;
    try {
      await this.#ports.host.openSide(receiver, { key: side.id, title, copy: side.terms.copy });
    } catch (error) {
      this.retire(side);
      throw error;
    }
  }

  /** Stops further messages from going to this side session. */
  retire({ id, author, receiver }: Side): void {
    if (this.#current.get(author, receiver.id) === id) this.#current.delete(author, receiver.id);
  }

  /** Call it before private text can reach the model of a confined session. */
  expose(session: Peer): void {
    const side = this.get(rootOf(session).id);
    if (side && !side.exposed) this.#put({ ...side, exposed: true });
  }

  /** Call it before such text can reach the model of a confined session. */
  inform(session: Peer): void {
    const side = this.get(rootOf(session).id);
    if (side && !side.informed) this.#put({ ...side, informed: true });
  }

  /** Near a limit, frees the room of the side sessions that a person has deleted. */
  async forgetDeleted(): Promise<void> {
    const { store, host } = this.#ports;
    const sides = this.all();
    if (sides.length < MAX_SIDES.perSender) return;
    const listed = new Set((await host.directory.indexed()).map(({ id }) => id));
    // A session is made only when its first message is delivered.
    const isIdle = ({ id }: Side): boolean => store.messages.unsettled(id).length === 0;
    for (const side of sides.filter((one) => !listed.has(one.id) && isIdle(one))) {
      if ((await host.directory.get(side.id)) || !isIdle(side)) continue;
      this.retire(side);
      this.#sides.delete(side.id);
    }
  }

  /** Ends the idle side sessions that have had no mail for a day, or for as long as texts are kept if that is less. */
  async sweep(keepTexts = LIFE_MS): Promise<void> {
    const { store, host, background } = this.#ports;
    const isOver = (id: string): boolean =>
      host.now() - (this.get(id)?.lastMailAt ?? Infinity) >= Math.min(LIFE_MS, keepTexts) &&
      store.messages.unsettled(id).length === 0;
    for (const side of this.all().filter(({ id }) => isOver(id))) {
      await background.attemptAsync("ending a side session", async () => {
        const session = await host.directory.get(side.id);
        if (!isOver(side.id) || (session && host.busy(session))) return;
        this.retire(side);
        if (session) await host.endSide(session, { keepTranscript: keepTexts === Infinity });
        this.#sides.delete(side.id);
      });
    }
  }

  #create(message: Sent, receiver: Peer, terms: Terms): Side {
    const { host } = this.#ports;
    const side: Side = {
      id: `agent:${receiver.agent}:peers-side:${host.newId()}`,
      sender: { ...message.from, id: senderIdOf(message), createdAt: senderCreatedAt(message) },
      receiver: { ...addressOf(receiver), createdAt: receiver.createdAt },
      settings: settingsOf(receiver, terms),
      terms,
      author: authorOf(message),
      cases: [],
      exposed: terms.copy || undefined,
      lastMailAt: host.now(),
    };
    this.#current.put(side.id, side.author, receiver.id);
    return side;
  }

  #put(side: Side): void {
    this.#sides.put(side, side.id);
  }
}

/**
 * All side sessions of one receiver send in its name. This tells them apart, so that their mail never shares a side
 * session.
 */
function authorOf(message: Sent): string {
  return (message.sender.confined && message.replyAddress) || senderIdOf(message);
}

function casesWith({ cases }: Side, { sender: from, via, taskFacts: task }: Sent): Side["cases"] {
  const isKnown = cases.some((each) => JSON.stringify(each) === JSON.stringify({ from, via, task }));
  return isKnown ? cases : [...cases, { from, via, task }];
}

function standsFor(side: Side, receiver: Peer): boolean {
  const isSame = !receiver.archived && !replaces(receiver, side.receiver.createdAt);
  return isSame && side.settings === settingsOf(receiver, side.terms);
}

/** A copy of a conversation must not outlast that conversation's reset. */
function settingsOf(receiver: Peer, { copy }: Terms): string {
  const { mode, sandboxed } = receiver.powers;
  return JSON.stringify([mode, sandboxed, receiver.root, copy ? generationOf(receiver) : null]);
}

/** All the runs of a job are one sender. */
function senderCreatedAt({ sender, createdAt }: Sent): number | undefined {
  return sender.kind === "cron" ? undefined : createdAt?.replyAddress;
}

export function sideAddress(id: string, receiver: Address): Address {
  return { id, key: id, name: `${receiver.name} (side session)` };
}
