/** Mail that a run was handed and that no model has answered yet. A crash or a failed run can still keep it from one. */
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import type { DeliveryEvidence } from "../host.ts";
import { judge, localSenderOf } from "../decision/judge.ts";
import { amend, markDelivered, move } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";

/** How long to wait after each failed attempt. After the last, the message has failed. */
const RETRY_MS = [1000, 5000, 15_000, 60_000];

/** A delivered message, from just before the model call that has it until that call ends. */
export interface Unread {
  id: string;
  session: string;
}

/** What a trace found. */
interface Finding {
  fate: Exclude<DeliveryEvidence, "pending">;
  /** The receiver, unless it has been archived or deleted. */
  to?: Peer;
  sessions: Sessions;
  /** Only a turn that this process started and saw fail counts as an attempt. A crash or a reload does not. */
  failed?: { error?: string };
}

/** Oldest first, and with those that the host carries. */
export function inFlightTo({ store }: Mail, session: string): Message[] {
  const delivered = store.messages.inOrder(store.unread.all(session).map(({ id }) => id));
  return [...delivered, ...store.messages.open(session).filter(({ run, to }) => run && !to.gateway)];
}

/** Marks a message as delivered, and keeps it in flight until a model has answered it. Call it in a transaction. */
export function deliverUnread(mail: Mail, message: Message): void {
  const { id, to } = markDelivered(mail, message);
  if (!message.bare && !ridesAlong(message)) mail.store.unread.put({ id, session: to.id }, to.id, id);
}

/** Acts on what a trace found. Says whether the message stays in flight and needs a turn now. */
export function followUp(mail: Mail, message: Message, finding: Finding): boolean {
  return message.status === "delivered"
    ? followDelivered(mail, message, finding)
    : followQueued(mail, message, finding);
}

function followQueued(mail: Mail, message: Message, { fate, to, failed }: Finding): boolean {
  // What stands in the conversation cannot be taken back, so it does not return to the queue.
  const run = fate === "unread" && to ? message.run : undefined;
  if (fate === "given" || (run && ridesAlong(message))) markDelivered(mail, message);
  else if (!failed && run) return true;
  else if (!failed) amend(mail, message, { run });
  else if (!retryLater(mail, { ...message, run }))
    move(mail, message, { status: "failed", reason: "host-error", detail: failed.error });
  return false;
}

function followDelivered(mail: Mail, message: Message, { fate, to, sessions, failed }: Finding): boolean {
  const forget = (): false => {
    mail.store.unread.delete(message.to.id, message.id);
    return false;
  };
  if (!to || fate === "given") return forget();
  if (failed) return retryLater(mail, message) ? false : forget();
  if (fate === "unread") return true;

  // Its text is about to be shown again, so policy is asked again. A fault in the policy only delays it.
  mail.refreshPolicy([to]);
  const { status, reason } = judge(mail, message, to, localSenderOf(message, sessions));
  if (status === "queued" || reason === "policy-invalid") return status === "queued";
  mail.log({ event: "show-again", id: message.id, from: message.from, to: message.to, status: "refused", reason });
  return forget();
}

/** Whether its wait after a failed attempt is over. One that ends further off than any can means a clock set back. */
export function isDue({ host }: Mail, { retryAt = 0 }: Message): boolean {
  const left = retryAt - host.now();
  return left <= 0 || left > RETRY_MS.at(-1)!;
}

/** Gives false when no attempt is left. */
function retryLater(mail: Mail, message: Message): boolean {
  const attempts = message.attempts ?? 0;
  const wait = RETRY_MS[attempts];
  if (wait !== undefined) amend(mail, message, { attempts: attempts + 1, retryAt: mail.host.now() + wait });
  return wait !== undefined;
}

/** A notification that was added to someone else's turn. No turn is ever started for one. */
function ridesAlong({ quiet, opens }: Message): boolean {
  return Boolean(quiet && !opens);
}
