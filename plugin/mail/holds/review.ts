/** Judges waiting mail again, by the clock, the sessions and the policy as they are now. */
import { isAsLoose } from "../../policy/confinement.ts";
import { replaces } from "../../policy/session.ts";
import { sideAddress } from "../confine/sides.ts";
import { sideTermsOf, type Ruling } from "../decision/decide.ts";
import { localEndsOf } from "../decision/judge.ts";
import { isWaiting, placementOf } from "../delivery/state.ts";
import { isHeld, isSameVerdict, readerOf, senderIdOf, verdictOf, type CallMessage, type Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";
import { lifeOf } from "./calls.ts";
import type { Ports } from "./ports.ts";

const TIMED_OUT: Ruling = { status: "expired", reason: "timeout" };
const ENDED: Ruling = { status: "expired", reason: "session-ended" };

export const STOPPED_RULING: Ruling = { status: "expired", reason: "stopped" };

export class Review {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Gathers the sessions of the waiting messages that `isAffected` picks, and judges those messages again. */
  run(isAffected: (message: Message) => boolean = () => true): Promise<void> {
    const { store, directory } = this.#ports;
    const select = (): Message[] => store.messages.open().filter((one) => isWaiting(one) && isAffected(one));
    return withSessions(
      directory,
      () => localEndsOf(select()),
      (sessions) =>
        this.apply(
          select().map((message) => this.#bind(message, sessions)),
          sessions,
        ),
    );
  }

  /** Mail from format 1, or for a session that was not stored yet, is tied to its receiver as soon as it can be. */
  #bind(message: Message, sessions: Sessions): Message {
    const receiver = message.to.gateway || message.call ? undefined : sessions(message.to.id)?.createdAt;
    if (receiver === undefined || message.createdAt?.receiver !== undefined) return message;
    return this.#ports.ledger.amend(message, { createdAt: { ...message.createdAt, receiver } });
  }

  apply(messages: Message[], sessions: Sessions): void {
    const changes = messages.filter(isWaiting).flatMap((message) => {
      const to = message.to.gateway ? remoteStandIn(message) : sessions(judgedFor(message));
      const ruling = this.isOverdue(message) ? TIMED_OUT : this.rule(message, to, sessions);
      return this.#stands(message, ruling, to) ? [] : [{ message, ruling, to }];
    });
    if (changes.length === 0) return;
    this.#ports.store.transaction(() => {
      const held = changes.map(({ message, ruling, to }) => this.#move(message, ruling, to)).filter(isHeld);
      for (const receiver of new Set(held.map(({ to }) => to.id))) this.dropOverflow(receiver);
    });
  }

  /**
   * Judges a stored message as things stand now. `to` is the session under the id that `judgedFor` gives, if it exists.
   */
  rule(message: Message, to: Peer | undefined, sessions: Sessions): Ruling {
    if (this.#ports.tasks.isStopped(message)) return STOPPED_RULING;
    if (!to || to.archived || replaces(to, message.createdAt?.receiver)) return ENDED;
    if (message.call) return this.#couldRun(message, to, sessions) ? verdictOf(message) : ENDED;
    return this.#ports.judge.stored(message, to, sessions);
  }

  /** A call is judged in full when it is made again. This keeps a person from being asked about one that could not run. */
  #couldRun(message: CallMessage, caller: Peer, sessions: Sessions): boolean {
    const { policy, background, judge, confine } = this.#ports;
    const { generation = lifeOf(caller), confined, receiver } = message.call;
    if (generation !== lifeOf(caller)) return false;
    if (confined?.side) return !background.attempt("judging a held call again", () => confine.hasEnded(caller));
    if (!receiver) return true;
    const stored = sessions(message.to.id);
    if (receiver.stored && (!stored || stored.archived || replaces(stored, receiver.stored.createdAt))) return false;
    const to = receiver.prospect ?? stored;
    if (!to) return true;
    return policy.classOf(to).receives === receiver.class && judge.delegation(message, to).status !== "refused";
  }

  /** Whether a message that this ruling lets through still goes to the same session. */
  keepsReader(message: Message, ruling: Ruling, to?: Peer): boolean {
    if (message.call) return true;
    // A run that has the message is held to the terms that it had then.
    if (ruling.inPlace && !(message.inPlace && isAsLoose(ruling.terms!, message.terms!))) return false;
    const terms = sideTermsOf(ruling);
    return terms && to
      ? this.#ports.confine.sides.serving(message, to, terms)?.id === readerOf(message)
      : !message.reader;
  }

  /** The side session for these messages could not be made, so they are held. */
  holdUnconfinable(reader: string, unconfinable: string): Promise<void> {
    const { store, ledger } = this.#ports;
    const waiting = store.messages.open(reader).filter(({ confined }) => confined);
    store.transaction(() => waiting.forEach((message) => ledger.amend(message, { unconfinable })));
    return this.run((message) => message.reader === reader);
  }

  #stands(message: Message, ruling: Ruling, to?: Peer): boolean {
    return isSameVerdict(message, ruling) && this.keepsReader(message, ruling, to);
  }

  #move(message: Message, ruling: Ruling, to?: Peer): Message {
    const { store, ledger, tasks, confine } = this.#ports;
    if (message.call) return ledger.move(message, ruling);
    return store.transaction(() => {
      const terms = sideTermsOf(ruling);
      const reader = terms && confine.sides.assign(message, to!, terms);
      if (reader) tasks.open(message.task, { session: message.from }).keep([sideAddress(reader, message.to)]);
      return ledger.move(message, ruling, { reader });
    });
  }

  /**
   * Acts on a message as it stands now. It is reviewed with its receiver's other mail, so that they are released in
   * order. `alsoGather` names further sessions that `act` needs.
   */
  withCurrent<T>(
    id: string,
    act: (message: Message | undefined, sessions: Sessions) => T,
    alsoGather: string[] = [],
  ): Promise<Awaited<T>> {
    const { store, directory, refreshPolicy } = this.#ports;
    const batch = (): Message[] => {
      const message = store.messages.get(id);
      return message && isWaiting(message) ? store.messages.open(readerOf(message)) : [];
    };
    const ids = (): string[] => [...localEndsOf(batch()), ...alsoGather];
    return withSessions(directory, ids, (sessions) => {
      const messages = batch();
      refreshPolicy(localEndsOf(messages).flatMap((end) => sessions(end) ?? []));
      this.apply(messages, sessions);
      return act(store.messages.get(id), sessions);
    });
  }

  /**
   * A turn starts a moment after its mail was judged, and its mode is settled only then. This takes out of the run the
   * messages that policy no longer lets into it, and gives the first of them. The host must then stop the turn.
   */
  atTurnStart(receiver: Peer, run: string, ids: string[]): Promise<Message | undefined> {
    const { store, directory, tasks, refreshPolicy } = this.#ports;
    const isUndelivered = (message: Message): boolean =>
      message.status === "handed-off" || (message.status === "queued" && placementOf(message).run === run);
    const undelivered = (): Message[] => store.messages.inOrder(ids).filter(isUndelivered);
    const commit = (sessions: Sessions): Message | undefined => {
      const stopped = undelivered().flatMap((message) => {
        // The gateway stores some sessions only once their first turn is under way.
        const to = sessions(judgedFor(message)) ?? (message.confined ? undefined : receiver);
        refreshPolicy([to ?? receiver]);
        const ruling = this.rule(message, to, sessions);
        return ruling.status === "queued" && this.keepsReader(message, ruling, to) && !tasks.brakeOn(message)
          ? []
          : this.#move(message, ruling, to);
      });
      if (stopped.length > 0) this.dropOverflow(receiver.id);
      return stopped[0];
    };
    return withSessions(directory, () => localEndsOf(undelivered()), commit);
  }

  expireOverdue(messages: Message[]): void {
    const { store, ledger } = this.#ports;
    const overdue = messages.filter((message) => isWaiting(message) && this.isOverdue(message));
    if (overdue.length > 0) store.transaction(() => overdue.forEach((message) => ledger.move(message, TIMED_OUT)));
  }

  /**
   * Drops the oldest holds of a sender that is over its own limit first, so that `maxHeld` does not drop other senders'
   * holds.
   */
  dropOverflow(receiver: string): void {
    const { store, policy, ledger } = this.#ports;
    const { maxHeld, maxHeldPerSender = Infinity } = policy.settings();
    const oldestPast = (limit: number, some: Message[]): Message[] => some.slice(0, Math.max(0, some.length - limit));
    const held = store.messages.open(receiver).filter(isHeld);
    const own = [...Map.groupBy(held, senderIdOf).values()].flatMap((sent) => oldestPast(maxHeldPerSender, sent));
    const left = held.filter((message) => !own.includes(message));
    for (const message of [...own, ...oldestPast(maxHeld, left)])
      ledger.move(message, { status: "dropped", reason: "held-overflow" });
  }

  /** Accepted mail does not expire while it waits for a pause to end, or at a limit. */
  isOverdue(message: Message): boolean {
    const { host, tasks } = this.#ports;
    return host.now() >= (message.deadline ?? Infinity) && !(message.status === "queued" && tasks.brakeOn(message));
  }
}

/** The id of the session on whose life a message depends: its receiver, or for a call its caller. */
export function judgedFor(message: Message): string {
  return message.call ? readerOf(message) : message.to.id;
}

/** Mail for another gateway waits even while that gateway's directory cannot be read. */
function remoteStandIn({ to: { id, gateway } }: Message): Peer {
  return { id, key: id, agent: "", kind: "other", gateway, powers: { sandboxed: false, exec: true } };
}
