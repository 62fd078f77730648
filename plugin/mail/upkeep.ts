/** What happens with time, or because a session or the policy changed, rather than because someone called. */
import { settleWatches } from "./replies/idle-watches.ts";
import type { Mail } from "./mail.ts";
import type { Message } from "./message.ts";
import { expireOverdue, review } from "./holds/review.ts";
import { reviewTrust } from "./decision/grants.ts";

/** Call about once a second. It expires what is due, and retries what is still undelivered. */
export function tick(mail: Mail): void {
  mail.refreshPolicy();
  const open = mail.store.messages.open();
  expireOverdue(mail, open);
  const queued = open.filter(({ status }) => status === "queued");
  const receivers = [...queued.map(({ to }) => to.id), ...mail.store.unread.all().map(({ session }) => session)];
  for (const receiver of new Set(receivers)) mail.courier.visit(receiver);
  for (const turn of mail.turns.owing()) mail.answers.passOn(turn);
  mail.tasks.singleFlight("sending idle notices", () => settleWatches(mail));
  mail.turns.forgetEnded();
}

/** Judges again what a change may bear on: everything, or the mail to and from one session. */
export async function reconsider(mail: Mail, session?: string): Promise<void> {
  await reviewTrust(mail, session);
  const isAffected = ({ from, to }: Message): boolean => !session || from.id === session || to.id === session;
  await review(mail, () => mail.store.messages.open().filter(isAffected));
}

/** How long things are kept after they end, in milliseconds. */
export interface Retention {
  texts: number;
  log: number;
}

export function prune(mail: Mail, keep: Retention): void {
  const { store } = mail;
  const { queueExpiry, burstWindow, repeatWindow } = mail.policy.settings();
  const now = mail.host.now();
  // The limits and `replyTo` read a message's record, so it outlives a shorter log.
  const records = now - Math.max(keep.log, queueExpiry, burstWindow, repeatWindow);
  store.transaction(() => {
    store.messages.prune({ texts: now - keep.texts, records });
    store.audit.prune(now - keep.log);
    const { chains, debts, exchanges, lineages, news, turns, unread } = store;
    for (const shelf of [chains, debts, exchanges, lineages, news, turns, unread]) shelf.prune(records);
  });
}
