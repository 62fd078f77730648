/** The one writer of a message's `reply`: which questions a session has yet to answer, and how each ended. */
import { placementOf } from "../delivery/state.ts";
import type { Run } from "../host.ts";
import type { Base } from "../ledger/ledger.ts";
import { asks, claimsFinalText, hasSameAsker, isCutShort, isFrom, isOpen, readerOf, type Message } from "../message.ts";
import { stepOf, type Place } from "../provenance/place.ts";
import type { Peer } from "../sessions/directory.ts";
import { receiptOf, type Receipt } from "../text/receipt.ts";
import { standingOf, underWay } from "./progress.ts";
import { runsOf, workOn, type Reply, type Work } from "./state.ts";

export class Questions {
  readonly #ports: Base;

  constructor(ports: Base) {
    this.#ports = ports;
  }

  /** The messages that a session is at work on, oldest first. */
  of(session: string): Message[] {
    return this.#ports.store.messages.unsettled(session).filter(workOn);
  }

  /** The message that `replyTo` names, if this session is at work on it or was given it recently. */
  given(session: Peer, replyTo?: string): Message | undefined {
    const message = replyTo ? this.#ports.store.messages.get(replyTo) : undefined;
    return message && this.#wasGiven(session, message) ? message : undefined;
  }

  /**
   * The open question that a message to `asker` answers: the question that `replyTo` names, or else one in the current
   * turn.
   */
  questionFrom(asker: Peer, { from, replyTo }: { from: Peer; replyTo?: string }): Message | undefined {
    const isQuestion = (message?: Message): boolean =>
      message !== undefined && isFrom(message, asker) && asks(message) && message.reply?.state !== "answered";
    const { store, provenance } = this.#ports;
    const named = replyTo ? store.messages.get(replyTo) : undefined;
    if (named && this.#wasGiven(from, named) && isQuestion(named)) return named;
    const run = provenance.current(from.id);
    if (!run) return undefined;
    const isNamed = ({ id }: Message): boolean => id === replyTo;
    const answerable = this.#answerableIn(run);
    // A send that names a question which was cut short answers no other, and that one only once it has been read whole.
    if (named && isCutShort(named)) return answerable.filter(isNamed).find(isQuestion);
    // A model that names any other question has read it, though no call was reported.
    return [...this.inRun(run).filter(isNamed), ...answerable].find(isQuestion);
  }

  /** The message from `asker` that a new message replies to, whether or not `asker` wanted an answer. */
  repliedTo(asker: Peer, { from, replyTo }: { from: Peer; replyTo?: string }): Message | undefined {
    const { store, provenance } = this.#ports;
    const run = provenance.current(from.id);
    const read = run ? store.messages.inOrder(provenance.messagesOf(run)) : [];
    return [...read, this.given(from, replyTo)].findLast((message) => message && isFrom(message, asker));
  }

  /** Whether a run's final text goes back to a peer. */
  takesFinalText(run: Run): boolean {
    return this.inRun(run).some((message) => workOn(message)!.answerBy === "final-text");
  }

  /**
   * A run has been handed a message. With `ownTurn`, the run is there for the message's sake: its final text may be
   * the answer, and its failure concerns the sender.
   */
  begin(message: Message, run: string, { ownTurn }: { ownTurn: boolean }): Message {
    const isOver = message.reply && !workOn(message);
    if (isOver || message.notification || !(ownTurn || asks(message) || message.reply)) return message;
    const answerBy = ownTurn && claimsFinalText(message) ? "final-text" : asks(message) ? "send" : "none";
    return this.#set(message, { state: "working", answerBy, runs: [run], since: this.#ports.host.now() });
  }

  /** A message that the host carries has started a run. */
  beginNatively(message: Message, run: string): void {
    if (message.withoutEnvelope || (message.reply && !workOn(message))) return;
    this.#set(message, {
      state: "working",
      answerBy: asks(message) ? "host" : "none",
      runs: [run],
      since: this.#ports.host.now(),
    });
  }

  /** The message was taken back from its run before a model had it. */
  cancel(message: Message): Message {
    return workOn(message) ? this.#set(message, undefined) : message;
  }

  /** A run goes on with the work of one that was cut off. */
  carryOver({ session, id }: Run, cutOff: string): void {
    this.#ports.store.transaction(() => {
      for (const message of this.inRun({ session, id: cutOff })) {
        const work = workOn(message)!;
        this.#addRun(message, work.runs.includes(cutOff) ? "runs" : "otherRuns", id, [...(work.cutOff ?? []), cutOff]);
      }
    });
  }

  /**
   * A run that reads a sub-agent's report continues the question that the sub-agent was started for. A report on other
   * work may still be what an asker is waiting for. One final text never goes to two askers.
   */
  takeUpReport(run: Run, child: string): void {
    const { store, provenance } = this.#ports;
    const questions = this.of(run.session).filter((message) => asks(message) && message.status === "delivered");
    if (questions.length === 0) return;
    const spawner = provenance.spawnOf(child)?.causes.at(-1)?.run ?? "";
    const { chains } = provenance.sourcesOfRun(run);
    const spawnedFor = questions.filter((question) => runsOf(workOn(question)!).includes(spawner));
    const inChain = questions.filter(({ chain }) => chains.includes(chain));
    const related = spawnedFor.length > 0 ? spawnedFor : inChain;
    const taken = related.length > 0 ? related : questions;
    const claims = taken.filter((question) => workOn(question)!.answerBy !== "send");
    if (claims.some((question) => !hasSameAsker(question, claims[0]!))) return;
    store.transaction(() =>
      taken.forEach((one) => this.#addRun(one, taken === related ? "runs" : "otherRuns", run.id)),
    );
  }

  /** The messages whose work a message comes back to: an answer, an idle notice or word of a call. */
  resumedBy(message: Message): Message[] {
    const session = readerOf(message);
    const step = stepOf(session, message);
    return step?.run ? this.inRun({ session, id: step.run }) : [];
  }

  /** A run goes on with the work on these questions, unless its final text is owed to another asker. */
  resume(run: Run, questions: Message[]): void {
    const owed = this.inRun(run).filter((one) => workOn(one)!.answerBy === "final-text");
    for (const question of questions)
      if (!asks(question) || owed.every((other) => hasSameAsker(other, question)))
        this.#addRun(question, "runs", run.id);
  }

  /** What a session has asked and not yet had answered, oldest first. */
  askedBy(session: Peer): Message[] {
    const all = underWay(this.#ports);
    const isAnswered = (question: Message): boolean => !isOpen(question.status) && question.reply?.state === "answered";
    // A question is open until its answer has reached the asker.
    const coming = all.flatMap(({ answer, replyTo, status }) =>
      answer && replyTo && isOpen(status) ? (this.#ports.store.messages.get(replyTo) ?? []) : [],
    );
    const questions = [...all.filter((one) => !isAnswered(one)), ...coming].filter(
      (one) => asks(one) && isFrom(one, session),
    );
    return [...new Map(questions.map((one) => [one.id, one])).values()].sort((a, b) => a.at - b.at);
  }

  /**
   * Whether anything that was started in the work on a message can still wake its reader, apart from sub-agents. The
   * work waits only for questions that were sent after the message, so that no ring of sessions waits for itself.
   */
  canWake(question: Message): boolean {
    const { provenance, watchedBy } = this.#ports;
    const [session, runs, all] = [readerOf(question), runsOf(workOn(question)!), underWay(this.#ports)];
    const earlier = new Set(all.slice(0, all.findIndex(({ id }) => id === question.id) + 1).map(({ id }) => id));
    const isOwn = (place: Place): boolean => runs.includes(stepOf(session, place)?.run ?? "");
    const isLater = ({ causes }: Place): boolean => !earlier.has(causes.at(-1)?.id ?? "");
    // One text answers an asker's questions in a run, so a later question there is as far along as an earlier one.
    const waitsForEarlier = (later: Message): boolean =>
      (workOn(later)?.runs ?? [])
        .flatMap((id) => this.inRun({ session: readerOf(later), id }))
        .some((other) => earlier.has(other.id) && asks(other) && hasSameAsker(other, later));
    const wakes = (message: Message): boolean => {
      const reader = readerOf(message);
      if (reader === session) return isOpen(message.status) && !message.notification;
      // A sub-agent whose call waits for a person has yet to report.
      if (message.call) return message.causes.some(({ id }) => id === reader);
      return asks(message) && message.replyAddress === session && isLater(message) && !waitsForEarlier(message);
    };
    return (
      all.filter(isOwn).some(wakes) ||
      provenance.wakes.pending(session).some(({ run }) => runs.includes(run.id)) ||
      watchedBy(session).filter(isOwn).some(isLater)
    );
  }

  /** A message's receipt, with how far the work on it has come. */
  receiptOf(message: Message): Receipt {
    // A fault here must not make a stored message look refused.
    const standing = this.#ports.background.attempt("reading a message's progress", () =>
      standingOf(this.#ports, message),
    );
    return receiptOf(message, standing ?? { progress: isOpen(message.status) ? "queued" : "working" });
  }

  /** It counts for the asker's other questions in that run too. */
  noteInterim(question: Message, interim: string): void {
    for (const message of [question, ...this.#askedWith(question)])
      this.#set(message, { ...workOn(message)!, state: "working", interim });
  }

  delegate(message: Message): void {
    if (message.reply?.state === "working") this.#set(message, { ...message.reply, state: "delegated" });
  }

  /** An answer settles its question. Unless `alone` is set, it also settles the asker's other questions in that run. */
  answer(question: Message, by: string, { alone = false } = {}): void {
    for (const message of [question, ...(alone ? [] : this.#askedWith(question))])
      this.settle(message, { state: "answered", by });
  }

  settle(before: Message, reply: Exclude<Reply, Work>): void {
    const { store, ledger, outbox, events } = this.#ports;
    store.transaction(() => {
      const message = this.#set(before, reply);
      if (reply.state === "failed") {
        ledger.log({ event: "turn-failed", id: message.id, from: message.from, to: message.to, detail: reply.cause });
        outbox.news.addReceipt(message);
      }
      // A conversation is meant to end in silence. A message that allows just one reply is a question all the same.
      const isConversation = message.converse && (message.replyTo || message.repliesLeft !== 1);
      if (reply.state === "silent" && asks(message) && (!isConversation || reply.answer))
        outbox.news.addSilence(message, reply.why);
      outbox.chats.workEnded(message);
      events.emit("reply-settled", message);
    });
  }

  #askedWith(question: Message): Message[] {
    const run = workOn(question)?.runs.at(-1);
    const together = run ? this.#answerableIn({ session: readerOf(question), id: run }) : [];
    return together.filter((other) => other.id !== question.id && asks(other) && hasSameAsker(other, question));
  }

  #wasGiven(session: Peer, message: Message): boolean {
    const { host, policy } = this.#ports;
    if (message.status !== "delivered" || readerOf(message) !== session.id) return false;
    const isRecent = host.now() - (message.deliveredAt ?? message.at) < policy.settings().queueExpiry;
    return isRecent || workOn(message) !== undefined;
  }

  /** The messages that a run has worked on, and whose work goes on. */
  inRun({ session, id }: Run): Message[] {
    return this.of(session).filter((message) => runsOf(workOn(message)!).includes(id));
  }

  /**
   * Leaves out what the run's model cannot have read: undelivered mail that an interrupted run was handed, and an
   * envelope that was cut from a tool's result or added to one after the last model call.
   */
  #answerableIn(run: Run): Message[] {
    return this.inRun(run).filter((message) => {
      if (message.status !== "queued") return true;
      const { run: holder, inResult } = placementOf(message);
      if (holder !== run.id) return false;
      return inResult !== "envelope" || !(message.cut || this.#ports.provenance.awaitsModelCall(run, message.id));
    });
  }

  #addRun(message: Message, list: "runs" | "otherRuns", run: string, cutOff = workOn(message)!.cutOff): void {
    const work = workOn(message)!;
    if (runsOf(work).includes(run)) return;
    this.#set(message, { ...work, state: "working", cutOff, [list]: [...(work[list] ?? []), run] });
  }

  #set(message: Message, reply: Reply | undefined): Message {
    return this.#ports.ledger.amend(message, { reply });
  }
}

/** The plugin stands in for the host only where the message may claim a final text. */
export function isOwedFinalText(message: Message): boolean {
  const { answerBy } = workOn(message)!;
  return answerBy === "final-text" || (answerBy === "host" && claimsFinalText(message));
}
