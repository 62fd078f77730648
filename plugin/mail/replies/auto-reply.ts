/** Passes a turn's final text on to the sender that it is owed to, once, and tries again after a fault or a crash. */
import type { Peer } from "../sessions/directory.ts";
import { markerOf } from "../text/envelope.ts";
import { withFacts } from "../sessions/gather.ts";
import { markDelivered } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { commitSend, gatherSend, type SendFacts, type SendRequest } from "../send/send.ts";
import type { Turn } from "../provenance/turns.ts";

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
    this.#mail.tasks.background("passing on a reply", () =>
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
  const speaker = question && (await mail.directory.get(turn.session));
  const result = speaker && (await mail.host.resultOf(speaker, turn.run));
  const text = (result?.kind === "done" && result.text) || "";

  const gather = async (): Promise<[SendRequest & { to: Peer }, SendFacts] | undefined> => {
    if (!question || SILENCE.test(text)) return undefined;
    const [from, to] = await Promise.all([turn.session, question.replyAddress!].map((id) => mail.directory.get(id)));
    if (!from || !to) return undefined;
    const answering = { causes: turn.causes, unanswered: [question] };
    const request = { from, to, text, replyTo: question.id, automatic: true, turn: answering };
    return [request, await gatherSend(mail, request)];
  };
  const answer = await withFacts(mail.directory, gather, (reply) => {
    if (reply) mail.refreshPolicy([reply[0].from, reply[0].to]);
    return mail.store.transaction(() => {
      mail.store.debts.delete(turn.session, turn.run);
      return reply && commitSend(mail, ...reply);
    });
  });
  turn.unanswered = [];
  const why = answer ? `its answer was ${answer.status} (${answer.reason})` : "its turn ended without an answer";
  for (const { id } of given) mail.waiters.settle(id, { kind: "none", why });
}

/** Only the gateway's own runtime reports its model calls. On another, the transcript tells. */
async function wasGiven(mail: Mail, { session, run }: Turn, question: Message): Promise<boolean> {
  const message = mail.store.messages.get(question.id);
  if (message?.status !== "queued" || message.run !== run) return message?.status === "delivered";
  const to = await mail.directory.get(session);
  if (!to || (await mail.host.trace(to, { run, marker: markerOf(message) })) !== "given") return false;
  // Before the answer goes out, or a send that waits would return it with a receipt that says `queued`.
  const current = mail.store.messages.get(message.id);
  if (current?.status === "queued" && current.run === run) markDelivered(mail, current);
  return true;
}
