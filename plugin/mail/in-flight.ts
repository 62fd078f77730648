/** Mail that a run was handed and that no model has answered yet. A crash or a failed run can still keep it from one. */
import { amend, markDelivered, move } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import type { Message } from "./message.ts";

/** How long to wait after each failed attempt. After the last, the message has failed. */
const RETRY_MS = [1000, 5000, 15_000, 60_000];

/** A delivered message, from just before the model call that has it until that call ends. */
export interface Unread {
  id: string;
  session: string;
}

/** Oldest first. */
export function inFlightTo({ store }: Mail, session: string): Message[] {
  const delivered = store.unread.all(session).flatMap(({ id }) => store.messages.get(id) ?? []);
  const queued = store.messages
    .open(session)
    .filter(({ status, run, to }) => status === "queued" && run && !to.gateway);
  return [...delivered.sort((a, b) => a.at - b.at), ...queued];
}

/** A model has answered it, although no hook said so. */
export function arrived(mail: Mail, message: Message): void {
  if (message.status === "delivered") mail.store.unread.delete(message.to.id, message.id);
  else markDelivered(mail, message);
}

interface Setback {
  fate: "unread" | "lost";
  /** Only a turn that this process started and saw fail counts as an attempt. A crash or a reload does not. */
  failed?: { error?: string };
  /** Whether its receiver has been archived or deleted. */
  gone?: boolean;
}

/**
 * Puts a message back in the queue, sets its next attempt, or gives it up. Gives false if it is still in flight and
 * needs a turn now: one that is delivered, or stands in the conversation, is past the queue and its checks.
 */
export function retry(mail: Mail, message: Message, { fate, failed, gone }: Setback): boolean {
  const delivered = message.status === "delivered";
  const run = !delivered && (fate === "lost" || gone) ? undefined : message.run;
  const attempts = message.attempts ?? 0;
  const wait = RETRY_MS[attempts];
  const outOfAttempts = failed && wait === undefined;
  if (delivered && (gone || outOfAttempts)) mail.store.unread.delete(message.to.id, message.id);
  else if (outOfAttempts) move(mail, message, { status: "failed", reason: "host-error", detail: failed.error });
  else if (failed) amend(mail, message, { run, attempts: attempts + 1, retryAt: mail.host.now() + wait! });
  else if (!run) amend(mail, message, { run });
  else return false;
  return true;
}
