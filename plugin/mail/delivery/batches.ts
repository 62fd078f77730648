/** Picks the mail that goes to a session in one piece: the oldest that waits, in order, as far as it fits. */
import type { Run } from "../host.ts";
import type { Base } from "../ledger/ledger.ts";
import { asks, claimsFinalText, hasSameAsker, isFrom, isStandIns, type Message } from "../message.ts";
import type { Questions } from "../questions/questions.ts";
import { workOn } from "../questions/state.ts";
import { isSameRoute } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import { envelope, type Letter } from "../text/envelope.ts";

/** For a turn of its own. A single larger message goes alone. */
export const TURN_BUDGET = 100_000;

const SEND_TOOLS = ["peers_send", "sessions_send"] as const;

type Ports = Base & { questions: Questions };

export type Fits = (envelope: string, isOneMessage: boolean) => boolean;

export function batchForTurn(ports: Ports, to: Peer, waiting: Message[], sessions: Sessions): Letter[] {
  const letters: Letter[] = [];
  let size = 0;
  for (const message of waiting) {
    if (letters.length > 0 && (size + message.chars > TURN_BUDGET || !sharesTurn(ports, letters, message))) break;
    size += message.chars;
    letters.push(letterOf(ports, to, message, sessions, claimsFinalText(message)));
  }
  return letters;
}

/**
 * For a turn that is under way. Its final text answers whoever started it and must not go to a peer, so a message
 * that can be answered in no other way waits for a turn of its own. So do a person's message, a reply that another
 * turn's chat or asker is to hear of, mail for a side session, and word of an approved call. Mail that is confined in place joins
 * only a turn of its own task.
 */
export function batchForRunningTurn(
  ports: Ports,
  run: Run,
  to: Peer,
  waiting: Message[],
  sessions: Sessions,
  fits: Fits,
): Letter[] {
  const letters: Letter[] = [];
  for (const message of waiting) {
    if (message.chars > TURN_BUDGET || message.fromPerson || message.reader || message.ownTurn) break;
    if (ports.questions.resumedBy(message).some((question) => !workOn(question)!.runs.includes(run.id))) break;
    if (message.inPlace && ports.provenance.placeOf(run)?.task !== message.task) break;
    if (message.postTo && message.postTo.run !== run.id) break;
    const letter = letterOf(ports, to, message, sessions, false);
    if (asks(message) && (message.converse || typeof letter.reply !== "object")) break;
    if (!fits(envelope([...letters, letter]), letters.length === 0)) break;
    letters.push(letter);
  }
  return letters;
}

function letterOf(ports: Ports, to: Peer, message: Message, sessions: Sessions, byFinalText: boolean): Letter {
  const { messages } = ports.store;
  const asked = message.answer && message.replyTo ? messages.get(message.replyTo) : undefined;
  // The asker may have been compacted or reset since. A side session that did not ask is not shown the question.
  const question = asked && isFrom(asked, to) ? messages.text(asked.id) : undefined;
  const reply = wayBackOf(ports, to, message, sessions, byFinalText);
  return { message, text: messages.text(message.id) ?? "", question, reply, standIn: isStandIns(message, asked) };
}

function wayBackOf(
  ports: Ports,
  to: Peer,
  message: Message,
  sessions: Sessions,
  byFinalText: boolean,
): Letter["reply"] {
  const { policy, host } = ports;
  const asker = message.replyAddress ? sessions(message.replyAddress) : undefined;
  const hasEnded = !asker || asker.archived || !isFrom(message, asker);
  if (hasEnded && (!message.replyAddress || message.from.gateway)) return undefined;
  const mayAnswer = !policy.toolDenial(to, "peers_send")?.layer;
  if (hasEnded) return byFinalText && mayAnswer && !message.answer ? "final-text-to-person" : "sender-ended";
  if (policy.outOfScope(to, "reply")(asker)) return undefined;
  if (byFinalText && (mayAnswer || message.reason === "family")) return "final-text";
  const tool = SEND_TOOLS.find((name) => !policy.toolDenial(to, name) && host.hasTool(to, name));
  // Only `replyTo` reaches a side session, and the gateway's tool has no such argument.
  return tool && { to: asker.side && tool !== "peers_send" ? message.from.id : asker.id, tool };
}

/**
 * A notification waits for a turn, unless no later turn would take it: it is too long, or it is confined.
 * Another harness does not say when its model is called, so there it gets its own turn too.
 */
export function needsTurn(messages: Message[], to: Peer): boolean {
  return messages.some(
    (one) => !one.notification || one.inPlace || one.chars > TURN_BUDGET || to.side || to.powers.runtimes,
  );
}

/** A final text that goes to one sender or chat must not be an answer to other mail too. A notification asks for none. */
function sharesTurn({ questions }: Ports, letters: Letter[], next: Message): boolean {
  const [first, ...rest] = [...letters.map(({ message }) => message), next].filter((one) => !one.notification);
  if (next.call || letters[0]!.message.call) return false;
  // Terms and approvals hold for one task.
  const isBound = ({ confined, inPlace }: Message): unknown => confined ?? inPlace;
  if (letters.some(({ message }) => message.task !== next.task && [message, next].some(isBound))) return false;
  if (!first) return true;
  // An answer can bring its task's rights.
  const isAlike = (one: Message): boolean => !one.answer && !first.answer;
  if (rest.some((one) => one.task !== first.task && !isAlike(one))) return false;
  const resumed = (message: Message): string =>
    questions
      .resumedBy(message)
      .map(({ id }) => id)
      .join();
  if (rest.some((one) => resumed(one) !== resumed(first))) return false;
  if (rest.some((one) => one.fromPerson !== first.fromPerson || !isSameRoute(one.postTo?.route, first.postTo?.route)))
    return false;
  return (
    ![first, ...rest].some(claimsFinalText) ||
    rest.every((one) => one.from.id === first.from.id && hasSameAsker(one, first))
  );
}
