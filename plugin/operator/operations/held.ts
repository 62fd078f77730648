/** Reading held mail. Its text is not masked: a person must see exactly what the receiver would be given. */
import { isHeld, verdictOf, type Message, type Verdict } from "../../mail/message.ts";
import type { Mail } from "../../mail/mail.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { count, grounds, oneLine, span, table } from "../layout.ts";
import { endsOf, messageWithId, type Ends } from "../lookup.ts";
import { BadRequest, defineOperation } from "../operation.ts";

const MAX_MESSAGES = 1000;
/** Shared equally by the texts of one answer. */
const MAX_TOTAL_CHARS = 500_000;

export interface HeldMessage extends Ends, Verdict {
  id: string;
  at: number;
  expiresAt: number | null;
  /** The sub-agent that wrote it in its root session's name. */
  author?: string;
  text: string;
  /** The length of the whole text. */
  chars: number;
  /** Whether `text` is only its beginning. */
  cut: boolean;
}

export const held = defineOperation({
  name: "held",
  scope: "operator.approvals",
  summary: "List the messages that wait for a person",

  async run({ mail }) {
    const all = await mail.holds.list();
    const oldest = all.slice(0, MAX_MESSAGES);
    const share = Math.floor(MAX_TOTAL_CHARS / oldest.length);
    return { messages: oldest.map((message) => describe(mail, message, share)), total: all.length };
  },

  render({ messages, total }, { chat, command, now }) {
    if (total === 0) return ["No message is held."];
    const rows = messages.map((message) => ({
      id: message.id,
      from: message.fromName,
      to: message.toName,
      why: grounds(message),
      expires: message.expiresAt === null ? "never" : `in ${span(message.expiresAt - now)}`,
      chars: message.chars,
      text: chat ? undefined : plainLine(message.text, 50),
    }));
    return [
      ...table(rows),
      "",
      ...(total > messages.length ? [`The oldest ${messages.length} of ${total}.`] : []),
      `Read one with ${command} show ID${chat ? ", which puts its text in this transcript" : ""}.`,
      `Decide with ${command} approve ID or ${command} deny ID.`,
    ];
  },
});

export const show = defineOperation({
  name: "show",
  scope: "operator.approvals",
  summary: "Show one held message, whole",
  words: ["id"],

  async run({ mail }, { id }) {
    const message = await messageWithId(mail, id);
    if (!isHeld(message)) throw new BadRequest(`${message.id} is not held here; it is ${message.status}`);
    return describe(mail, message, Infinity);
  },

  render(message, { chat }) {
    const { id, from, fromName, to, toName, author, chars, text } = message;
    return [
      `${id} is held (${grounds(message)}).`,
      `From: ${oneLine(fromName)} (${oneLine(from)})${author ? `, written by its sub-agent ${oneLine(author)}` : ""}`,
      `To:   ${oneLine(toName)} (${oneLine(to)})`,
      ...(chat ? ["This puts its text in the transcript, where agents can read it."] : []),
      `All below this line is its text, ${count(chars, "character")}:`,
      "",
      text,
    ];
  },
});

function describe(mail: Mail, message: Message, maxChars: number): HeldMessage {
  const { id, at, deadline, author } = message;
  const text = mail.messages.text(id) ?? "";
  const cut = text.length > maxChars;
  return {
    id,
    ...endsOf(message),
    ...verdictOf(message),
    at,
    expiresAt: deadline ?? null,
    author: author?.name,
    // A copy, since a slice would keep the whole text in memory.
    text: cut ? Buffer.from(text.slice(0, maxChars)).toString() : text,
    chars: text.length,
    cut,
  };
}
