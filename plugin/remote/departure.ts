/** A message as it goes on the wire, and the record that it has left. */
import type { Hop, MailBody, WireSession } from "../../schemas/wire.generated.d.ts";
import type { Message } from "../mail/message.ts";
import type { Sessions } from "../mail/sessions/gather.ts";
import { ALL_MARKS, replaces, type Party } from "../policy/session.ts";
import { qualified, sessionIdThere, unqualified } from "./ids.ts";
import { describeSession, ifPublished } from "./published.ts";
import type { RemoteState } from "./state.ts";
import { MAX_LIFETIME, violation } from "./wire.ts";

export function expiryOf({ mail }: RemoteState, { deadline = Infinity }: Message): number {
  return Math.min(deadline, mail.host.now() + MAX_LIFETIME);
}

/** Call it before the first byte leaves. From then on neither policy nor the clock can move the message here. */
export function markAway(state: RemoteState, message: Message, broker?: string): Message {
  const { mail, departures } = state;
  return mail.transaction(() => {
    departures.put({ onlyCopyWith: broker }, message.id);
    return mail.courier.deliveries.sendAway(message, expiryOf(state, message));
  });
}

/** The ids of the sessions that `bodyOf` needs. */
export function sessionsIn({ from, replyAddress }: Message): string[] {
  return replyAddress ? [from.id, replyAddress] : [from.id];
}

/** `after` is the message that the receiver must have had first. */
export function bodyOf(state: RemoteState, message: Message, sessions: Sessions, after?: Message): MailBody {
  const { mail, settings } = state;
  const { sender, to, chain, replyTo, repliesLeft, converse } = message;
  const answerer = message.replyAddress ? ifPublished(state, sessions(message.replyAddress)) : undefined;
  return {
    at: message.at,
    from: senderOf(message, sessions),
    marks: marksOf(withTaskMarks(message)),
    powers: sender.powers,
    to: sessionIdThere(to),
    author: message.author && describeSession(sender, message.author).name,
    replyAddress: answerer && describeSession(mail.policy.partyOf(answerer), answerer),
    replyTo: replyTo && unqualified(to.gateway!, replyTo),
    repliesLeft,
    converse,
    chain: chain.includes(".") ? chain : qualified(settings.name, chain),
    chainLength: mail.provenance.chains.lengthOf(chain),
    via: message.via.map((party) => hopOf(party, settings.name)),
    after: after && { id: after.id, expires: expiryOf(state, after) },
    text: mail.messages.text(message.id) ?? "",
  };
}

/** If the sender has ended or been reset since it wrote the message, the message gets a generation of its own. */
function senderOf({ id, at, from, sender, createdAt }: Message, sessions: Sessions): WireSession {
  const session = sessions(from.id);
  const isGone = !session || replaces(session, createdAt?.replyAddress) || (session.startedAt ?? 0) > at;
  return { ...describeSession(sender, session), ...(isGone && sender.kind !== "cron" && { generation: id }) };
}

/** The other gateway begins a task with the sender's marks, so they include those of its task here. */
function withTaskMarks({ sender, taskFacts }: Message): Party {
  return { ...sender, marks: sender.marks && [...new Set([...sender.marks, ...(taskFacts?.marks ?? [])])] };
}

/** Marks that the wire format cannot carry are sent as "all marks". Mail stored before marks existed has none. */
function marksOf(party: Party): string[] | undefined {
  return party.marks && (violation("marks", party.marks) ? [ALL_MARKS] : party.marks);
}

function hopOf(party: Party, own: string): Hop {
  const { id, key, agent, kind, channel, gateway, class: power, powers } = party;
  return {
    id: id && sessionIdThere({ id, gateway }),
    key,
    agent,
    kind,
    channel,
    class: power,
    gateway: gateway ?? own,
    marks: marksOf(party),
    powers,
  };
}
