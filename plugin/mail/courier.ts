/**
 * Gets queued mail to its receiver exactly once. A message is marked with a run before the host sees it, and is never
 * offered again until the host says that this run neither gave it nor still will.
 */
import { messageOf } from "../policy/document/diagnostic.ts";
import { batchForToolResult, batchForTurn, needsTurn } from "./batch.ts";
import type { Peer } from "./directory.ts";
import { envelope, needleOf, type Letter } from "./envelope.ts";
import { amend, markDelivered, move } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import { isWaiting, type Message } from "./message.ts";
import { Pace } from "./pace.ts";
import { review } from "./review.ts";
import type { Turn } from "./turns.ts";

/** How long to wait after each failed attempt. After the last, the message has failed. */
const RETRY_MS = [1000, 5000, 15_000, 60_000];
/** How long a run has to show itself before the host is asked about it. */
const START_GRACE_MS = 3000;

export class Courier {
  readonly #mail: Mail;
  /** The receivers being served, and whether each is to be looked at once more. */
  readonly #serving = new Map<string, { again: boolean }>();
  /** For each receiver, the run that was last started there. */
  readonly #started = new Map<string, { run: string; at: number; error?: string }>();
  readonly #pace = new Pace();

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  /** Gives a receiver its mail if it is idle. Safe to call at any time, and as often as wanted. */
  visit(receiver: string): void {
    const serving = this.#serving.get(receiver);
    if (serving) {
      serving.again = true;
      return;
    }
    const state = { again: true };
    this.#serving.set(receiver, state);
    this.#mail.background("delivering mail", async () => {
      try {
        while (state.again) {
          state.again = false;
          await this.#serve(receiver);
        }
      } finally {
        this.#serving.delete(receiver);
      }
    });
  }

  turnEnded({ session, run }: Turn): void {
    const started = this.#started.get(session);
    if (started?.run === run) started.at = -Infinity;
    this.makeWay(session);
    this.visit(session);
  }

  /** This receiver's turn is no longer starting, so another's may. */
  makeWay(receiver: string): void {
    for (const next of this.#pace.finish(receiver)) this.visit(next);
  }

  /** Mail for a busy receiver, to be added to a tool's result that has `room` characters to spare. */
  handOver(turn: Turn, room: number): string | undefined {
    const open = this.#queued(turn.session);
    // Mail that another run holds came first, and may yet come back.
    if (open.length === 0 || open.some(({ run }) => run && run !== turn.run)) return undefined;
    const to = this.#mail.directory.get(turn.session);
    const letters = to ? batchForToolResult(this.#mail, to, this.#waiting(to), room) : [];
    if (letters.length === 0) return undefined;
    this.give(
      turn,
      letters.map(({ message }) => message),
    );
    return envelope(letters);
  }

  /** Records that a turn under way is about to be shown these messages. */
  give(turn: Turn, messages: Message[], { owed = false } = {}): void {
    const mail = this.#mail;
    turn.borrowed = true;
    const before = { causes: [...turn.causes], unanswered: [...turn.unanswered], owes: turn.owes };
    try {
      mail.store.transaction(() => {
        mail.turns.join(turn, this.#mark(messages, turn.run), { owed });
        mail.turns.save(turn);
      });
    } catch (error) {
      Object.assign(turn, before);
      throw error;
    }
  }

  async #serve(receiver: string): Promise<void> {
    const { host } = this.#mail;
    const queued = this.#queued(receiver);
    if (queued.length === 0) return void this.#started.delete(receiver);
    const to = host.directory.get(receiver);
    if (!host.ready() || (to && host.busy(to))) return;
    const inFlight = queued.filter(({ run }) => run);
    if (inFlight.length > 0) return this.#settle(receiver, to, inFlight);
    if (!to) return review(this.#mail, queued);
    if (!needsTurn(queued, to) || !this.#pace.allows(receiver, host.now())) return;

    const waiting = this.#waiting(to);
    if (!needsTurn(waiting, to) || (waiting[0]!.retryAt ?? 0) > host.now()) return;
    await this.#start(to, batchForTurn(this.#mail, to, waiting));
  }

  async #start(to: Peer, letters: Letter[]): Promise<void> {
    const { host } = this.#mail;
    const messages = letters.map(({ message }) => message);
    const started: { run: string; at: number; error?: string } = { run: `peers-${host.newId()}`, at: host.now() };
    this.#mark(messages, started.run);
    this.#started.set(to.id, started);
    this.#pace.begin(to.id, started.at);
    const { from } = messages[0]!;
    try {
      await host.startTurn(to, { run: started.run, prompt: envelope(letters), source: from.key && from.id });
    } catch (error) {
      // The host may have taken it all the same, so it stays marked until it has been traced.
      started.error = messageOf(error);
      host.warn(`starting a turn in ${to.id}`, error);
      this.makeWay(to.id);
    }
  }

  /** Finds out what became of mail whose run is over, or was cut short by a crash. */
  async #settle(receiver: string, to: Peer | undefined, inFlight: Message[]): Promise<void> {
    const mail = this.#mail;
    const started = this.#started.get(receiver);
    if (started && mail.host.now() - started.at < START_GRACE_MS) return;
    for (const handed of inFlight) {
      const run = handed.run!;
      const fate = to ? await mail.host.trace(to, { run, needle: needleOf(handed) }) : "lost";
      if (fate === "pending" || (fate === "lost" && to && mail.host.busy(to))) return;
      const message = mail.store.messages.get(handed.id);
      if (message?.status !== "queued" || message.run !== run) continue;
      if (fate === "given") markDelivered(mail, message);
      else this.#retry(message, started?.run === run ? started : undefined);
    }
    this.visit(receiver);
  }

  /** Only a turn that this process started and saw fail counts as an attempt. A crash or a reload does not. */
  #retry(message: Message, failed?: { error?: string }): void {
    const mail = this.#mail;
    if (!failed) return void amend(mail, message, { run: undefined });
    const attempts = message.attempts ?? 0;
    const wait = RETRY_MS[attempts];
    if (wait === undefined) move(mail, message, { status: "failed", reason: "host-error", detail: failed.error });
    else amend(mail, message, { run: undefined, attempts: attempts + 1, retryAt: mail.host.now() + wait });
  }

  #mark(messages: Message[], run: string): Message[] {
    return this.#mail.store.transaction(() => messages.map((message) => amend(this.#mail, message, { run })));
  }

  #queued(receiver: string): Message[] {
    return this.#mail.store.messages.open(receiver).filter(({ status, to }) => status === "queued" && !to.gateway);
  }

  /** What may go now. Policy is asked once more, since it or a mode may have changed a moment ago. */
  #waiting(to: Peer): Message[] {
    this.#mail.refreshPolicy([to]);
    review(this.#mail, this.#mail.store.messages.open(to.id));
    return this.#queued(to.id).filter(isWaiting);
  }
}
