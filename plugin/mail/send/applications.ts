/** The second step of a send: who the message is from, what led to it, and what it answers or asks. */
import type { Address, Draft, MailDraft, Message } from "../message.ts";
import { NO_SOURCES, sourcesIn, type Sources } from "../provenance/sources.ts";
import { workOn } from "../questions/state.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";
import type { Origin } from "../task.ts";
import type { Application } from "./admission.ts";
import { blankDraft, draftFrom, signatureOf, signerOf } from "./drafts.ts";
import type { SendPorts } from "./ports.ts";
import type { SendRequest } from "./request.ts";

/** For a script's message or a person's. */
export function outsidersApplication(ports: SendPorts, request: SendRequest, to: Peer): Application {
  const { text, ownChild, person, copyOf } = request;
  // A turn that a message caused cannot start a new chain by posting to itself.
  const sources = withBroadcast(ownChild ? ports.provenance.sourcesOf(to) : NO_SOURCES, request);
  const draft = { ...outsidersDraft(ports, addressOf(to), person, sources), broadcast: copyOf?.broadcast };
  const origin: Origin = { by: person !== undefined ? "owner" : ownChild ? "job" : "stranger", text };
  if (!ownChild) return { draft, text, to, origin };
  // A script that a session started has that session's powers and marks.
  const { sender: own, marks } = signatureOf(ports, to, to);
  const sender = { ...draft.sender, powers: own.powers, marks: own.marks };
  return {
    draft: { ...draft, sender, marks, pass: "own-child" },
    text,
    to,
    origin,
    taskMarks: own.marks,
    rateLimitKey: to.id,
  };
}

/** The copies of one send share a task, even if they come from no turn. */
function withBroadcast(sources: Sources, { copyOf }: SendRequest): Sources {
  return copyOf && !sources.place ? { ...sources, place: { task: copyOf.broadcast, causes: [] } } : sources;
}

export function outsidersDraft(ports: SendPorts, to: Address, person?: string, sources = NO_SOURCES): MailDraft {
  const draft = blankDraft(ports, to, sources);
  if (person === undefined) return draft;
  return {
    ...draft,
    from: { id: "person", name: person },
    sender: { kind: "other", class: "unknown" },
    fromPerson: true,
  };
}

/** `question` is the open question that the message answers. `replyTarget` would get a reply from another gateway. */
export function sessionsApplication(
  ports: SendPorts,
  request: SendRequest & { from: Peer },
  { to, question, replyTarget }: { to: Peer; question?: Message; replyTarget?: Peer },
): Application {
  const { provenance, outbox, questions, directory, isAwaited } = ports;
  const { from, text, copyOf, writtenSince } = request;
  // A sub-agent that was not given the send tool may not speak as its root, so it answers in its own name.
  const signer = request.automatic && !speaksAsRoot(ports, from) ? from : signerOf(from, to);
  const postTo = (question ?? questions.repliedTo(to, request))?.chat;
  const ownTerms = termsOf(ports, request, question, postTo !== undefined);
  // This is a conversation of one reply. A message that is itself a reply for an asker or a chat starts none.
  const passesBack = !question && !postTo && passesAnswerBack(ports, request);
  const terms = passesBack ? { repliesLeft: 1, converse: true } : ownTerms;
  const chat = request.automatic
    ? question?.postTo
    : outbox.chats.chatOf(from, provenance.current(from.id), request.chat);
  // Another gateway can answer only a session that this one publishes.
  const { remote } = directory;
  const isOneWay = to.gateway && remote?.publishes && !(replyTarget && remote.publishes(replyTarget));
  const run = request.automatic ? undefined : provenance.current(from.id);
  const read = withBroadcast(request.sources ?? provenance.sourcesOf(from), request);
  // An answer belongs to the task of its question, even if it comes from a turn which that question only joined.
  const sources = question ? { ...read, place: sourcesIn([question]).place } : read;
  const draft: MailDraft = {
    ...draftFrom(ports, from, signer, addressOf(to), sources, {
      run: run?.id,
      asks: Boolean(terms.repliesLeft),
      writtenSince,
      answers: terms.answer ? to : undefined,
    }),
    ...(isOneWay && { replyAddress: undefined }),
    ...terms,
    // An asker or a chat waits for a reply, so a reply starts a turn however it was sent.
    notification: (request.notification && !question && !postTo) || undefined,
    ownTurn: request.ownTurn,
    direct: request.direct || undefined,
    replyTo: question?.id ?? questions.given(from, request.replyTo)?.id,
    pass: question && isAwaited(question.id) && !workOn(question)?.interim ? "awaited" : undefined,
    broadcast: copyOf?.broadcast,
    chat: chat && passesBack && !request.wantsReply ? { ...chat, answerOptional: true } : chat,
    postTo,
  };
  return {
    draft,
    text,
    to,
    from: signer,
    run: question ? undefined : run,
    writtenIn: run,
    origin: request.origin && { ...request.origin, text },
    automatic: request.automatic || copyOf?.counted,
    respondsTo: question?.id,
    useNativeDelivery: () => request.useNativeDelivery?.(to) ?? false,
    ifHandedOff: { repliesLeft: ownTerms.repliesLeft, converse: ownTerms.converse },
  };
}

/** Whether this session's text goes out of its family in its root's name. What is confined always does. */
function speaksAsRoot({ policy, confine }: SendPorts, session: Peer): boolean {
  return !session.role || confine.sides.isConfined(session) || !policy.toolDenial(session, "peers_send");
}

/** An answer or a reply for a chat may ask for one reply, but only the asker can start a conversation or make it longer. */
function termsOf(
  { policy }: SendPorts,
  { wantsReply, converse }: SendRequest,
  question: Message | undefined,
  isForChat: boolean,
): Pick<Draft, "answer" | "repliesLeft" | "converse"> {
  const answer = question && !question.answer ? true : undefined;
  const inherited = (question?.repliesLeft ?? 1) - 1;
  const mayConverse = !answer && !isForChat;
  const turns = !mayConverse ? 1 : policy.settings().maxPingPongTurns;
  const repliesLeft = Math.max(inherited, wantsReply ? 1 : 0, converse ? turns : 0);
  if (repliesLeft === 0) return { answer };
  return {
    answer,
    repliesLeft,
    converse: (converse && mayConverse) || (question?.converse && inherited > 0) || undefined,
  };
}

/** Unless the sender waits, the host starts no turn for an answer in a sub-agent or in a job's run. */
function passesAnswerBack({ policy }: SendPorts, request: SendRequest & { from: Peer }): boolean {
  const takesReplyTurns = !request.from.role && !request.from.jobId && policy.settings().maxPingPongTurns > 0;
  return request.passesAnswerBack === true && (request.wantsReply || takesReplyTurns);
}
