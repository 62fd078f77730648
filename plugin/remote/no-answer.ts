/**
 * Tells another gateway that its message will get no answer. Only codes are sent, because the asker's model reads the
 * result.
 */
import type { NoAnswer } from "../../schemas/wire.generated.d.ts";
import type { Mail } from "../mail/mail.ts";
import { asks, endedUndelivered, isOpen, isReasonFor, type Message } from "../mail/message.ts";
import { workOn } from "../mail/questions/state.ts";

/** Why another gateway's message gets no answer, once that is certain. */
export function noAnswerTo(mail: Mail, question: Message): NoAnswer | undefined {
  const { reply } = question;
  if (reply?.state === "failed") return { why: "failed" };
  if (!asks(question)) return undefined;
  if (reply?.state === "silent") return { why: "silent", ...reply.answer };
  const answer = answerTo(mail, question);
  return answer && endedUndelivered(answer)
    ? { why: "silent", status: answer.status, reason: answer.reason }
    : undefined;
}

/** Whether the asker's gateway may still have to be told that no answer is coming. */
export function mayGoUnanswered(mail: Mail, question: Message): boolean {
  if (!asks(question) || question.status !== "delivered") return false;
  const answer = answerTo(mail, question);
  return answer ? isOpen(answer.status) : workOn(question) !== undefined;
}

export function takeNoAnswer(mail: Mail, question: Message, { why, status, reason }: NoAnswer): void {
  if (question.status !== "delivered" || question.reply) return;
  if (why === "failed") {
    return mail.questions.settle(question, {
      state: "failed",
      cause: `the cause is in the log of ${question.to.gateway}`,
    });
  }
  const hadAnswer = status && reason && isReasonFor(status, reason);
  const words = hadAnswer ? `its answer was ${status} (${reason})` : "its turn ended without an answer";
  mail.questions.settle(question, { state: "silent", why: words });
}

function answerTo(mail: Mail, { reply }: Message): Message | undefined {
  return reply?.state === "answered" && reply.by ? mail.messages.get(reply.by) : undefined;
}
