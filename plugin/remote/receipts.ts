/** Receipts: those that this gateway sends for other gateways' messages, and those that it receives for its own. */
import type { Header, ReceiptBody } from "../../schemas/wire.generated.d.ts";
import type { Ruling } from "../mail/decision/decide.ts";
import { isRemote } from "../mail/delivery/state.ts";
import { isOpen, isReasonFor, isSameVerdict, verdictOf, type Message, type Verdict } from "../mail/message.ts";
import { qualified } from "./ids.ts";
import { mayGoUnanswered, noAnswerTo, takeNoAnswer } from "./no-answer.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, violation } from "./wire.ts";

export const FORGOTTEN: Verdict = { status: "failed", reason: "host-error" };

/** How a message from another gateway stands, if it ever came. */
export function verdictOfArrival({ mail, arrivals }: RemoteState, gateway: string, id: string): Verdict | undefined {
  const message = mail.messages.get(qualified(gateway, id));
  if (message) return verdictOf(message);
  const arrival = arrivals.get(gateway, id);
  return arrival && (arrival.ended ?? FORGOTTEN);
}

/** Stores that a message came and is owed a receipt. With `ended`, it can never be admitted after this. */
export function noteArrival(
  { mail, arrivals, pendingReceipts }: RemoteState,
  { from, id }: Header,
  ended?: Verdict,
): void {
  mail.transaction(() => {
    arrivals.put({ ended }, from, id);
    pendingReceipts.put(id, from, id);
  });
}

/** Records which of these receipts were final, now that the broker has them. If it loses one, the sender asks again. */
export function noteLastReceipts(
  { mail, arrivals, pendingReceipts }: RemoteState,
  gateway: string,
  receipts: { id: string; last?: Verdict }[],
): void {
  const final = receipts.filter(({ id, last }) => last && pendingReceipts.get(gateway, id));
  if (final.length === 0) return;
  mail.transaction(() => {
    for (const { id, last } of final) {
      arrivals.put({ ended: last }, gateway, id);
      pendingReceipts.delete(gateway, id);
    }
  });
}

/**
 * The receipt of another gateway's message, and whether it is the last one. A rule whose id the wire format does not
 * allow goes unnamed.
 */
export function receiptFor(state: RemoteState, gateway: string, id: string, at: number): [ReceiptBody, last?: Verdict] {
  const { mail } = state;
  const verdict = verdictOfArrival(state, gateway, id) ?? FORGOTTEN;
  const { status, reason, layer, rule, confined } = verdict;
  const message = mail.messages.get(qualified(gateway, id));
  const body = {
    at,
    status: status as ReceiptBody["status"],
    reason,
    layer,
    confined,
    noAnswer: message && noAnswerTo(mail, message),
  };
  const isLast = !isOpen(status) && !(message && mayGoUnanswered(mail, message));
  return [violation("receipt", { ...body, rule }) ? body : { ...body, rule }, isLast ? verdict : undefined];
}

export function takeReceipt(
  state: RemoteState,
  { from, id }: Header,
  { at, status, reason, layer, rule, confined, noAnswer }: ReceiptBody,
): void {
  const { mail, departures } = state;
  if (reason === "forwarded" || !isReasonFor(status, reason)) {
    throw new BadInput("malformed", "a receipt whose reason does not fit its status", from);
  }
  const message = mail.messages.get(id);
  if (!message || !isRemote(message) || message.to.gateway !== from) {
    throw new BadInput("misaddressed", "a receipt for a message that it was not sent", from);
  }
  const verdict: Verdict = { status, reason, layer, rule, confined, detail: `reported by ${from}` };
  if (!isOpen(status)) {
    return mail.transaction(() => {
      if (isOpen(message.status)) conclude(state, message, verdict);
      if (noAnswer) takeNoAnswer(mail, mail.messages.get(id)!, noAnswer);
    });
  }

  if (!isOpen(message.status) || isSameVerdict(message, verdict) || at <= (departures.get(id)?.heardAt ?? -1)) return;
  mail.transaction(() => {
    departures.put({ heardAt: at }, id);
    mail.ledger.move(message, verdict, { deadline: undefined, unseen: undefined });
  });
}

/** Ends a message that has left. */
export function conclude({ mail, departures }: RemoteState, message: Message, ruling: Ruling): void {
  mail.transaction(() => {
    departures.delete(message.id);
    mail.ledger.move(message, ruling, ruling.status === "delivered" ? { deliveredAt: mail.host.now() } : {});
  });
}

/** Whether its receiver has said that it has the message. */
export function isTaken(message: Message): boolean {
  return message.reason !== "forwarded";
}
