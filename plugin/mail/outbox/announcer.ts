/** Works out the words of an announcement, and hands them to its surface. */
import { rootOf } from "../../policy/session.ts";
import type { Core } from "../core.ts";
import { placementOf } from "../delivery/state.ts";
import { endedUndelivered, readerOf, type Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Tasks } from "../tasks/tasks.ts";
import { isSilence } from "../text/envelope.ts";
import { named } from "./announcements.ts";
import type { Announcement, Turn } from "./due.ts";

/**
 * Posts once for each key, and rejects if nothing was posted. With an `author`, the text is that assistant's reply to its
 * person. Any other text must be shown as text.
 */
export type Post = (key: string, route: ChatAddress, text: string, author?: Author) => Promise<unknown>;

/** The session and the run whose final text is posted. */
export interface Author {
  session: Peer;
  run: string;
}

/** What there is to post of a turn. It has an `author` if the text is the turn's own, and not a fixed line. */
interface Words {
  text: string;
  author?: Author;
}

const NOTHING: Words = { text: "" };

/** What a side session was given and said, for its receiver's person. */
export interface Report {
  key: string;
  side: Peer;
  receiver: Peer;
  messages: Message[];
  finalText?: string;
  /** The chat that asked has been sent that text. */
  posted: boolean;
}

/** Says whether the report has been shown. If not, it is offered again. */
export type Show = (report: Report) => Promise<boolean>;

type Ports = Core & { provenance: Provenance; tasks: Tasks };

/** Returns true if the announcement needs no further attempt. */
export async function announce(ports: Ports, announcement: Announcement, post: Post, show: Show): Promise<boolean> {
  const { directory, policy } = ports;
  const session = await directory.get(announcement.session);
  if (announcement.kind === "report") return !session?.sideOf || showReport(ports, session, announcement, show);
  if (session && policy.announce(session) === "never") return true;
  const words: Words | undefined =
    announcement.kind === "line" ? announcement : session ? await wordsOf(ports, session, announcement) : NOTHING;
  if (!words) return false;
  // A side session speaks for a sender that policy does not trust with the receiver's voice.
  const author = words.author && !rootOf(words.author.session).side ? words.author : undefined;
  if (!isSilence(words.text)) await post(announcement.key, announcement.route, words.text, author);
  return true;
}

async function showReport(
  ports: Ports,
  side: Peer,
  turn: Extract<Announcement, { kind: "report" }>,
  show: Show,
): Promise<boolean> {
  const given = ports.store.messages.inOrder(turn.reportOn);
  const messages = given.filter((message) => readerOf(message) === side.id && !endedUndelivered(message));
  if (messages.length === 0 && turn.reportOn.length > 0) return true;
  const words = await wordsOf(ports, side, { run: turn.run, message: messages[0]?.id });
  if (!words) return false;
  const finalText = isSilence(words.text) ? undefined : words.text;
  if (messages.length === 0 && !finalText) return true;
  const posted = turn.posted === true && finalText !== undefined;
  return show({ key: turn.key, side, receiver: side.sideOf!, messages, finalText, posted });
}

/** Gives nothing while the turn is still to come or under way. */
async function wordsOf(ports: Ports, session: Peer, turn: Turn): Promise<Words | undefined> {
  if (!turn.message) return finalTextOf(ports, session, turn.run, "A turn of the side session failed.");
  const message = ports.store.messages.get(turn.message);
  if (!message || endedUndelivered(message) || ports.tasks.isStopped(message)) return NOTHING;
  if (message.delivery.state !== "done") return undefined;
  // Another turn took the message over, and whoever started that turn sees its text.
  const { run, opens } = placementOf(message);
  if (!run || (run !== turn.run && !opens)) return NOTHING;
  return finalTextOf(ports, session, run, `Mail came from ${named(message.from)}, but the turn that read it failed.`);
}

async function finalTextOf(ports: Ports, session: Peer, run: string, ifFailed: string): Promise<Words | undefined> {
  const { host, provenance } = ports;
  if (provenance.current(session.id)?.id === run) return undefined;
  const result = await host.resultOf(session, run);
  if (result.kind === "pending") return undefined;
  return result.kind === "done" ? { text: result.text ?? "", author: { session, run } } : { text: ifFailed };
}
