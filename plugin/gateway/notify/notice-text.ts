/** What the people on both sides are told about a message. A notice never includes held or confined text. */
import { isRemote } from "../../mail/delivery/state.ts";
import { asks, readerOf, type Address, type Message } from "../../mail/message.ts";
import type { Watch } from "../../mail/replies/watch.ts";
import { endingOf } from "../../mail/text/ending.ts";
import { quote, whyHeld } from "./wording.ts";

const FIRST_LINE_CHARS = 120;

/** One line for a session's person. The text is built only when the line is shown. */
export interface Notice {
  session: string;
  line: (reader: Reader) => string;
}

export interface Reader {
  textOf(message: Message): string;
  /** Hides credentials. */
  mask(text: string): string;
}

export function messageNotices(message: Message, before?: Message): Notice[] {
  const { status, from, to, id, call } = message;
  const news = newsOfHold(message, before);
  const notices: Notice[] = [];
  if (call) {
    const session = call.confined ? to.id : from.id;
    return news ? [{ session, line: () => `The call ${id} of ${quote(call.tool)} ${news}` }] : [];
  }
  if (news) {
    notices.push({ session: to.id, line: (reader) => `Message ${id} from ${nameOf(from, reader)} ${news}` });
    notices.push({ session: from.id, line: (reader) => `Message ${id} to ${nameOf(to, reader)} ${news}` });
  }
  // Confined mail that asks nothing gets a report instead.
  if (status === "delivered" && (!message.confined || asks(message)))
    notices.push({ session: to.id, line: (reader) => arrival(message, reader) });
  return notices;
}

export function watchNotice({ asker, target }: Watch): Notice {
  return { session: target.id, line: (reader) => `${nameOf(asker, reader)} is waiting for this session to be idle.` };
}

export function idleNotice({ asker, target }: Watch): Notice {
  const unheard = "This session holds its mail, so its model was not told.";
  return { session: asker.id, line: (reader) => `${nameOf(target, reader)} is idle or has ended. ${unheard}` };
}

function newsOfHold(message: Message, before?: Message): string | undefined {
  const { id, status, reason } = message;
  if ((status === "held") === (before?.status === "held")) return undefined;
  if (status === "held" && isRemote(message)) return "is held by the other gateway.";
  if (status === "held") return `is held, because ${whyHeld(message)}. Read it with \`/peers show ${id}\`.`;
  if (status === "queued" || status === "delivered") return reason === "approved" ? "was approved." : "was released.";
  return `${endingOf(message)}.`;
}

function arrival(message: Message, reader: Reader): string {
  const name = nameOf(message.from, reader);
  if (message.confined) return `Mail from ${name} went to the side session ${quote(readerOf(message), 200)}.`;
  if (message.notice) return `${name} ${message.notice.ended ? "has ended" : "is idle"}.`;
  const [first = "", second] = reader
    .mask(reader.textOf(message))
    .trim()
    .split(/[\r\n]+/, 2);
  return `From ${name}: ${quote(unmarked(first), FIRST_LINE_CHARS)}${second === undefined ? "" : " (and more lines)"}`;
}

function nameOf({ name }: Address, reader: Reader): string {
  return quote(unmarked(reader.mask(name)));
}

/** Breaks the envelope's marker in quoted text, because that marker in a transcript counts as proof of delivery. */
export function unmarked(text: string): string {
  return text.replace(/peer-message/gi, "peer message");
}
