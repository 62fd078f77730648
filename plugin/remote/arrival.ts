/**
 * Turns another gateway's message into mail. That gateway is believed about its own sessions, but not about local ones.
 */
import type { Header, Hop, MailBody } from "../../schemas/wire.generated.d.ts";
import { isRemote } from "../mail/delivery/state.ts";
import { asks, isFrom, type Draft, type Message } from "../mail/message.ts";
import { placeAfter } from "../mail/provenance/place.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { addressOf } from "../mail/sessions/names.ts";
import { fold } from "../policy/pattern.ts";
import { marksOfParty, type Party } from "../policy/session.ts";
import { qualified, sessionIdHere, unqualified } from "./ids.ts";
import { withTrust } from "./listed-gateways.ts";
import { peerOf } from "./rosters.ts";
import type { RemoteState } from "./state.ts";

export function admitArrival(state: RemoteState, header: Header, body: MailBody, to: Peer): Message {
  const { mail, settings, replyAddresses } = state;
  const from = peerOf(state, header.from, body.from);
  const sender = senderOf(state, from, body);
  const { generation } = body.from;
  const replyAddress = body.replyAddress && sessionIdHere(header.from, body.replyAddress.id);
  const chain = unqualified(settings.name, body.chain) ?? body.chain;
  const question = questionOf(state, body, from, to);
  const repliesLeft = Math.min(body.repliesLeft ?? 0, Math.max(1, mail.policy.settings().maxPingPongTurns));
  // Only an answer that uses up one of the turns which the question allowed is exempt from the chain limit.
  const automatic = repliesLeft < (question?.repliesLeft ?? 0) && question?.chain === chain;
  const via = body.via.map((hop) => partyOf(hop, settings.name));

  const isFirstReply = question !== undefined && asks(question) && question.reply?.state !== "answered";
  const answer = (isFirstReply && !question.answer) || undefined;
  // Only the asker can make a conversation.
  const converse = body.converse && (!answer || (question!.converse && automatic));

  const id = qualified(header.from, header.id);
  const draft: Draft = {
    id,
    ...placeAfter(question ?? { task: mail.host.newId(), causes: [] }, { id, by: replyAddress }),
    at: Math.min(body.at, mail.host.now()),
    from: { ...addressOf(from), generation },
    to: addressOf(to),
    author: body.author === undefined ? undefined : { id: from.id, name: body.author, gateway: header.from },
    replyAddress,
    replyTo: question?.id,
    answer,
    postTo: question?.chat,
    chars: body.text.length,
    chain,
    ...withTrust(sender, via, settings.gateways),
    pass: question && mail.replies.waiters.has(question.id) ? "awaited" : undefined,
    ...(repliesLeft > 0 && { repliesLeft, converse }),
  };
  const chainSoFar = automatic ? body.chainLength : body.chainLength - 1;
  const respondsTo = question?.repliesLeft ? question.id : undefined;
  // Mail from before a reset carries its own id as the generation, so it says nothing about the session as it is now.
  if (generation !== header.id) mail.judge.grants.reviewRemote(from.id, generation);
  const isPublic = [sender, ...via].some(({ kind }) => kind === "group" || kind === "hook");
  const origin = { by: from.claim?.trusted && !isPublic ? "job" : "stranger", text: body.text } as const;
  const task = { origin, taskMarks: marksOfParty(draft.sender) };
  const message = mail.sender.admit({ draft, text: body.text, to, ...task, automatic, respondsTo, chainSoFar });
  if (message.status === "refused") return message;
  if (isFirstReply) mail.questions.answer(question, message.id);
  if (replyAddress) replyAddresses.put(body.replyAddress!, replyAddress.toLowerCase());
  return message;
}

/** The marks that this gateway's policy gives the sender count beside those that its own gateway names. */
function senderOf({ mail }: RemoteState, from: Peer, { marks, powers }: MailBody): Party {
  const party = mail.policy.partyOf({ ...from, claim: { ...from.claim!, trusted: marks !== undefined } });
  return { ...party, claimed: marks && { marks: [...party.marks!, ...marks.map(fold)], powers } };
}

/** The message that it answers, if the receiver really sent that one to this sender. */
function questionOf({ mail }: RemoteState, { replyTo }: MailBody, from: Peer, to: Peer): Message | undefined {
  const question = replyTo ? mail.messages.get(replyTo) : undefined;
  return question && isRemote(question) && question.to.id === from.id && isFrom(question, to) ? question : undefined;
}

function partyOf({ powers, ...hop }: Hop, own: string): Party {
  const marks = hop.marks?.map(fold);
  if (hop.gateway === own) return { ...hop, marks, powers, gateway: undefined, hearsay: true };
  return { ...hop, id: hop.id && sessionIdHere(hop.gateway, hop.id), claimed: marks && { marks, powers } };
}
