/** Picks the mail that goes to a session in one piece: the oldest that waits, in order, as far as it fits. */
import type { Peer } from "../sessions/directory.ts";
import { envelope, type Letter } from "../text/envelope.ts";
import type { Sessions } from "../sessions/gather.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";

/** For a turn of its own. A single larger message goes alone. */
const TURN_BUDGET = 100_000;

/** A notification waits for a turn. Another harness does not say when its model is called, so there it gets its own. */
export function needsTurn(messages: Message[], to: Peer): boolean {
  return messages.some(({ quiet }) => !quiet || to.powers.opaque);
}

export function batchForTurn(mail: Mail, to: Peer, waiting: Message[], sessions: Sessions): Letter[] {
  const letters: Letter[] = [];
  let size = 0;
  for (const message of waiting) {
    const first = letters[0]?.message;
    if (first && (size + message.chars > TURN_BUDGET || !sharesTurn(letters, message))) break;
    size += message.chars;
    letters.push(letterOf(mail, to, message, sessions, wantsAnswer(message)));
  }
  return letters;
}

/**
 * For a turn that is under way. Its final text answers whoever started it and must not go to a peer, so a message
 * that can be answered in no other way waits for a turn of its own.
 */
export function batchForToolResult(
  mail: Mail,
  to: Peer,
  waiting: Message[],
  sessions: Sessions,
  room: number,
): Letter[] {
  const letters: Letter[] = [];
  let size = 0;
  for (const message of waiting) {
    if (message.chars > room) break;
    const letter = letterOf(mail, to, message, sessions, false);
    size += envelope([letter]).length;
    if (size > room || (wantsAnswer(message) && (message.converse || !letter.reply))) break;
    letters.push(letter);
  }
  return letters;
}

export function wantsAnswer(message: Message): boolean {
  return Boolean(message.repliesLeft && message.replyAddress);
}

/** A final text that goes back to one sender must not be an answer to another's mail too. A notification asks for none. */
function sharesTurn(letters: Letter[], next: Message): boolean {
  const messages = [...letters.map(({ message }) => message), next].filter(({ quiet }) => !quiet);
  return !messages.some(wantsAnswer) || new Set(messages.map(({ from }) => from.id)).size === 1;
}

function letterOf(mail: Mail, to: Peer, message: Message, sessions: Sessions, byFinalText: boolean): Letter {
  const text = mail.store.messages.text(message.id) ?? "";
  const asker = message.replyAddress ? sessions(message.replyAddress) : undefined;
  if (!asker || mail.policy.outOfScope(to, "reply")(asker)) return { message, text };
  const maySend = !mail.policy.toolDenial(to, "peers_send");
  if (byFinalText && (maySend || message.reason === "family")) return { message, text, reply: "final-text" };
  return { message, text, reply: maySend ? { to: asker.id } : undefined };
}
