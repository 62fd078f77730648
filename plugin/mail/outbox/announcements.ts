/** What is owed to a chat: the final text of a turn that mail woke, or a fixed line when no such turn will come. */
import type { Core } from "../core.ts";
import type { Run } from "../host.ts";
import type { Message } from "../message.ts";
import { wasStopped } from "../questions/state.ts";
import { isSameRoute, type Chat, type ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import { endingOf } from "../text/ending.ts";
import { plainLine } from "../text/plain-text.ts";
import { Due } from "./due.ts";

export class Announcements {
  readonly due: Due<"people">;
  readonly #ports: Core;

  constructor(ports: Core) {
    this.#ports = ports;
    this.due = new Due(ports.store, "people");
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
    this.due.put({
      kind: "turn",
      key: `turn ${message.id}`,
      session: run.session,
      route,
      message: message.id,
      run: run.id,
    });
  }

  /**
   * For a side session's run that has nobody to answer. The receiver's person is shown these messages and the run's
   * final text. `posted` means that a chat already gets that text.
   */
  addReport({ session, id: run }: Run, messages: Message[], { posted = false } = {}): void {
    const reportOn = messages.map(({ id }) => id);
    this.due.put({ kind: "report", key: `report ${reportOn[0] ?? run}`, session, reportOn, posted, run });
  }

  /** The host posts the final text of a run that has these messages to this chat, so it is not posted there again. */
  notePostedByHost(session: string, messages: string[], route: ChatAddress): void {
    for (const one of this.due.all(session)) {
      const isSame = one.kind === "turn" && messages.includes(one.message ?? "") && isSameRoute(one.route, route);
      if (isSame) this.due.remove(one);
    }
  }

  addLine(key: string, session: string, chat: Chat | undefined, text: string): void {
    if (chat) this.due.put({ kind: "line", key, session, route: chat.route, text });
  }

  /** For a message that ended undelivered after its send. */
  messageEnded(message: Message): void {
    if (message.call || wasStopped(message)) return;
    const [{ id, from, to, chat, postTo, notice }, ending] = [message, endingOf(message)];
    if (!this.#ports.isAwaited(id)) this.addLine(`end ${id}`, from.id, chat, `The message to ${named(to)} ${ending}.`);
    if (!notice) this.addLine(`turn ${id}`, to.id, postTo, `The reply from ${named(from)} ${ending}.`);
  }

  /** For a message whose receiver failed, or was asked and gave no answer. */
  workEnded(message: Message): void {
    const { id, from, to, chat, reply, repliesLeft, converse, replyTo } = message;
    if (this.#ports.isAwaited(id) || wasStopped(message)) return;
    // Silence is how a conversation ends.
    const isQuestion = repliesLeft && !(converse && replyTo);
    const line = `${named(to)} ${reply?.state === "failed" ? "got the message, but its turn failed" : "gave no answer"}.`;
    const isMissed = reply?.state === "silent" && isQuestion && (!chat?.answerOptional || reply.answer);
    if (reply?.state === "failed" || isMissed) this.addLine(`end ${id}`, from.id, chat, line);
  }

  /**
   * A turn that an answer woke acts for the person who asked, so answers to its own questions go to that person's chat
   * too.
   */
  #askersRoute({ session, id }: Run): ChatAddress | undefined {
    const own = this.due.all(session).find((one) => one.kind === "turn" && one.run === id);
    return own?.kind === "turn" && own.message ? this.#ports.store.messages.get(own.message)?.postTo?.route : undefined;
  }
}

export function named({ name }: { name: string }): string {
  return plainLine(name, 80);
}
