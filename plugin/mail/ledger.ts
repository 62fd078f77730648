/** The one place where a message is entered or moved, so that each change is checked, logged and announced. */
import type { Decision } from "../policy/policy.ts";
import type { Mail } from "./mail.ts";
import { endedUndelivered, mayMove, type Message, type Verdict } from "./message.ts";
import { leaveNews } from "./replies/news.ts";
import type { Tally } from "./store/messages.ts";

/** A verdict, with what the log and the deadline need. */
export interface Ruling extends Verdict {
  /** For a hold whose time starts at once, in milliseconds. */
  expires?: number;
  observed?: Decision["observed"];
  revision?: string;
  /** The person who decided. */
  by?: string;
  /** The true cause, for the log alone. */
  cause?: string;
}

export type Draft = Omit<Message, keyof Verdict>;

export function enter(mail: Mail, draft: Draft, ruling: Ruling, admitted?: { text: string; tally: Tally }): Message {
  const message: Message = { ...draft, ...verdictOf(ruling), ...startClock(mail, ruling) };
  mail.store.transaction(() => {
    mail.store.messages.insert(message, admitted?.text, admitted?.tally);
    record(mail, message, ruling);
  });
  return message;
}

export function move(mail: Mail, before: Message, ruling: Ruling, changes: Partial<Message> = {}): Message {
  if (!mayMove(before, ruling.status))
    throw new Error(`${before.id} cannot go from ${before.status} to ${ruling.status}`);
  const sameClock = before.status === ruling.status && before.reason === ruling.reason;
  const message: Message = { ...before, ...verdictOf(ruling), ...(!sameClock && startClock(mail, ruling)), ...changes };
  if (before.status === "held" && message.status === "queued") message.released = true;
  mail.store.transaction(() => {
    mail.store.messages.update(message);
    if (endedUndelivered(message)) leaveNews(mail, message);
    record(mail, message, ruling, before);
  });
  return message;
}

/** Changes what is not a decision, such as the run that a message was handed to. */
export function amend(mail: Mail, message: Message, changes: Partial<Draft>): Message {
  const amended = { ...message, ...changes };
  mail.store.messages.update(amended);
  return amended;
}

export function markDelivered(mail: Mail, message: Message): Message {
  return move(mail, message, { ...verdictOf(message), status: "delivered" }, { deliveredAt: mail.host.now() });
}

export function verdictOf({ status, reason, layer, rule, detail }: Verdict): Verdict {
  return { status, reason, layer, rule, detail };
}

function startClock(mail: Mail, { status, reason, expires }: Ruling): Pick<Message, "deadline" | "unseen"> {
  const unseen = status === "held" && reason === "class" && expires === undefined;
  const wait = status === "queued" || unseen ? mail.policy.settings().queueExpiry : expires;
  return { deadline: deadlineAfter(mail, wait), unseen: unseen || undefined };
}

export function deadlineAfter(mail: Mail, wait = Infinity): number | undefined {
  return Number.isFinite(wait) ? mail.host.now() + wait : undefined;
}

function record(mail: Mail, message: Message, ruling: Ruling, before?: Message): void {
  mail.store.audit.append({
    event: "message",
    id: message.id,
    from: message.from,
    to: message.to,
    ...verdictOf(message),
    detail: ruling.cause ?? message.detail,
    by: ruling.by,
    revision: ruling.revision ?? mail.policy.revision(),
    observed: ruling.observed,
  });
  mail.announce("message", message, before);
}
