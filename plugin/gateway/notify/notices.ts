/**
 * Gathers notices, and shows a few at a time between a session's turns. Notices are not stored, since the log has the
 * facts.
 */
import type { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { idleNotice, messageNotices, watchNotice, type Notice } from "./notice-text.ts";

export const MAX_LINES = 8;
/** The least time between two posts to one session. */
export const GAP_MS = 5000;

export interface Board {
  /** Called only when there is something to show, so it may open the connection. */
  ready(): boolean;
  post(session: Peer, text: string): Promise<void>;
  hasOpenTurn: (session: Peer) => Promise<boolean>;
  mask: (text: string) => string;
}

interface Waiting {
  /** Only the newest notices are kept, because they give the current state. */
  notices: Notice[];
  leftOut: number;
}

export class Notices {
  readonly #mail: Mail;
  readonly #board: Board;
  readonly #waiting = new Map<string, Waiting>();
  readonly #postedAt = new Map<string, number>();

  constructor(mail: Mail, board: Board) {
    this.#mail = mail;
    this.#board = board;
    mail.events.on("message", (message, before) =>
      messageNotices(message, before).forEach((notice) => this.#add(notice)),
    );
    mail.events.on("watch", (watch) => this.#add(watchNotice(watch)));
    mail.events.on("idle-for-person", (watch) => this.#add(idleNotice(watch)));
  }

  /** It posts for one session at a time, to leave the gateway free for turns. */
  async flush(): Promise<void> {
    for (const [id, at] of this.#postedAt)
      if (Math.abs(this.#mail.host.now() - at) >= GAP_MS) this.#postedAt.delete(id);
    for (const id of [...this.#waiting.keys()]) if (!this.#postedAt.has(id)) await this.#post(id);
  }

  /** Shows a text at once, if the session is between turns, and says whether it did. */
  async showNow(session: Peer, text: () => string): Promise<boolean> {
    if (!(await this.#isFree(session))) return false;
    await this.#board.post(session, text());
    return true;
  }

  async #isFree(session: Peer): Promise<boolean> {
    if (this.#hasWork(session) || !this.#board.ready()) return false;
    return !(await this.#board.hasOpenTurn(session)) && !this.#hasWork(session);
  }

  #add(notice: Notice): void {
    const waiting = this.#waiting.get(notice.session) ?? { notices: [], leftOut: 0 };
    this.#waiting.set(notice.session, waiting);
    if (waiting.notices.push(notice) <= MAX_LINES) return;
    waiting.notices.shift();
    waiting.leftOut++;
  }

  async #post(id: string): Promise<void> {
    const session = await this.#mail.host.directory.get(id);
    // Scripts and other gateways' sessions have no transcript here, nor has a main session before its first turn.
    if (!session?.sessionId || session.archived) return void this.#waiting.delete(id);
    if (!(await this.#isFree(session))) return;
    const waiting = this.#waiting.get(id)!;
    this.#waiting.delete(id);
    this.#postedAt.set(id, this.#mail.host.now());
    await this.#board.post(session, this.#textOf(waiting));
  }

  /** A notice is a row of the transcript, and the gateway judges from the last row how to resume a turn. */
  #hasWork(session: Peer): boolean {
    const { host, messages } = this.#mail;
    if (host.busy(session)) return true;
    return messages.open(session.id).some(({ status }) => status !== "held");
  }

  #textOf({ notices, leftOut }: Waiting): string {
    const { messages } = this.#mail;
    const lines = notices.map(({ line }) =>
      line({ mask: this.#board.mask, textOf: ({ id }) => messages.text(id) ?? "" }),
    );
    if (leftOut > 0) lines.unshift(`${leftOut} earlier notices are left out; see \`/peers held\` and \`/peers log\`.`);
    return lines.length === 1 ? lines[0]! : lines.map((line) => `- ${line}`).join("\n");
  }
}
