/** Picks the mail that goes to a session in one piece: the oldest that waits, in order, as far as it fits. */
import type { Policy } from "../../policy/policy.ts";
import { asks, claimsFinalText, type Message } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import type { Store } from "../store/store.ts";
import { envelope, type Letter } from "../text/envelope.ts";

/** For a turn of its own. A single larger message goes alone. */
const TURN_BUDGET = 100_000;

interface Ports {
  store: Pick<Store, "messages">;
  policy: Pick<Policy, "outOfScope" | "toolDenial">;
}

export class Batches {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  forTurn(to: Peer, waiting: Message[], sessions: Sessions): Letter[] {
    const letters: Letter[] = [];
    let size = 0;
    for (const message of waiting) {
      if (letters.length > 0 && (size + message.chars > TURN_BUDGET || !sharesTurn(letters, message))) break;
      size += message.chars;
      letters.push(this.#letterOf(to, message, sessions, claimsFinalText(message)));
    }
    return letters;
  }

  /**
   * For a turn that is under way. Its final text answers whoever started it and must not go to a peer, so a message
   * that can be answered in no other way waits for a turn of its own.
   */
  forToolResult(to: Peer, waiting: Message[], sessions: Sessions, room: number): Letter[] {
    const letters: Letter[] = [];
    let size = 0;
    for (const message of waiting) {
      if (message.chars > room) break;
      const letter = this.#letterOf(to, message, sessions, false);
      size += envelope([letter]).length;
      if (size > room || (asks(message) && (message.converse || !letter.reply))) break;
      letters.push(letter);
    }
    return letters;
  }

  #letterOf(to: Peer, message: Message, sessions: Sessions, byFinalText: boolean): Letter {
    const { store, policy } = this.#ports;
    const text = store.messages.text(message.id) ?? "";
    const asker = message.replyAddress ? sessions(message.replyAddress) : undefined;
    if (!asker || policy.outOfScope(to, "reply")(asker)) return { message, text };
    const maySend = !policy.toolDenial(to, "peers_send");
    if (byFinalText && (maySend || message.reason === "family")) return { message, text, reply: "final-text" };
    return { message, text, reply: maySend ? { to: asker.id } : undefined };
  }
}

/** A notification waits for a turn. Another harness does not say when its model is called, so there it gets its own. */
export function needsTurn(messages: Message[], to: Peer): boolean {
  return messages.some(({ quiet }) => !quiet || to.powers.opaque);
}

/** A final text that goes back to one sender must not be an answer to another's mail too. A notification asks for none. */
function sharesTurn(letters: Letter[], next: Message): boolean {
  const messages = [...letters.map(({ message }) => message), next].filter(({ quiet }) => !quiet);
  return !messages.some(claimsFinalText) || new Set(messages.map(({ from }) => from.id)).size === 1;
}
