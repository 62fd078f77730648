/** Keeps the gateway's approval cards in step with the holds. The store is the truth, and a card only asks. */
import type { Mail } from "../../mail/mail.ts";
import { isHeld, type Message } from "../../mail/message.ts";
import { Retries } from "../../mail/outbox/retries.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { alsoReleasedBy } from "../../operator/always-allow.ts";
import { nextCards, placeOf, wantsCard } from "./card-choice.ts";
import type { Choice, Reach } from "./card-text.ts";
import { awaitsCopies, sendOf } from "./same-send.ts";

/** After a card has closed, its session gets no other for this long, so that a click meant for it decides nothing else. */
export const CARD_GAP_MS = 4000;

/** Each try at a session's card leaves a record in the gateway, and perhaps a post in a chat, so tries are far apart. */
const PAUSE = { firstMs: 60_000, maxMs: 3_600_000 };
const SHORTEST_PAUSE_MS = 3000;

/** `nobody` could see the card; it was `ignored` in a chat channel; or its message was pushed out by a `flood`. */
type Cause = "nobody" | "ignored" | "flood" | "fault";

export interface Card {
  id: string;
  /** The id of its message. */
  message: string;
  /** It was posted to a chat channel. */
  forwarded?: boolean;
  /** The ids of the other holds that its text counts. A card that an earlier connection left open decides no others. */
  toldOf?: string[];
}

export interface Answer {
  choice: Choice;
  by: string;
}

/** The gateway's approval methods, as `Cards` needs them. */
export interface Approvals {
  /** Called only when there is something to show, so it may open the connection. */
  ready(): boolean;
  /** Gives nothing if nobody could see the card. */
  open(message: Message, reach: Reach, session?: Peer): Promise<Card | undefined>;
  /** Gives nothing if the card ends without a person's choice. */
  answer(card: Card): Promise<Answer | undefined>;
  /** The gateway can end a card only with a choice. */
  remove(card: Card, as: Choice): Promise<void>;
  /** The cards that an earlier connection left open. */
  leftOpen(): Promise<Card[]>;
}

export class Cards {
  readonly #pauses: Retries<Cause>;
  readonly #mail: Mail;
  readonly #approvals: Approvals;
  readonly #byMessage = new Map<string, Card>();
  /** By session, the card that last closed there. */
  readonly #closed = new Map<string, { message: string; at: number }>();
  /** The holds that have or need a card, one for each send. */
  #holds: Message[] = [];
  #changed = true;
  #adopted = false;

  constructor(mail: Mail, approvals: Approvals) {
    this.#mail = mail;
    this.#approvals = approvals;
    this.#pauses = new Retries(mail.host, PAUSE);
    mail.events.on("message", (message, before) => {
      if (message.status === "held" || before?.status === "held") this.#changed = true;
      if (message.status === "dropped" && this.#byMessage.has(message.id))
        this.#pauses.failed(placeOf(before!), "flood");
    });
  }

  /** How many cards are open, and the holds that have none because nobody could see it. */
  count(): { open: number; unseen: Message[] } {
    const unseen = this.#holds.filter((message) => this.#pauses.waitsFor(placeOf(message)) === "nobody");
    return { open: this.#byMessage.size, unseen };
  }

  /** Cards outlive a connection, and a reload of the plugin. */
  reconnected(): void {
    this.#adopted = false;
  }

  /** Someone who can see cards may have connected. */
  presenceChanged(): void {
    this.#pauses.shorten(SHORTEST_PAUSE_MS);
  }

  /** It reads the store only after a hold has changed. */
  async sync(): Promise<void> {
    if (this.#changed) this.#readHolds();
    if (this.#holds.length + this.#byMessage.size === 0 || !this.#approvals.ready()) return;
    if (!this.#adopted) for (const card of await this.#approvals.leftOpen()) this.#follow(card);
    this.#adopted = true;
    await this.#removeStale();
    await this.#openMissing();
  }

  #readHolds(): void {
    const hasCard = ({ id }: Message): boolean => this.#byMessage.has(id);
    const sends = Map.groupBy(this.#allHeld(), sendOf).values();
    this.#holds = [...sends].flatMap((copies) => copies.find(hasCard) ?? copies.find(wantsCard) ?? []);
    this.#changed = false;
    const places = new Set(this.#holds.map(placeOf));
    this.#pauses.forget(...this.#pauses.keys().filter((session) => !places.has(session)));
  }

  /**
   * A card stays for as long as its message is held, for whatever reason. The gateway can end a card only with a choice,
   * which an app does not show and a chat does. So in a chat, a card that no person has decided is left to lapse.
   */
  async #removeStale(): Promise<void> {
    const wanted = new Set(this.#holds.map(({ id }) => id));
    for (const card of this.#byMessage.values().filter(({ message }) => !wanted.has(message) && !this.#hold(message))) {
      // Forget the card first, so that the choice which removes it is not mistaken for a person's answer.
      this.#byMessage.delete(card.message);
      this.#noteClosed(card);
      const { status, reason, released } = this.#mail.messages.get(card.message) ?? {};
      const isDecided = status === "denied" || reason === "approved";
      // A card lapses with its hold.
      const lapses = reason === "timeout" || (card.forwarded && !isDecided);
      if (!lapses) await this.#approvals.remove(card, released ? "allow-once" : "deny");
    }
  }

  async #openMissing(): Promise<void> {
    const hasCard = ({ id }: Message): boolean => this.#byMessage.has(id);
    const isPaused = (message: Message): boolean => this.#pauses.waitsFor(placeOf(message)) !== undefined;
    const candidates = this.#holds.filter((message) => hasCard(message) || (wantsCard(message) && !isPaused(message)));
    const now = this.#mail.host.now();
    for (const [place, { at }] of this.#closed) if (Math.abs(now - at) >= CARD_GAP_MS) this.#closed.delete(place);
    for (const message of nextCards(candidates, hasCard)) {
      const replacesAnother = (this.#closed.get(placeOf(message))?.message ?? message.id) !== message.id;
      if (!replacesAnother && !awaitsCopies(message, now) && this.#hold(message.id)) await this.#open(message);
    }
  }

  async #open(message: Message): Promise<void> {
    const place = placeOf(message);
    try {
      const [copies, others] = [this.#copiesOf(message), alsoReleasedBy(message, this.#allHeld())];
      const reach = { copies: copies.length - 1, others: others.length };
      const card = await this.#approvals.open(message, reach, await this.#mail.host.directory.get(place));
      if (card) this.#follow({ ...card, toldOf: [...copies, ...others].map(({ id }) => id) });
      else this.#pauses.failed(place, "nobody");
    } catch (error) {
      this.#pauses.failed(place, "fault");
      throw error;
    }
  }

  #follow(card: Card): void {
    if (this.#byMessage.get(card.message)?.id === card.id) return;
    this.#byMessage.set(card.message, card);
    // This is not a background task of mail, because code that waits for those tasks must not wait for a person.
    void this.#approvals.answer(card).then(
      (answer) => this.#mail.background.start("taking a card's answer", () => this.#ended(card, answer)),
      () => this.#lost(card),
    );
    const hold = this.#hold(card.message);
    for (const copy of hold ? this.#copiesOf(hold) : []) this.#mail.holds.markSeen(copy);
  }

  async #ended(card: Card, answer?: Answer): Promise<void> {
    this.#noteClosed(card);
    const hold = this.#forget(card) && this.#hold(card.message);
    if (!hold) return;
    if (!answer) return void (card.forwarded && this.#pauses.failed(placeOf(hold), "ignored"));
    const [{ choice, by }, { toldOf = [hold.id] }] = [answer, card];
    for (const { id } of this.#copiesOf(hold).filter((copy) => toldOf.includes(copy.id))) {
      if (choice === "deny") await this.#mail.holds.deny(id, { by });
      else await this.#mail.holds.approve(id, { by, always: choice === "allow-always", toldOf });
    }
    this.#pauses.forget(placeOf(hold));
  }

  /** The card may still be open, so it is looked for before another is made. */
  #lost(card: Card): void {
    if (this.#forget(card)) this.reconnected();
  }

  #noteClosed({ message: id }: Card): void {
    const message = this.#mail.messages.get(id);
    if (message) this.#closed.set(placeOf(message), { message: id, at: this.#mail.host.now() });
  }

  #forget(card: Card): boolean {
    return this.#byMessage.get(card.message) === card && this.#byMessage.delete(card.message);
  }

  #hold(id: string): Message | undefined {
    const message = this.#mail.messages.get(id);
    return message && isHeld(message) ? message : undefined;
  }

  #allHeld(): Message[] {
    return this.#mail.messages.open().filter(isHeld);
  }

  /** The held copies of the same send, including `hold` itself. */
  #copiesOf(hold: Message): Message[] {
    return hold.broadcast ? this.#allHeld().filter((each) => sendOf(each) === hold.broadcast) : [hold];
  }
}
