/**
 * Gets queued mail to its receiver exactly once. A message is marked with a run before the host sees it, and is never
 * offered again until the host says that this run neither gave it nor still will.
 */
import { messageOf } from "../../policy/document/diagnostic.ts";
import { batchForToolResult, batchForTurn, needsTurn } from "./batch.ts";
import type { Peer } from "../sessions/directory.ts";
import { envelope, markerOf, REMINDER } from "../text/envelope.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";
import type { DeliveryEvidence } from "../host.ts";
import { followUp, inFlightTo, isDue } from "./in-flight.ts";
import { localEndsOf } from "../decision/judge.ts";
import { amend } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import { isWaiting, type Message } from "../message.ts";
import { StartLimiter } from "./start-limiter.ts";
import { reviewWith } from "../holds/review.ts";
import type { Turn } from "../provenance/turns.ts";

/** How long a run has to show itself before the host is asked about it. */
const START_GRACE_MS = 3000;

interface Started {
  run: string;
  at: number;
  error?: string;
}

export class Courier {
  readonly #mail: Mail;
  /** The receivers being served, and whether each is to be looked at once more. */
  readonly #serving = new Map<string, { again: boolean }>();
  /** For each receiver, the run that was last started there. */
  readonly #started = new Map<string, Started>();
  readonly #pace = new StartLimiter();

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  /** Gives a receiver its mail if it is idle. Safe to call at any time, and as often as wanted. */
  visit(receiver: string): void {
    const serving = this.#serving.get(receiver);
    if (serving) {
      serving.again = true;
      return;
    }
    const state = { again: true };
    this.#serving.set(receiver, state);
    this.#mail.tasks.background("delivering mail", async () => {
      try {
        while (state.again) {
          state.again = false;
          await this.#serve(receiver);
        }
      } finally {
        this.#serving.delete(receiver);
      }
    });
  }

  turnEnded({ session, run }: Turn): void {
    const started = this.#started.get(session);
    if (started?.run === run) started.at = -Infinity;
    this.makeWay(session);
    if (started || this.#mail.store.messages.open(session).length > 0) this.visit(session);
  }

  /** This receiver's turn is no longer starting, so another's may. */
  makeWay(receiver: string): void {
    for (const next of this.#pace.finish(receiver)) this.visit(next);
  }

  /** Mail for a busy receiver, to be added to a tool's result that has `room` characters to spare. */
  async handOver(turn: Turn, room: number): Promise<string | undefined> {
    if (this.#queued(turn.session).length === 0) return undefined;
    return this.#withSessions(turn.session, (sessions) => {
      const to = sessions(turn.session);
      // Mail that another run holds came first, and may yet come back.
      const isTaken = this.#queued(turn.session).some(({ run }) => run && run !== turn.run);
      if (!to || isTaken || turn.endedAt !== undefined) return undefined;
      const letters = batchForToolResult(this.#mail, to, this.#waiting(to, sessions), sessions, room);
      if (letters.length === 0) return undefined;
      this.give(
        turn,
        letters.map(({ message }) => message),
      );
      return envelope(letters);
    });
  }

  /** Records that a turn under way is about to be shown these messages. */
  give(turn: Turn, messages: Message[], { owed = false } = {}): void {
    const mail = this.#mail;
    turn.borrowed = true;
    const before = { causes: [...turn.causes], unanswered: [...turn.unanswered], owes: turn.owes };
    try {
      mail.store.transaction(() => {
        mail.turns.join(turn, this.#mark(messages, { run: turn.run, opens: undefined }), { owed });
        mail.turns.save(turn);
      });
    } catch (error) {
      Object.assign(turn, before);
      throw error;
    }
  }

  /** Gives a turn the mail of earlier runs that its prompt repeats: the host does that with an unanswered prompt. */
  adopt(turn: Turn, prompt: string): void {
    const others = inFlightTo(this.#mail, turn.session).filter(({ run }) => run !== turn.run);
    const repeated = others.filter((message) => prompt.includes(markerOf(message)));
    if (repeated.length === 0) return;
    turn.adopted = repeated.map(({ id }) => id);
    this.give(turn, repeated);
  }

  async #serve(receiver: string): Promise<void> {
    const { host } = this.#mail;
    if (this.#inFlight(receiver).length + this.#queued(receiver).length === 0)
      return void this.#started.delete(receiver);
    const to = await host.directory.get(receiver);
    if (!host.ready() || (to && host.busy(to))) return;
    const inFlight = this.#inFlight(receiver);
    if (inFlight.length > 0) return isDue(this.#mail, inFlight[0]!) ? this.#settle(receiver, to, inFlight) : undefined;
    if (to && !(needsTurn(this.#queued(receiver), to) && this.#pace.allows(receiver, host.now()))) return;
    await this.#withSessions(receiver, (sessions) => this.#offerWaiting(receiver, sessions));
  }

  async #offerWaiting(receiver: string, sessions: Sessions): Promise<void> {
    const to = sessions(receiver);
    if (!to) return reviewWith(this.#mail, this.#queued(receiver), sessions);
    if (this.#inFlight(receiver).length > 0 || !this.#mayStart(to)) return;
    const waiting = this.#waiting(to, sessions);
    if (needsTurn(waiting, to) && isDue(this.#mail, waiting[0]!)) await this.#offer(to, waiting, sessions);
  }

  #offer(to: Peer, messages: Message[], sessions: Sessions): Promise<void> {
    const letters = batchForTurn(this.#mail, to, messages, sessions);
    const run = this.#newRun();
    return this.#start(to, run, this.#mark(messages.slice(0, letters.length), { run, opens: true }), envelope(letters));
  }

  #remind(to: Peer, messages: Message[]): Promise<void> {
    const run = this.#newRun();
    this.#mail.store.transaction(() => {
      this.#mail.turns.carryOn(to.id, run, messages);
      this.#mark(messages, { run });
    });
    return this.#start(to, run, messages, REMINDER);
  }

  async #start(to: Peer, run: string, messages: Message[], prompt: string): Promise<void> {
    const { host } = this.#mail;
    const started: Started = { run, at: host.now() };
    this.#started.set(to.id, started);
    this.#pace.begin(to.id, started.at);
    const { from } = messages[0]!;
    try {
      await host.startTurn(to, { run, prompt, source: from.key && from.id });
    } catch (error) {
      // The host may have taken it all the same, so it stays marked until it has been traced.
      started.error = messageOf(error);
      host.warn(`starting a turn in ${to.id}`, error);
      this.makeWay(to.id);
    }
  }

  /** Finds out what became of mail whose run is over, or was cut short by a crash, and sees it through. */
  async #settle(receiver: string, to: Peer | undefined, inFlight: Message[]): Promise<void> {
    const mail = this.#mail;
    const started = this.#started.get(receiver);
    if (started && Math.abs(mail.host.now() - started.at) < START_GRACE_MS) return;
    const traced: { handed: Message; fate: Exclude<DeliveryEvidence, "pending"> }[] = [];
    for (const handed of inFlight) {
      const fate = to ? await mail.host.trace(to, { run: handed.run, marker: markerOf(handed) }) : "lost";
      if (fate === "pending" || (fate !== "given" && to && mail.host.busy(to))) break;
      traced.push({ handed, fate });
    }

    await this.#withSessions(receiver, (sessions) => {
      const found = sessions(receiver);
      const alive = found?.archived ? undefined : found;
      const stillInFlight = new Map(this.#inFlight(receiver).map((message) => [message.id, message]));
      const due: { message: Message; fate: DeliveryEvidence }[] = [];
      for (const { handed, fate } of traced) {
        if (fate !== "given" && found && mail.host.busy(found)) return;
        const message = stillInFlight.get(handed.id);
        if (message?.status !== handed.status || message.run !== handed.run) continue;
        const failed = started?.run === handed.run ? started : undefined;
        if (followUp(mail, message, { fate, to: alive, sessions, failed })) due.push({ message, fate });
      }
      if (traced.length < inFlight.length) return;
      this.#started.delete(receiver);
      if (alive && due.length > 0) return this.#seeThrough(alive, due, sessions);
      if (this.#inFlight(receiver).length === 0) this.visit(receiver);
    });
  }

  /** One turn either points to mail that stands in the conversation, or shows mail that does not. The oldest decides. */
  async #seeThrough(to: Peer, due: { message: Message; fate: DeliveryEvidence }[], sessions: Sessions): Promise<void> {
    if (!this.#mayStart(to)) return;
    const { fate } = due[0]!;
    const messages = due.filter((each) => each.fate === fate).map(({ message }) => message);
    await (fate === "unread" ? this.#remind(to, messages) : this.#offer(to, messages, sessions));
  }

  #mayStart(to: Peer): boolean {
    const { host } = this.#mail;
    return !host.busy(to) && this.#pace.allows(to.id, host.now());
  }

  /** Gathers a receiver, and the senders and reply addresses of all its mail. */
  #withSessions<T>(receiver: string, commit: (sessions: Sessions) => T): Promise<Awaited<T>> {
    const ids = (): string[] => {
      const messages = [...this.#mail.store.messages.open(receiver), ...this.#inFlight(receiver)];
      return [receiver, ...localEndsOf(messages), ...messages.flatMap(({ replyAddress }) => replyAddress ?? [])];
    };
    return withSessions(this.#mail.directory, ids, commit);
  }

  #newRun(): string {
    return `peers-${this.#mail.host.newId()}`;
  }

  /** What the host carries is not the courier's to follow until it is delivered. */
  #inFlight(receiver: string): Message[] {
    return inFlightTo(this.#mail, receiver).filter(({ status }) => status !== "handed-off");
  }

  #mark(messages: Message[], mark: Pick<Message, "run" | "opens">): Message[] {
    return this.#mail.store.transaction(() => messages.map((message) => amend(this.#mail, message, mark)));
  }

  #queued(receiver: string): Message[] {
    return this.#mail.store.messages.open(receiver).filter(({ status, to }) => status === "queued" && !to.gateway);
  }

  /** What may go now. Policy is asked once more, since it or a mode may have changed a moment ago. */
  #waiting(to: Peer, sessions: Sessions): Message[] {
    this.#mail.refreshPolicy([to]);
    reviewWith(this.#mail, this.#mail.store.messages.open(to.id), sessions);
    return this.#queued(to.id).filter(isWaiting);
  }
}
