/** Passes a turn's final text on to the sender that it is owed to, once, and tries again after a fault or a crash. */
import { needleOf } from "./envelope.ts";
import type { Mail } from "./mail.ts";
import type { Message } from "./message.ts";
import { sendFromSession } from "./send.ts";
import type { Turn } from "./turns.ts";

const SILENCE = /^\s*(REPLY_SKIP|NO_REPLY|ANNOUNCE_SKIP)?\s*$/;

export class Answers {
  readonly #mail: Mail;
  readonly #underWay = new Set<Turn>();

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  /** For a turn that has ended. Safe to call as often as wanted. */
  passOn(turn: Turn): void {
    if (turn.unanswered.length === 0 || this.#underWay.has(turn)) return;
    this.#underWay.add(turn);
    this.#mail.background("passing on a reply", () =>
      answerFor(this.#mail, turn).finally(() => this.#underWay.delete(turn)),
    );
  }
}

/** Also releases the waiting senders that get no answer. */
async function answerFor(mail: Mail, turn: Turn): Promise<void> {
  // Mail that the run never showed its model is offered again, and answered then.
  const given: Message[] = [];
  for (const message of turn.unanswered) if (await wasGiven(mail, turn, message)) given.push(message);
  const question = given.find(({ id }) => id === turn.owes);
  const from = question && mail.directory.get(turn.session);
  const text = (from && (await mail.host.finalText(from, turn.run))) ?? "";
  const to = question && mail.directory.get(question.replyAddress!);
  if (from && to) mail.refreshPolicy([from, to]);

  const answer = mail.store.transaction(() => {
    mail.store.debts.delete(turn.session, turn.run);
    if (!from || !to || SILENCE.test(text)) return undefined;
    const answering = { causes: turn.causes, unanswered: [question] };
    return sendFromSession(mail, { from, to, text, replyTo: question.id, automatic: true, turn: answering });
  });
  turn.unanswered = [];
  const why = answer ? `its answer was ${answer.status} (${answer.reason})` : "its turn ended without an answer";
  for (const { id } of given) mail.waiters.settle(id, { kind: "none", why });
}

/** Only the gateway's own runtime reports its model calls. On another, the transcript tells. */
async function wasGiven(mail: Mail, { session, run }: Turn, question: Message): Promise<boolean> {
  const message = mail.store.messages.get(question.id);
  if (message?.status !== "queued" || message.run !== run) return message?.status === "delivered";
  const to = mail.directory.get(session);
  return to !== undefined && (await mail.host.trace(to, { run, needle: needleOf(message) })) === "given";
}
