/** Posts what is owed to chats. An announcement stays stored until the host has its post, so a crash only delays it. */
import { rootOf } from "../../policy/session.ts";
import type { Core } from "../core.ts";
import { placementOf } from "../delivery/state.ts";
import { endedUndelivered, readerOf, type Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import { isSilence } from "../text/envelope.ts";
import { named, type Announcement, type Announcements, type Turn } from "./announcements.ts";

/** A post that cannot be made by then is given up. */
const LIMIT_MS = 24 * 3_600_000;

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

type OwnPorts = Core & { provenance: Provenance; announcements: Announcements };

export class Announcer {
  readonly #ports: OwnPorts;
  /** By key, when this process first tried each announcement. */
  #firstTried = new Map<string, number>();

  constructor(ports: OwnPorts) {
    this.#ports = ports;
  }

  /** Only one call may run at a time. */
  async postDue(post: Post, show: Show): Promise<void> {
    const { host, background, announcements } = this.#ports;
    const all = host.ready() ? announcements.all() : [];
    this.#firstTried = new Map(all.map(({ key }) => [key, this.#firstTried.get(key) ?? host.now()]));
    for (const announcement of all) {
      const isOver = await background.attemptAsync("posting to a chat", () => this.#post(announcement, post, show));
      const isLate = host.now() - this.#firstTried.get(announcement.key)! >= LIMIT_MS;
      if (isLate && !isOver) host.warn("posting to a chat", new Error(`gave up on a post for ${announcement.session}`));
      if (isOver || isLate) announcements.remove(announcement);
    }
  }

  /** Returns true if the announcement needs no further attempt. */
  async #post(announcement: Announcement, post: Post, show: Show): Promise<boolean> {
    const { directory, policy } = this.#ports;
    const session = await directory.get(announcement.session);
    if ("reportOn" in announcement) return !session?.sideOf || this.#report(session, announcement, show);
    if (session && policy.announce(session) === "never") return true;
    const words: Words | undefined =
      "text" in announcement ? announcement : session ? await this.#wordsOf(session, announcement) : NOTHING;
    if (!words) return false;
    // A side session speaks for a sender that policy does not trust with the receiver's voice.
    const author = words.author && !rootOf(words.author.session).side ? words.author : undefined;
    if (!isSilence(words.text)) await post(announcement.key, announcement.route, words.text, author);
    return true;
  }

  async #report(side: Peer, turn: Extract<Announcement, { reportOn: string[] }>, show: Show): Promise<boolean> {
    const given = this.#ports.store.messages.inOrder(turn.reportOn);
    const messages = given.filter((message) => readerOf(message) === side.id && !endedUndelivered(message));
    if (messages.length === 0 && turn.reportOn.length > 0) return true;
    const words = await this.#wordsOf(side, { run: turn.run, message: messages[0]?.id });
    if (!words) return false;
    const finalText = isSilence(words.text) ? undefined : words.text;
    if (messages.length === 0 && !finalText) return true;
    const posted = turn.posted === true && finalText !== undefined;
    return show({ key: turn.key, side, receiver: side.sideOf!, messages, finalText, posted });
  }

  /** Gives nothing while the turn is still to come or under way. */
  async #wordsOf(session: Peer, turn: Turn): Promise<Words | undefined> {
    if (!turn.message) return this.#finalText(session, turn.run, "A turn of the side session failed.");
    const message = this.#ports.store.messages.get(turn.message);
    if (!message || endedUndelivered(message)) return NOTHING;
    if (message.delivery.state !== "done") return undefined;
    // Another turn took the message over, and whoever started that turn sees its text.
    const { run, opens } = placementOf(message);
    if (!run || (run !== turn.run && !opens)) return NOTHING;
    return this.#finalText(session, run, `Mail came from ${named(message.from)}, but the turn that read it failed.`);
  }

  async #finalText(session: Peer, run: string, ifFailed: string): Promise<Words | undefined> {
    const { host, provenance } = this.#ports;
    if (provenance.current(session.id)?.id === run) return undefined;
    const result = await host.resultOf(session, run);
    if (result.kind === "pending") return undefined;
    return result.kind === "done" ? { text: result.text ?? "", author: { session, run } } : { text: ifFailed };
  }
}
