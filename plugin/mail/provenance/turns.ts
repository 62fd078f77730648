/** Follows the host's runs: which mail each was given, so that what it sends joins the right chain. */
import { wantsAnswer } from "../delivery/batch.ts";
import type { Peer } from "../sessions/directory.ts";
import { deliverUnread, inFlightTo } from "../delivery/in-flight.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { newsText } from "../replies/news.ts";

/** The host may retry a run that it has reported as ended, so its record is kept this long. */
const LINGER_MS = 5 * 60_000;

export interface Turn {
  session: string;
  run: string;
  /** The messages that started it or were handed to it. */
  causes: Message[];
  /** Those among them whose senders want an answer and have had none. */
  unanswered: Message[];
  /** The message that its final text answers. */
  owes?: string;
  /** It was handed mail after someone else started it, so its owner-only tools must ask a person first. */
  borrowed?: boolean;
  /** It runs without `exec`, whatever its session has. */
  lacksExec?: boolean;
  /** The news in its prompt, which counts as told once the model is called. */
  news: string[];
  /** The ids of earlier runs' messages that the host repeats in its prompt. */
  adopted?: string[];
  /** The messages that the model call under way is the first to have. */
  reading?: Message[];
  endedAt?: number;
}

/** What must outlast a crash or a reload, because the run does. */
export type StoredTurn = Pick<Turn, "run" | "owes" | "borrowed"> & { causes: string[]; unanswered: string[] };

export class Turns {
  readonly #mail: Mail;
  readonly #byRun = new Map<string, Turn>();
  readonly #bySession = new Map<string, Turn>();

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  /** Goes on following the turns that were under way when the config was reloaded. */
  takeOver(previous: Turns): void {
    for (const [run, turn] of previous.#byRun) this.#byRun.set(run, turn);
    for (const [session, turn] of previous.#bySession) this.#bySession.set(session, turn);
  }

  /** The session's turn that is under way. */
  of(session: string): Turn | undefined {
    const turn = this.#bySession.get(session);
    return turn?.endedAt === undefined ? turn : undefined;
  }

  /** The session of a run that has been seen before. */
  sessionOf(run: string): string | undefined {
    return this.#byRun.get(run)?.session;
  }

  /** What has reached a session's turn. If a store fault kept that turn from being followed, it is all that may have. */
  causesOf(session: Peer): Message[] {
    const turn = this.of(session.id);
    if (turn) return turn.causes;
    return this.#mail.host.busy(session) ? this.#begin(session.id, "unknown", true).causes : [];
  }

  /**
   * Any sign that a run is under way. Unless it is known to be `fresh`, a session's first run after a start may be
   * an interrupted one going on under a new id, and takes over that one's mail.
   */
  enter(session: string, run: string, { fresh = false } = {}): Turn {
    const turn = this.#byRun.get(run) ?? this.#begin(session, run, !fresh && !this.#bySession.has(session));
    turn.endedAt = undefined;
    this.#byRun.set(run, turn);
    this.#bySession.set(session, turn);
    return turn;
  }

  /** Adds messages to a turn. With `owed`, its final text goes back to the last of them that wants an answer. */
  join(turn: Turn, messages: Message[], { owed = false } = {}): void {
    const added = newTo(turn, messages);
    const questions = added.filter(wantsAnswer);
    turn.causes.push(...added);
    turn.unanswered.push(...questions);
    if (owed) turn.owes = questions.at(-1)?.id ?? turn.owes;
  }

  /** The news for this turn's prompt. */
  newsFor(turn: Turn): string | undefined {
    const news = this.#mail.store.news.all(turn.session);
    turn.news = news.map(({ id }) => id);
    return news.length > 0 ? newsText(news) : undefined;
  }

  /** The model is being called, so it has all that was handed to this run. */
  modelCalled(turn: Turn): void {
    const { store } = this.#mail;
    if (turn.causes.length + turn.news.length === 0) return;
    const given = inFlightTo(this.#mail, turn.session).filter(({ run }) => run === turn.run);
    if (given.length + turn.news.length === 0) return;
    store.transaction(() => {
      for (const message of given) if (message.status !== "delivered") deliverUnread(this.#mail, message);
      for (const id of turn.news) store.news.delete(turn.session, id);
      this.save(turn);
    });
    turn.news = [];
    turn.reading = given;
  }

  /** The call is over, with an answer or an error, so no crash can keep its mail from the model any more. */
  modelCallEnded(run: string): void {
    const { store } = this.#mail;
    const turn = this.#byRun.get(run);
    if (!turn?.reading?.length) return;
    const { session, reading } = turn;
    store.transaction(() => reading.forEach(({ id }) => store.unread.delete(session, id)));
    turn.reading = undefined;
  }

  /** Lets a run go on with the turn that had this mail. Its final text goes to a peer only if that turn's would have. */
  carryOn(session: string, run: string, messages: Message[]): void {
    const { turns } = this.#mail.store;
    const last = turns.get(session);
    const cutOff = last && last.run === messages[0]?.run ? last : { causes: [], unanswered: [], borrowed: false };
    turns.put({ ...cutOff, run, borrowed: cutOff.borrowed || !messages.every(({ opens }) => opens) }, session);
  }

  save(turn: Turn): void {
    this.#mail.store.turns.put(stored(turn), turn.session);
  }

  /** The turn is over whatever the store says, or nothing that waits for its end would go on. */
  end(run: string, session?: string, { failed = false } = {}): void {
    // A run that ends before it began must not take the place of the one that is under way.
    const turn = this.#byRun.get(run) ?? (session && !this.of(session) ? this.enter(session, run) : undefined);
    if (!turn || turn.endedAt !== undefined) return;
    turn.endedAt = this.#mail.host.now();
    this.#mail.tasks.attempt("ending a model call", () => this.modelCallEnded(run));
    this.#mail.tasks.attempt("ending a turn", () => {
      const { store } = this.#mail;
      // Some runtimes report no model call, and their news must not come again and again.
      if (!failed) for (const id of turn.news.splice(0)) store.news.delete(turn.session, id);
      const isSaved = this.#bySession.get(turn.session) === turn && store.turns.get(turn.session);
      const owes = turn.unanswered.some(({ id }) => id === turn.owes);
      if (!isSaved && !owes) return;
      store.transaction(() => {
        if (isSaved) store.turns.delete(turn.session);
        if (owes) store.debts.put({ ...stored(turn), session: turn.session }, turn.session, run);
      });
    });
    this.#mail.announce("turn-end", turn);
  }

  /** The turns that have ended with mail unanswered, in this process or before a crash. */
  owing(): Turn[] {
    for (const debt of this.#mail.store.debts.all()) {
      if (!this.#byRun.has(debt.run))
        this.#byRun.set(debt.run, { ...this.#restore(debt.session, debt.run, debt), endedAt: this.#mail.host.now() });
    }
    return [...this.#byRun.values()].filter(
      ({ endedAt, unanswered }) => endedAt !== undefined && unanswered.length > 0,
    );
  }

  forgetEnded(): void {
    for (const turn of this.#byRun.values()) {
      const lingers = turn.endedAt === undefined || this.#mail.host.now() - turn.endedAt < LINGER_MS;
      if (lingers || turn.unanswered.length > 0) continue;
      this.#byRun.delete(turn.run);
      if (this.#bySession.get(turn.session) === turn) this.#bySession.delete(turn.session);
    }
  }

  #begin(session: string, run: string, mayResume: boolean): Turn {
    const inFlight = inFlightTo(this.#mail, session);
    const saved = this.#mail.store.turns.get(session);
    if (inFlight.length === 0 && !saved) return { session, run, causes: [], unanswered: [], news: [] };
    const own = inFlight.filter((message) => message.run === run);
    const resumed = mayResume && own.length === 0;
    const turn = this.#restore(session, run, saved?.run === run || resumed ? saved : undefined);
    this.join(turn, own, { owed: !turn.borrowed });
    // Whether these reached the interrupted run is not known yet, so they bind its chain and ask nothing of it.
    if (resumed) turn.causes.push(...newTo(turn, inFlight));
    return turn;
  }

  #restore(session: string, run: string, saved?: StoredTurn): Turn {
    const causes = saved?.causes.flatMap((id) => this.#mail.store.messages.get(id) ?? []) ?? [];
    const unanswered = causes.filter(({ id }) => saved?.unanswered.includes(id));
    return { session, run, causes, unanswered, owes: saved?.owes, borrowed: saved?.borrowed, news: [] };
  }
}

function newTo({ causes }: Turn, messages: Message[]): Message[] {
  const known = new Set(causes.map(({ id }) => id));
  return messages.filter(({ id }) => !known.has(id));
}

function stored({ run, owes, borrowed, causes, unanswered }: Turn): StoredTurn {
  const ids = (messages: Message[]): string[] => messages.map(({ id }) => id);
  return { run, owes, borrowed, causes: ids(causes), unanswered: ids(unanswered) };
}
