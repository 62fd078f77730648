/** Judges waiting mail again, by the clock, the sessions and the policy as they are now. */
import type { Peer } from "./directory.ts";
import { judge } from "./judge.ts";
import { move, type Ruling } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import { isWaiting, type Message } from "./message.ts";

export function review(mail: Mail, messages: Message[]): void {
  const sessions = new Map<string, Peer | undefined>();
  const session = (id: string): Peer | undefined => {
    if (!sessions.has(id)) sessions.set(id, mail.directory.get(id));
    return sessions.get(id);
  };
  const changes = messages.filter(isWaiting).flatMap((message) => {
    const ruling = rule(mail, message, session);
    return differs(message, ruling) ? [{ message, ruling }] : [];
  });
  if (changes.length === 0) return;
  mail.store.transaction(() => {
    const held = changes.map(({ message, ruling }) => move(mail, message, ruling)).filter(isHeld);
    for (const receiver of new Set(held.map(({ to }) => to.id))) dropOverflow(mail, receiver);
  });
}

/** A message as it stands now. It is reviewed with its receiver's other mail, so that they are released in order. */
export function current(mail: Mail, id: string): Message | undefined {
  const message = mail.store.messages.get(id);
  if (!message || !isWaiting(message)) return message;
  review(mail, mail.store.messages.open(message.to.id));
  return mail.store.messages.get(id);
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

function rule(mail: Mail, message: Message, session: (id: string) => Peer | undefined): Ruling {
  if (isOverdue(mail, message)) return { status: "expired", reason: "timeout" };
  const to = message.to.gateway ? remoteStandIn(message) : session(message.to.id);
  if (!to || to.archived) return { status: "expired", reason: "session-ended" };
  return judge(mail, message, to, message.from.gateway ? undefined : session(message.from.id));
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
