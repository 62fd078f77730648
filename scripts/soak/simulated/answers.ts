/** An owed answer goes once to whoever asked, or the asker is told why not. A failure is never reported as silence. */
import type { Store } from "../../../plugin/mail/ledger/store.ts";
import { isOpen } from "../../../plugin/mail/message.ts";
import type { Reply } from "../../../plugin/mail/questions/state.ts";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Entry } from "../../../plugin/simulator/host.ts";
import type { Turn } from "./turn.ts";
import type { Letter } from "./letter.ts";
import type { Letters, LettersWorld } from "./letters.ts";

export interface AnswersWorld extends LettersWorld {
  witness: LettersWorld["witness"] & { letters: Letters; disk: Store };
  host: Record<"turnOf" | "turnOfRun", (id: string) => Turn | undefined>;
  subAgents: { owesReport(child: Peer): boolean };
}

/** A letter that started a turn or asked for an answer, from when a model was shown it. */
interface Duty {
  question: Letter;
  /** Its model was told that its final text goes back. */
  byFinalText: boolean;
  /** The turn that was shown it, and those that read the reports of sub-agents which were spawned for it. */
  turns: Turn[];
  /** The turns that read other reports, or mail that came back, meanwhile. They may answer it too. */
  otherTurns: Turn[];
  /** The sub-agents that its own turns have spawned. */
  children: Peer[];
  isReplied?: boolean;
  isFailureLogged?: boolean;
  /** A fault kept the plugin from following one of its turns. It must still be settled, and its sender told. */
  isExcused?: boolean;
}

export class AnswerWitness {
  readonly counts: Record<string, number> = {};
  readonly #world: AnswersWorld;
  readonly #duties = new Map<string, Duty>();
  /** By final text, the letters that it may answer. */
  readonly #finalTexts = new Map<string, Letter[]>();

  constructor(world: AnswersWorld) {
    this.#world = world;
  }

  shown(question: Letter, kind: Entry["kind"], text: string): void {
    const { id, notification, to } = question;
    // Mail that comes back to a turn's own message goes on with that turn's work.
    const turn = this.#world.host.turnOf(to)!;
    const causes = question.afterRuns.map((run) => this.#world.host.turnOfRun(run));
    for (const { turns, otherTurns } of kind === "mail" ? this.#of(turn) : [])
      if ([...turns, ...otherTurns].some((each) => causes.includes(each))) otherTurns.push(turn);
    const isInline = text.includes(`"replyMark":"<peer-message id=${id}`);
    const hint = isInline ? text.split("\n")[0]! : (text.split(`</peer-message ${id}>\n`)[1]?.split("\n")[0] ?? "");
    const byFinalText = hint.includes("Your final answer goes back");
    const isOwed = byFinalText || kind === "mail" || question.asks;
    if (!isOwed || notification) return;
    this.#duties.set(id, {
      question,
      byFinalText,
      turns: [turn],
      otherTurns: [],
      children: [],
    });
  }

  spawned(turn: Turn, child: Peer): void {
    for (const duty of this.#of(turn)) if (duty.turns.includes(turn)) duty.children.push(child);
  }

  reportRead(turn: Turn, child: Peer): void {
    for (const duty of this.#of(turn)) duty[duty.children.includes(child) ? "turns" : "otherTurns"].push(turn);
  }

  turnEnded(turn: Turn): void {
    const duties = this.#of(turn).filter(
      ({ turns, otherTurns, isExcused }) => isExcused || [...turns, ...otherTurns].includes(turn),
    );
    const questions = duties.map(({ question }) => question).filter(({ claimsFinalText }) => claimsFinalText);
    if (turn.result.kind === "done") this.#finalTexts.set(turn.result.text!, questions);
  }

  /** A message has been entered, perhaps as a reply to `question`. */
  entered(letter: Letter, question?: Letter): void {
    const { witness } = this.#world;
    for (const duty of this.#duties.values()) {
      const isWayBack = letter.to === duty.question.from && (letter.author ?? letter.from) === duty.question.to;
      duty.isReplied ||= isWayBack && (question !== undefined || !letter.isAdmitted);
    }
    const owedTo = letter.withoutEnvelope || letter.notice ? undefined : this.#finalTexts.get(letter.text);
    if (!owedTo) return;
    this.#count("final texts passed on");
    if (!owedTo.some(({ from }) => from === letter.to))
      witness.broken("a final text went to one who had not asked", letter);
    if (!letter.isForPerson && !owedTo.some(({ signer }) => signer === letter.receiver))
      witness.broken("an answer went to a session that replaced its asker", letter);
  }

  excuse(session: string): void {
    for (const duty of this.#duties.values()) duty.isExcused ||= duty.question.to === session;
  }

  excuseTurn(turn: Turn): void {
    for (const duty of this.#of(turn)) duty.isExcused ||= duty.turns.includes(turn);
  }

  failureLogged(id: string): void {
    const duty = this.#duties.get(id);
    if (duty) duty.isFailureLogged = true;
  }

  /** Checks each duty that the plugin has settled since the last call. */
  catchUp(): void {
    const { witness, time } = this.#world;
    if (this.#duties.size > 0) witness.letters.catchUp();
    for (const [id, duty] of this.#duties) {
      const { status, reply, converse, repliesLeft, replyTo } = witness.disk.messages.get(id) ?? {};
      if (isOpen(status!) || reply?.state === "working" || reply?.state === "delegated") continue;
      this.#duties.delete(id);
      if (status !== "delivered") continue;
      const untrue = !duty.isExcused && this.#whyUntrue(duty, reply);
      if (untrue) witness.broken(`its reply is ${JSON.stringify(reply)}, but ${untrue}`, duty.question);
      const { question } = duty;
      // Silence ends a conversation unremarked, unless an answer was refused or the receiver has ended.
      const isOneQuestion = !converse || (repliesLeft === 1 && !replyTo);
      const isLetDown = reply?.state === "silent" && question.asks && (isOneQuestion || reply.answer !== undefined);
      if ((reply?.state === "failed" || isLetDown) && !question.notice) witness.news.owe(question, time);
      this.#count(`work ${reply?.state}${duty.turns.length > 1 ? " after a sub-agent's report" : ""}`);
    }
  }

  checkAllSettled(): void {
    for (const { question } of this.#duties.values()) this.#world.witness.broken("its answer is still owed", question);
    this.#finalTexts.clear();
  }

  #whyUntrue({ question, byFinalText, turns, otherTurns, ...duty }: Duty, reply?: Reply): string | undefined {
    const { subAgents } = this.#world;
    if (!reply) return "a model was shown it";
    const [{ repliesTo, result }] = turns as [Turn];
    // The gateway also takes on the final text when the asker has been deleted, and drops it.
    const isAnsweredByGateway =
      repliesTo || (question.statuses[0] === "handed-off" && !this.#world.exists(question.signer));
    const isPassedBack = isAnsweredByGateway && result.kind === "done" && result.text !== "NO_REPLY";
    if (reply.state === "answered") return duty.isReplied || isPassedBack ? undefined : "nothing was sent back";
    if (reply.state === "failed") {
      const isTrue = [...turns, ...otherTurns].some(
        ({ result }) => result.kind === "failed" && result.cause === reply.cause,
      );
      if (!isTrue) return "no turn failed for that cause";
      return duty.isFailureLogged ? undefined : "the log does not say so";
    }
    if (!this.#world.exists(question.receiver)) return undefined;

    // A sub-agent that asks its parent is not made to wait for the parent's sub-agents.
    const isFromChild = question.signer?.parent === question.receiver;
    const own = byFinalText && !isFromChild ? turns : turns.slice(0, 1);
    const last = own
      .map(({ result }) => result)
      .findLast((result) => result.kind !== "done" || result.text !== "NO_REPLY");
    const isDelegated = duty.children.some((child) => subAgents.owesReport(child));
    if (last?.kind === "pending") return "its turn goes on";
    if (byFinalText && isDelegated && !isFromChild) return "a sub-agent is still at work on it";
    if (last?.kind === "failed" && otherTurns.length + turns.length === own.length) return "its turn failed";
    const isReplied = duty.isReplied || (reply.state === "silent" && reply.why.includes("was refused"));
    if (byFinalText && last && !isReplied && this.#world.exists(question.signer)) return "its turn gave an answer";
  }

  #of({ session }: Turn): Duty[] {
    return [...this.#duties.values()].filter(({ question }) => question.receiver === session);
  }

  #count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }
}
