/** What is owed to a chat: the final text of a turn that mail woke, or a fixed line when no such turn will come. */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";
import type { Run } from "../host.ts";
import type { Message } from "../message.ts";
import { isSameRoute, type Chat, type ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import { plainLine } from "../text/plain-text.ts";

/** A run whose final text is wanted, and the first message that it was started for, if mail started it. */
export interface Turn {
  message?: string;
  run: string;
}

export type Announcement = {
  /** It is posted once under this key. */
  key: string;
  session: string;
} & (({ route: ChatAddress } & ({ text: string } | Turn)) | ({ reportOn: string[]; posted?: boolean } & Turn));

const ENDINGS: Partial<Record<Message["status"], string>> = {
  denied: "was denied",
  expired: "expired before it was delivered",
  failed: "could not be delivered",
};

export class Announcements {
  readonly #ports: Core;
  readonly #table: KeyValueTable<Announcement>;

  constructor(ports: Core) {
    this.#ports = ports;
    this.#table = ports.store.table("announcements", { expires: true });
  }

  /** Oldest first. */
  all(): Announcement[] {
    return this.#table.all();
  }

  /**
   * The chat to tell how a session's message or watch ends: the turn's own chat, or else the chat that the turn posts
   * to.
   */
  chatOf(session: Peer, run: Run | undefined, own?: ChatAddress): Chat | undefined {
    if (!run || this.#ports.policy.announce(session) === "never") return undefined;
    const route = own ?? this.#askersRoute(run);
    return route && { route, run: run.id };
  }

  /** The chat, if any, that gets the final text of the turn that this message starts. */
  routeFor(to: Peer, { postTo }: Message): ChatAddress | undefined {
    const announce = this.#ports.policy.announce(to);
    if (announce === "never") return undefined;
    return postTo?.route ?? (announce === "all" ? to.chat : undefined);
  }

  /** A run's final text is to be posted. `message` is the first that it was started for. */
  addTurn(run: Run, message: Message, route: ChatAddress): void {
    this.#put({ key: `turn ${message.id}`, session: run.session, route, message: message.id, run: run.id });
  }

  /**
   * For a side session's run that has nobody to answer. The receiver's person is shown these messages and the run's
   * final text. `posted` means that a chat already gets that text.
   */
  addReport({ session, id: run }: Run, messages: Message[], { posted = false } = {}): void {
    const reportOn = messages.map(({ id }) => id);
    this.#put({ key: `report ${reportOn[0] ?? run}`, session, reportOn, posted, run });
  }

  /** The host posts the final text of a run that has these messages to this chat, so it is not posted there again. */
  notePostedByHost(session: string, messages: string[], route: ChatAddress): void {
    for (const one of this.#table.all(session)) {
      const isSame =
        "route" in one && "run" in one && messages.includes(one.message ?? "") && isSameRoute(one.route, route);
      if (isSame) this.remove(one);
    }
  }

  addLine(key: string, session: string, chat: Chat | undefined, text: string): void {
    if (chat) this.#put({ key, session, route: chat.route, text });
  }

  /** For a message that ended undelivered after its send. */
  messageEnded({ id, from, to, status, chat, postTo, notice, call }: Message): void {
    if (call) return;
    const ending = ENDINGS[status] ?? "was not delivered";
    if (!this.#ports.isAwaited(id)) this.addLine(`end ${id}`, from.id, chat, `The message to ${named(to)} ${ending}.`);
    if (!notice) this.addLine(`turn ${id}`, to.id, postTo, `The reply from ${named(from)} ${ending}.`);
  }

  /** For a message whose receiver failed, or was asked and gave no answer. */
  workEnded({ id, from, to, chat, reply, repliesLeft, converse, replyTo }: Message): void {
    if (this.#ports.isAwaited(id)) return;
    // Silence is how a conversation ends.
    const isQuestion = repliesLeft && !(converse && replyTo);
    const line = `${named(to)} ${reply?.state === "failed" ? "got the message, but its turn failed" : "gave no answer"}.`;
    const isMissed = reply?.state === "silent" && isQuestion && (!chat?.answerOptional || reply.answer);
    if (reply?.state === "failed" || isMissed) this.addLine(`end ${id}`, from.id, chat, line);
  }

  remove({ session, key }: Announcement): void {
    this.#table.delete(session, key);
  }

  /**
   * A turn that an answer woke acts for the person who asked, so answers to its own questions go to that person's chat
   * too.
   */
  #askersRoute({ session, id }: Run): ChatAddress | undefined {
    const own = this.#table.all(session).find((one) => "run" in one && one.run === id);
    return own && "message" in own && own.message
      ? this.#ports.store.messages.get(own.message)?.postTo?.route
      : undefined;
  }

  #put(announcement: Announcement): void {
    this.#table.put(announcement, announcement.session, announcement.key);
  }
}

export function named({ name }: { name: string }): string {
  return plainLine(name, 80);
}
