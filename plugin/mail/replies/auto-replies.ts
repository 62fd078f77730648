/**
 * Follows the work on each message until it ends, and then sends the final text to the sender that asked. It relies
 * only on the store and the host, so a crash or a fault at any point only delays the reply.
 */
import { messageOf } from "../../policy/document/diagnostic.ts";
import { replaces } from "../../policy/session.ts";
import { asks, hasSameAsker, isCutShort, isFrom, readerOf, type Message } from "../message.ts";
import { merge, sourcesIn } from "../provenance/sources.ts";
import { isOwedFinalText } from "../questions/questions.ts";
import { runsOf, workOn, type Reply, type Work } from "../questions/state.ts";
import type { Peer } from "../sessions/directory.ts";
import { withFacts } from "../sessions/gather.ts";
import { isSilence } from "../text/envelope.ts";
import { postOrphanAnswer } from "./orphans.ts";
import type { Ports } from "./ports.ts";

const WORK_LIMIT_MS = 24 * 3_600_000;

const RECEIVER_ENDED = {
  state: "silent",
  why: "its receiver was deleted or replaced (session-ended)",
  answer: { status: "expired", reason: "session-ended" },
} as const;

const NO_WAY_BACK = { state: "silent", why: "one of the two sessions ended before its answer could be sent" } as const;

/** How the work of some runs stands. Work that is `delegated` has a `cause` if those runs failed. */
type Progress =
  | { kind: "pending" }
  | { kind: "delegated"; cause?: string }
  | { kind: "done"; text?: string; run?: string }
  | { kind: "session-ended" }
  | { kind: "failed"; cause: string };

type Ended = Exclude<Progress, { kind: "pending" }>;

export class AutoReplies {
  readonly #ports: Ports;
  /** The time for which the plugin was not running counts toward no limit. */
  readonly #startedAt: number;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#startedAt = ports.host.now();
  }

  /** Looks at what a session is at work on. Safe to call at any time, and as often as wanted. */
  check(session: string): void {
    const { background, questions } = this.#ports;
    if (questions.of(session).length > 0)
      background.singleFlight("passing on a reply", () => this.#settleAll(session), session);
  }

  /**
   * A call was denied, or expired, after its turn had ended. That turn's text only said that it waits, and is not an
   * answer.
   */
  callEnded(hold: Message): void {
    const { questions, provenance } = this.#ports;
    const [session, run = ""] = [readerOf(hold), hold.call?.run];
    if (hold.reason === "stopped") return;
    for (const question of questions.of(session).filter(asks)) {
      const runs = runsOf(workOn(question)!);
      const goesOn = runs.includes(provenance.current(session)?.id ?? "") || questions.canWake(question);
      if (runs.at(-1) === run && !goesOn)
        questions.settle(question, {
          state: "silent",
          why: `a call that it needed ended as ${hold.status} (${hold.reason})`,
        });
    }
  }

  async #settleAll(session: string): Promise<void> {
    const { host, questions, background } = this.#ports;
    if (!host.ready()) return;
    const all = questions.of(session);
    // Mail that the run never showed its model is offered again, and answered then.
    const read = all.filter(({ delivery }) => delivery.state === "done");
    const ends = new Map<Message, Ended>();
    const current = this.#ports.provenance.current(session)?.id ?? "";
    const over = read.filter((message) => !runsOf(workOn(message)!).includes(current) || this.#isLate(message));
    const workOf = (message: Message): string => `${runsOf(workOn(message)!).join()} ${questions.canWake(message)}`;
    for (const messages of Map.groupBy(over, workOf).values()) {
      const progress = await background.attemptAsync("passing on a reply", () =>
        this.#progressInTime(session, messages),
      );
      if (progress && progress.kind !== "pending") for (const message of messages) ends.set(message, progress);
    }
    for (const messages of groupsToSettle(all, ends))
      await background.attemptAsync("passing on a reply", () =>
        this.#settle(session, messages, ends.get(messages[0]!)!),
      );
  }

  async #settle(session: string, messages: Message[], progress: Ended): Promise<void> {
    const { store, directory, questions } = this.#ports;
    const { text, run } = progress.kind === "done" ? progress : {};
    const isAnsweredByGateway = ({ reply }: Message): boolean =>
      reply?.state === "working" && reply.answerBy === "host" && run === reply.runs[0];
    const question = messages.findLast((message) => isAnsweredByGateway(message) || isOwedFinalText(message));
    const isPassedOn = question !== undefined && isAnsweredByGateway(question);
    const answered = messages.filter((message) => question && asks(message) && hasSameAsker(message, question));
    const isAnswered = (message: Message): boolean => answered.some(({ id }) => id === message.id);
    const interim = answered.map((message) => workOn(message)!.interim).findLast(Boolean);
    const isNew = text && !(interim && store.messages.text(interim)?.trim() === text.trim());
    // The idle notice that follows a message waits for as long as an answer would.
    const isWatched = ({ id, from }: Message): boolean =>
      this.#ports.watchedBy(from.id).some(({ causes }) => causes.at(-1)?.id === id);
    const gather = async (): Promise<(() => Message) | undefined> => {
      if (!isNew || isPassedOn) return undefined;
      return question ? this.#gatherAnswer(question, answered, text) : this.#gatherReport(messages[0]!, text);
    };

    await withFacts(directory, gather, (answer) => {
      const unchanged = (): Message[] =>
        questions.of(session).filter((now) => messages.some((then) => JSON.stringify(then) === JSON.stringify(now)));
      if (unchanged().length < messages.length) return;
      store.transaction(() => {
        const final = answer?.();
        for (const message of unchanged()) {
          // A question that came after the interim message is not answered by it.
          const sent = final ?? store.messages.get(workOn(message)!.interim ?? "");
          if (progress.kind === "delegated" && (asks(message) || isWatched(message))) questions.delegate(message);
          else if (progress.kind === "session-ended") questions.settle(message, RECEIVER_ENDED);
          else if (progress.kind !== "done" && progress.cause !== undefined)
            questions.settle(message, { state: "failed", cause: progress.cause });
          else if (!isAnswered(message)) questions.settle(message, replyOf());
          else if (isPassedOn) questions.settle(message, { state: "answered" });
          else questions.settle(message, isNew && !sent ? NO_WAY_BACK : replyOf(sent));
        }
      });
    });
  }

  /** Work that has not ended after a day has failed, and so has work that the host cannot report on by then. */
  async #progressInTime(session: string, messages: Message[]): Promise<Progress> {
    const progress = this.#progressOf(session, messages);
    if (!this.#isLate(messages[0]!)) return progress;
    const last = await progress.catch((error: unknown): Progress => ({ kind: "failed", cause: messageOf(error) }));
    const goesOn = last.kind === "pending" || last.kind === "delegated";
    return goesOn ? { kind: "failed", cause: "it did not end within a day" } : last;
  }

  #isLate(message: Message): boolean {
    return this.#ports.host.now() - Math.max(workOn(message)!.since, this.#startedAt) >= WORK_LIMIT_MS;
  }

  async #progressOf(id: string, messages: Message[]): Promise<Progress> {
    const { host, directory, provenance, questions, confine } = this.#ports;
    const work = workOn(messages[0]!)!;
    const isRunning = (): boolean => runsOf(work).includes(provenance.current(id)?.id ?? "");
    if (isRunning()) return { kind: "pending" };
    const session = await directory.get(id);
    if (!session || !isReader(session, messages[0]!) || confine.sides.isOrphan(session))
      return { kind: "session-ended" };

    // A sub-agent that asks its parent would otherwise wait for itself.
    const waitsForChildren = messages.some((message) => asks(message) && !message.sender.ancestors?.includes(id));
    const isDelegated = async (): Promise<boolean> =>
      questions.canWake(messages[0]!) || (waitsForChildren && (await host.hasDelegatedWork(session)));
    if (messages[0]!.reply?.state === "delegated" && (await isDelegated())) return { kind: "pending" };
    const result = await this.#resultOf(session, work);
    // The host has passed that text on already, so no later one can be the answer.
    if (work.answerBy === "host" && result.kind === "done" && result.run === work.runs[0]) return result;
    if (result.kind !== "pending" && (await isDelegated())) return { ...result, kind: "delegated" };
    return isRunning() ? { kind: "pending" } : result;
  }

  /** The last run that failed or said something decides. `otherRuns` count only if none of `runs` had any text. */
  async #resultOf(session: Peer, { runs, otherRuns = [], cutOff = [] }: Work): Promise<Progress> {
    let choseSilence = false;
    for (const run of [...otherRuns, ...runs].toReversed()) {
      if (cutOff.includes(run)) continue;
      if (choseSilence && otherRuns.includes(run)) break;
      const result = await this.#ports.host.resultOf(session, run);
      if (result.kind !== "done") return result;
      if (!isSilence(result.text)) return { ...result, run };
      choseSilence ||= Boolean(result.text?.trim());
    }
    return { kind: "done" };
  }

  /** The text replies to `question`, and carries what led to each of the questions that it answers. */
  async #gatherAnswer(question: Message, answered: Message[], text: string): Promise<(() => Message) | undefined> {
    const { directory, provenance, sender } = this.#ports;
    const [from, to] = await Promise.all([readerOf(question), question.replyAddress!].map((id) => directory.get(id)));
    if (!from || !isReader(from, question)) return undefined;
    const work = answered.map((message) => workOn(message)!);
    const read = [...new Set(work.flatMap(runsOf))].map((id) => provenance.sourcesOfRun({ session: from.id, id }));
    const sources = merge(sourcesIn(answered), ...read);
    const writtenSince = Math.min(...work.map(({ since }) => since));
    const request = { from, text, replyTo: question.id, automatic: true, sources, writtenSince };
    // No person is shown a conversation's later turns, so one for an archived session is sent, and refused.
    if (to && isFrom(question, to) && (!to.archived || question.answer)) {
      const facts = await sender.gather({ ...request, to });
      return () => sender.commit(request, facts);
    }
    if (question.from.gateway || question.answer) return undefined;
    const job = question.jobId ? await directory.get(question.jobId) : undefined;
    return () => postOrphanAnswer(this.#ports, question, request, job);
  }

  /** A sub-agent that was woken to repeat a call has made its report already, so the host passes on no other. */
  async #gatherReport(message: Message, text: string): Promise<(() => Message) | undefined> {
    const { directory, provenance, sender } = this.#ports;
    const from = message.call ? await directory.get(readerOf(message)) : undefined;
    if (!from?.role || !from.parent) return undefined;
    const read = runsOf(workOn(message)!).map((id) => provenance.sourcesOfRun({ session: from.id, id }));
    const request = {
      from,
      to: from.parent,
      text,
      automatic: true,
      ownTurn: true,
      sources: merge(sourcesIn([message]), ...read),
    };
    const facts = await sender.gather(request);
    return () => sender.commit(request, facts);
  }
}

/** Whether this is the session that read the message, and not a later one under its key. */
function isReader(session: Peer, { createdAt }: Message): boolean {
  return Boolean(session.side) || !replaces(session, createdAt?.receiver);
}

/**
 * Groups the messages whose work has ended, oldest first. Work that went on in different runs can still come down to one
 * run's final text. That text is sent once, so a message waits for any other question from its asker that it may answer.
 */
function groupsToSettle(all: Message[], ends: Map<Message, Ended>): Message[][] {
  const ended = all.filter((message) => ends.has(message));
  const groups = Map.groupBy(ended, (message) => {
    const end = ends.get(message)!;
    return (end.kind === "done" && end.run) || end;
  });
  const open = all.filter(
    (message) =>
      asks(message) && !isCutShort(message) && (!ends.has(message) || ends.get(message)!.kind === "delegated"),
  );
  return [...groups].flatMap(([end, messages]) => {
    const inItsRun = open.filter((question) => runsOf(workOn(question)!).some((run) => run === end));
    const ready = messages.filter((message) => !inItsRun.some((question) => hasSameAsker(message, question)));
    return ready.length > 0 ? [ready] : [];
  });
}

/** How a question ends, given the message that carried the final text to its asker, if one did. */
function replyOf(sent?: Message): Exclude<Reply, Work> {
  if (!sent) return { state: "silent", why: "its turn ended without an answer" };
  const { id, status, reason } = sent;
  if (status !== "refused") return { state: "answered", by: id };
  return { state: "silent", why: `its answer was ${status} (${reason})`, answer: { status, reason } };
}
