/**
 * Gets queued mail to its receiver exactly once. A message is marked with a run before the host sees it, and is never
 * offered again until the host says that this run neither gave it nor still will.
 */
import { messageOf } from "../../policy/document/diagnostic.ts";
import { rootOf } from "../../policy/session.ts";
import type { Side } from "../confine/sides.ts";
import { localEndsOf } from "../decision/judge.ts";
import type { Run, TurnRequest } from "../host.ts";
import { claimsFinalText, type Message } from "../message.ts";
import { stepOf } from "../provenance/place.ts";
import { isOwedFinalText } from "../questions/questions.ts";
import type { Peer } from "../sessions/directory.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";
import { nameOf } from "../sessions/names.ts";
import { envelope, markerOf, promptOf, REMINDER } from "../text/envelope.ts";
import { batchForRunningTurn, batchForTurn, needsTurn, TURN_BUDGET, type Fits } from "./batches.ts";
import { Deliveries } from "./deliveries.ts";
import type { Ports } from "./ports.ts";
import { Runs } from "./runs.ts";
import { PAUSE_MS, StartLimiter } from "./start-limiter.ts";
import { isWaiting, placementOf } from "./state.ts";
import { Tracer, type Finding } from "./tracer.ts";

/** How long a run has to show itself before the host is asked about it. */
const START_GRACE_MS = 3000;

const RUN_PREFIX = "peers-";

export function isMailRun(run?: string): boolean {
  return run?.startsWith(RUN_PREFIX) === true;
}

interface Started {
  run: string;
  at: number;
  /** Why the host refused the turn, or the turn failed. */
  cause?: string;
}

interface Traced {
  message: Message;
  finding: Finding;
}

export class Courier {
  readonly deliveries: Deliveries;
  readonly tracer: Tracer;
  readonly runs: Runs;
  readonly #ports: Ports;
  /** For each receiver, the run that was last started there. */
  readonly #started = new Map<string, Started>();
  readonly #limiter = new StartLimiter();

  constructor(ports: Ports) {
    this.#ports = ports;
    const deliveries = (this.deliveries = new Deliveries(ports));
    const tracer = (this.tracer = new Tracer({ ...ports, deliveries }));
    this.runs = new Runs({ ...ports, deliveries, tracer });
  }

  /** Gives a receiver its mail if it is idle. Safe to call at any time, and as often as wanted. */
  schedule(receiver: string): void {
    this.#ports.background.singleFlight("delivering mail", () => this.#serve(receiver), receiver);
  }

  turnEnded({ session, id }: Run): void {
    const started = this.#started.get(session);
    if (started?.run === id) started.at = -Infinity;
    this.releaseSlot(session);
    if (started || this.#ports.store.messages.unsettled(session).length > 0) this.schedule(session);
  }

  /** A person has begun a turn, which a flood of mail should not slow down. */
  makeRoomFor(session: string): void {
    this.#limiter.notePerson(session, this.#ports.host.now());
  }

  /** This receiver's turn is no longer starting, so another's may. */
  releaseSlot(receiver: string): void {
    const now = this.#ports.host.now();
    const line = this.#limiter.finish(receiver, now);
    const scheduleLine = (): void => line.forEach((next) => this.schedule(next));
    // A timer can fire a little early by this clock.
    if (line.length > 0 && this.#limiter.isPacing(now)) setTimeout(scheduleLine, PAUSE_MS + 5).unref();
    else scheduleLine();
  }

  /** Mail for a run that is under way, to be added to this result of a tool. */
  async mailForToolResult(run: Run, result: string): Promise<string | undefined> {
    // A message that was cut waits for a turn, and no later one may pass it.
    if (this.#queued(run.session).some(({ cut }) => cut)) return undefined;
    return this.#mailFor(run, (text) => this.#ports.host.fitsToolResult(run.id, text, result), "envelope");
  }

  /** Mail to go in front of the prompt of a run that someone else started. */
  mailForPrompt(run: Run): Promise<string | undefined> {
    return this.#mailFor(run, (text, isOneMessage) => isOneMessage || text.length <= TURN_BUDGET);
  }

  /** Gives a run the mail of earlier runs that its prompt repeats, as the host does with an unanswered prompt. */
  adopt(run: Run, prompt: string): Message[] {
    const repeated = this.deliveries.inFlightTo(run.session).filter((message) => {
      const holder = placementOf(message).run;
      return holder !== undefined && holder !== run.id && prompt.includes(markerOf(message));
    });
    if (repeated.length > 0) this.deliveries.offerAgain(run, repeated);
    return repeated;
  }

  async #mailFor(run: Run, fits: Fits, inResult?: "envelope"): Promise<string | undefined> {
    const { provenance } = this.#ports;
    if (this.#queued(run.session).length === 0) return undefined;
    return this.#withSessions(run.session, (sessions) => {
      const to = sessions(run.session);
      // Mail that another run holds came first, and may yet come back.
      const isTaken = this.#queued(run.session).some((one) => !isWaiting(one) && placementOf(one).run !== run.id);
      if (!to || isTaken || provenance.current(run.session) !== run) return undefined;
      const letters = batchForRunningTurn(this.#ports, run, to, this.#waiting(to, sessions), sessions, fits);
      if (letters.length === 0) return undefined;
      const messages = letters.map(({ message }) => message);
      this.#ports.marks.addFrom(to, messages);
      this.deliveries.offerInTurn(run, messages, { inResult });
      return envelope(letters);
    });
  }

  async #serve(receiver: string): Promise<void> {
    const { host } = this.#ports;
    if (this.#inFlight(receiver).length + this.#queued(receiver).length === 0)
      return void this.#started.delete(receiver);
    const to = await host.directory.get(receiver);
    if (!host.ready() || (to && host.busy(to))) return;
    const inFlight = this.#inFlight(receiver);
    if (inFlight.length > 0)
      return this.deliveries.isDue(inFlight[0]!) ? this.#settle(receiver, to, inFlight) : undefined;
    if (to && !(needsTurn(this.#queued(receiver), to) && this.#limiter.allows(receiver, host.now()))) return;
    await this.#withSessions(receiver, (sessions) => this.#offerWaiting(receiver, sessions));
  }

  async #offerWaiting(receiver: string, sessions: Sessions): Promise<void> {
    const { holds, confine } = this.#ports;
    const to = sessions(receiver);
    const side = confine.sides.get(receiver);
    if (side && to?.archived) confine.sides.retire(side);
    if (!to) {
      holds.review.apply(this.#queued(receiver), sessions);
      const first = this.#queued(receiver).find(({ confined }) => confined);
      return side && first && this.#openSide(side, sessions(first.to.id)!);
    }
    if (this.#inFlight(receiver).length > 0 || !this.#mayStart(to)) return;
    const waiting = this.#waiting(to, sessions);
    if (needsTurn(waiting, to) && this.deliveries.isDue(waiting[0]!)) await this.#offer(to, waiting, sessions);
  }

  async #openSide(side: Side, addressee: Peer): Promise<void> {
    const { confine, holds } = this.#ports;
    await confine.sides.open(side, addressee.sideOf ?? addressee).then(
      () => this.schedule(side.id),
      (error: unknown) =>
        holds.review.holdUnconfinable(side.id, `its side session could not be made: ${messageOf(error)}`),
    );
  }

  #offer(to: Peer, waiting: Message[], sessions: Sessions): Promise<void> {
    const { store, provenance, questions, marks, outbox } = this.#ports;
    const letters = batchForTurn(this.#ports, to, waiting, sessions);
    const messages = waiting.slice(0, letters.length);
    const run = { session: to.id, id: this.#newRun() };
    const first = messages.find((message) => !message.notification) ?? messages[0]!;
    const route = outbox.chats.routeFor(to, first);
    const asOwner = this.#hasOwnerTools(to, first);
    const resumes =
      questions.resumedBy(first).some(isOwedFinalText) && !letters.some(({ message }) => claimsFinalText(message));
    const isShown = store.transaction(() => {
      marks.addFrom(to, messages);
      this.deliveries.offerAsPrompt(run, messages);
      if (asOwner || first.call) provenance.expectPeerInput(run);
      if (route) outbox.chats.addTurn(run, first, route);
      // What a side session says must not vanish: it goes to whoever asked, or else to the receiver's person.
      const isAnswer =
        resumes || letters.some(({ reply }) => reply === "final-text" || reply === "final-text-to-person");
      const isStrangers = messages.some(({ confined, taskFacts }) => confined && taskFacts?.by === "stranger");
      if (to.side && (!isAnswer || isStrangers)) outbox.chats.addReport(run, messages, { posted: route !== undefined });
      return to.side && !isAnswer;
    });
    const audience = route ? "chat" : resumes ? "asker" : isShown ? "person" : "nobody";
    const prompt = promptOf(letters, { audience, standsInFor: to.side ? nameOf(to.sideOf ?? to) : undefined });
    return this.#start(to, messages[0]!, { run: run.id, prompt, asOwner, chat: to.side ? undefined : route });
  }

  /** A turn has an owner's tools to repeat an approved call of one, or to go on where an owner's turn had asked. */
  #hasOwnerTools(to: Peer, message: Message): boolean {
    if (message.call?.ownerOnly) return true;
    const comesBack = message.answer ?? message.notice ?? message.call ?? message.fromPerson;
    const origin = comesBack && stepOf(to.id, message) ? this.#ports.tasks.get(message.task)?.origin : undefined;
    return origin?.by === "owner" && origin.hasOwnerTools === true && origin.session.id === to.id;
  }

  #remind(to: Peer, messages: Message[]): Promise<void> {
    const run = this.#newRun();
    this.deliveries.offerAsReminder({ session: to.id, id: run }, messages);
    return this.#start(to, messages[0]!, { run, prompt: REMINDER, asOwner: messages[0]!.call?.ownerOnly });
  }

  async #start(to: Peer, { from }: Message, turn: TurnRequest): Promise<void> {
    const { host } = this.#ports;
    const started: Started = { run: turn.run, at: host.now() };
    this.#started.set(to.id, started);
    this.#limiter.begin(to.id, started.at);
    try {
      await host.startTurn(to, { ...turn, source: from.key && from.id });
    } catch (error) {
      // The host may have taken it all the same, so it stays marked until it has been traced.
      started.cause = messageOf(error);
      host.warn(`starting a turn in ${to.id}`, error);
      this.releaseSlot(to.id);
    }
  }

  /** Finds out what became of mail whose run is over, or was cut short by a crash, and offers it again if need be. */
  async #settle(receiver: string, to: Peer | undefined, inFlight: Message[]): Promise<void> {
    const { host } = this.#ports;
    const started = this.#started.get(receiver);
    if (started && Math.abs(host.now() - started.at) < START_GRACE_MS) return;
    const traced: Traced[] = [];
    for (const message of inFlight) {
      const finding = await this.tracer.trace(message, to);
      if (!finding || (finding !== "given" && to && host.busy(to))) break;
      traced.push({ message, finding });
    }
    if (to && started && traced.some(({ finding }) => finding !== "given")) await this.#learnCause(to, started);

    await this.#withSessions(receiver, (sessions) => {
      const found = sessions(receiver);
      const alive = found?.archived ? undefined : found;
      const current = new Map(this.#inFlight(receiver).map((message) => [message.id, message]));
      const due: Traced[] = [];
      for (const { message: asked, finding } of traced) {
        if (finding !== "given" && found && host.busy(found)) return;
        const message = current.get(asked.id);
        const { run } = placementOf(asked);
        if (message?.status !== asked.status || placementOf(message).run !== run) continue;
        const failed = started?.run === run ? started : undefined;
        if (this.tracer.followUp(message, finding, { to: alive, sessions, failed })) due.push({ message, finding });
      }
      if (traced.length < inFlight.length) return;
      this.#started.delete(receiver);
      if (alive && due.length > 0) return this.#redeliver(alive, due, sessions);
      if (this.#inFlight(receiver).length === 0) this.schedule(receiver);
    });
  }

  async #learnCause(to: Peer, started: Started): Promise<void> {
    const { host, background } = this.#ports;
    if (started.cause) return;
    const result = await background.attemptAsync("asking how a turn ended", () => host.resultOf(to, started.run));
    if (result?.kind === "failed") started.cause = result.cause;
  }

  /** One turn either points to mail that stands in the conversation, or shows mail that does not. The oldest decides. */
  async #redeliver(to: Peer, due: Traced[], sessions: Sessions): Promise<void> {
    if (!this.#mayStart(to) || this.#ports.tasks.brakeOn(due[0]!.message)) return;
    const { finding } = due[0]!;
    const messages = due.filter((each) => each.finding === finding).map(({ message }) => message);
    await (finding === "unread" ? this.#remind(to, messages) : this.#offer(to, messages, sessions));
  }

  #mayStart(to: Peer): boolean {
    const { host } = this.#ports;
    // Nothing would hold a confined session to its terms on a host that cannot be guarded.
    if (rootOf(to).side && host.unguarded()) return false;
    return !host.busy(to) && this.#limiter.allows(to.id, host.now());
  }

  /** Gathers a receiver, and the senders and reply addresses of all its mail. */
  #withSessions<T>(receiver: string, commit: (sessions: Sessions) => T): Promise<Awaited<T>> {
    const { store, directory } = this.#ports;
    const ids = (): string[] => {
      const messages = store.messages.unsettled(receiver);
      return [receiver, ...localEndsOf(messages), ...messages.flatMap(({ replyAddress }) => replyAddress ?? [])];
    };
    return withSessions(directory, ids, commit);
  }

  #newRun(): string {
    return RUN_PREFIX + this.#ports.host.newId();
  }

  /** What the host carries is not the courier's to follow until it is delivered. */
  #inFlight(receiver: string): Message[] {
    return this.deliveries.inFlightTo(receiver).filter(({ status }) => status !== "handed-off");
  }

  /** It leaves out what waits for a pause to end, or at a limit. */
  #queued(receiver: string): Message[] {
    const { store, tasks } = this.#ports;
    const isHeldBack = (message: Message): boolean => isWaiting(message) && tasks.brakeOn(message) !== undefined;
    return store.messages
      .open(receiver)
      .filter((one) => one.status === "queued" && !one.to.gateway && !isHeldBack(one));
  }

  /** What may go now. Policy is asked once more, since it or a mode may have changed a moment ago. */
  #waiting(to: Peer, sessions: Sessions): Message[] {
    const { store, holds, refreshPolicy } = this.#ports;
    refreshPolicy([to]);
    holds.review.apply(store.messages.open(to.id), sessions);
    return this.#queued(to.id).filter(isWaiting);
  }
}
