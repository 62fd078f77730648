/** Judges waiting mail again, by the clock, the sessions and the policy as they are now. */
import type { Peer } from "../sessions/directory.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";
import { judge, localEndsOf, localSenderOf } from "../decision/judge.ts";
import { move, type Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import { isWaiting, type Message } from "../message.ts";

const TIMED_OUT: Ruling = { status: "expired", reason: "timeout" };

/** Gathers the sessions of the messages that `select` gives, and judges those messages again. */
export function review(mail: Mail, select: () => Message[]): Promise<void> {
  const ids = (): string[] => localEndsOf(select().filter(isWaiting));
  return withSessions(mail.directory, ids, (sessions) => reviewWith(mail, select(), sessions));
}

export function reviewWith(mail: Mail, messages: Message[], sessions: Sessions): void {
  const changes = messages.filter(isWaiting).flatMap((message) => {
    const ruling = rule(mail, message, sessions);
    return differs(message, ruling) ? [{ message, ruling }] : [];
  });
  if (changes.length === 0) return;
  mail.store.transaction(() => {
    const held = changes.map(({ message, ruling }) => move(mail, message, ruling)).filter(isHeld);
    for (const receiver of new Set(held.map(({ to }) => to.id))) dropOverflow(mail, receiver);
  });
}

export function expireOverdue(mail: Mail, messages: Message[]): void {
  const overdue = messages.filter((message) => isWaiting(message) && isOverdue(mail, message));
  if (overdue.length > 0) mail.store.transaction(() => overdue.forEach((message) => move(mail, message, TIMED_OUT)));
}

/**
 * Acts on a message as it stands now. It is reviewed with its receiver's other mail, so that they are released in
 * order. `alsoGather` names further sessions that `act` needs.
 */
export function withCurrent<T>(
  mail: Mail,
  id: string,
  act: (message: Message | undefined, sessions: Sessions) => T,
  alsoGather: string[] = [],
): Promise<T> {
  const batch = (): Message[] => {
    const message = mail.store.messages.get(id);
    return message && isWaiting(message) ? mail.store.messages.open(message.to.id) : [];
  };
  const ids = (): string[] => [...localEndsOf(batch()), ...alsoGather];
  return withSessions(mail.directory, ids, (sessions) => {
    const messages = batch();
    mail.refreshPolicy(localEndsOf(messages).flatMap((end) => sessions(end) ?? []));
    reviewWith(mail, messages, sessions);
    return act(mail.store.messages.get(id), sessions);
  });
}

export function dropOverflow(mail: Mail, receiver: string): void {
  const held = mail.store.messages.open(receiver).filter(isHeld);
  const excess = Math.max(0, held.length - mail.policy.settings().maxHeld);
  for (const message of held.slice(0, excess)) move(mail, message, { status: "dropped", reason: "held-overflow" });
}

/** Held here, where a person can decide it, and not by another gateway. */
export function isHeld(message: Message): boolean {
  return message.status === "held" && !message.away;
}

export function isOverdue(mail: Mail, message: Message): boolean {
  return message.deadline !== undefined && mail.host.now() >= message.deadline;
}

function rule(mail: Mail, message: Message, sessions: Sessions): Ruling {
  if (isOverdue(mail, message)) return TIMED_OUT;
  const to = message.to.gateway ? remoteStandIn(message) : sessions(message.to.id);
  if (!to || to.archived) return { status: "expired", reason: "session-ended" };
  return judge(mail, message, to, localSenderOf(message, sessions));
}

/** Mail for another gateway waits even while that gateway's directory cannot be read. */
function remoteStandIn({ to }: Message): Peer {
  return {
    id: to.id,
    key: to.id,
    agent: "",
    kind: "other",
    gateway: to.gateway,
    powers: { sandboxed: false, exec: true },
  };
}

function differs(message: Message, ruling: Ruling): boolean {
  return (["status", "reason", "layer", "rule"] as const).some((field) => message[field] !== ruling[field]);
}
