/**
 * Holds the plugin to its promises. It sees what the models are shown, and reads what has been committed through a
 * connection of its own, which no injected fault touches.
 */
import type { SendResult } from "../../../plugin/tools/sending.ts";
import { Store } from "../../../plugin/mail/ledger/store.ts";
import type { Entry, SimulatedHost } from "../../../plugin/simulator/host.ts";
import { AnswerWitness, type AnswersWorld } from "./answers.ts";
import { isApproved, isOpen, mayBeGiven, mayBeHeld, statusOf, type Letter } from "./letter.ts";
import { Letters } from "./letters.ts";
import { NewsWitness } from "./news.ts";
import { Trust } from "./trust.ts";

export type WitnessWorld = AnswersWorld & { host: SimulatedHost & { unread: Map<string, Letter[]> } };

export class Witness {
  readonly disk: Store;
  readonly letters: Letters;
  readonly trust: Trust;
  readonly answers: AnswerWitness;
  readonly news = new NewsWitness((what) => this.broken(what));
  /** For each session, the letters that its turn has been shown. */
  readonly read = new Map<string, Letter[]>();
  readonly #world: WitnessWorld;
  #broken?: string;

  constructor(world: WitnessWorld) {
    this.#world = world;
    this.disk = new Store(world.simulation.file, () => world.time);
    this.disk.run("PRAGMA query_only = ON");
    this.letters = new Letters(world, this.disk);
    this.trust = new Trust(world);
    this.answers = new AnswerWitness(world);
  }

  /** The plugin catches what is thrown at it, so the first broken promise is kept for `check`. */
  broken(what: string, letter?: Letter): void {
    const brief = letter && {
      ...letter,
      text: letter.text.slice(0, 40),
      signer: undefined,
      receiver: undefined,
      answers: letter.answers?.id,
    };
    this.#broken ??= brief ? `${what}: ${JSON.stringify(brief)}` : what;
  }

  mayBeGiven(letter: Letter): boolean {
    return mayBeGiven(this.#world, letter, this.trust.covers(letter));
  }

  /** The sender of this text has been given this receipt. The refusals of a flood are counted, and not stored. */
  receipt(text: string, { id, status, reason, failure, next }: SendResult): void {
    this.letters.catchUp();
    this.answers.catchUp();
    const letter = this.letters.byId.get(id);
    if (status === "refused" && (reason === "store-error" || reason === "host-error")) {
      const stored = this.letters.byId.values().find((each) => each.text === text);
      if (stored) this.broken("the sender was told that it was not sent, but it was", stored);
    } else if (!letter && status === "refused") return;
    else if (!letter?.statuses.includes(status)) this.broken(`a receipt says ${status} of ${id}`, letter);
    else if (isOpen(letter) && letter.text !== text) this.broken("its text was changed", letter);
    else if (failure || next.includes("no reply") || (!isOpen(letter) && status !== "delivered")) this.news.told(id);
  }

  /** The plugin lets go of the letters in this text, so policy must allow each now, and none may pass an older one. */
  handedOver(session: string, text: string): void {
    const letters = this.#lettersIn(text);
    if (letters.length === 0) return;
    for (const letter of letters) {
      letter.handOvers++;
      if (letter.given) this.broken("given twice", letter);
      if (letter.to !== session) this.broken(`handed to ${session}`, letter);
      if (!this.#world.exists(letter.receiver)) this.broken("handed to a session that replaced its receiver", letter);
      if (!this.mayBeGiven(letter)) this.broken("handed over against policy", letter);
      if (!text.includes(letter.text)) this.broken("handed over without its text", letter);
    }
    // A reply in the result of the call that waited for it does not stand in the queue.
    const inQueue = (letter: Letter) =>
      statusOf(letter) === "queued" && !letter.given && !text.includes(`"replyMark":"<peer-message id=${letter.id}`);
    const due = [...this.letters.open].filter((each) => each.to === session && inQueue(each));
    const early = letters.filter(inQueue).find((letter, place) => letter !== due[place]);
    if (early) this.broken("out of order", early);
  }

  /** A text has reached a session's transcript. */
  shown(session: string, kind: Entry["kind"], text: string): void {
    const letters = this.#lettersIn(text);
    if (kind === "news") {
      this.answers.catchUp();
      this.news.shown(this.#world.session(session)!, text);
    }
    if (kind === "tool-result") this.handedOver(session, text);
    for (const letter of letters) {
      this.given(letter);
      letter.rodeAlong = letter.notification && kind === "tool-result";
      this.answers.shown(letter, kind, text);
    }
  }

  given(letter: Letter): void {
    if (letter.given) this.broken("given twice", letter);
    const isDue = letter.mayHaveArrived || (isOpen(letter) && statusOf(letter) !== "held");
    if (!isDue) this.broken(`given while it is ${statusOf(letter)}`, letter);
    letter.given = true;
    this.read.set(letter.to, [...(this.read.get(letter.to) ?? []), letter]);
  }

  /** Throws if a promise has been broken. */
  check(): void {
    const { sessions, mail, host, faults } = this.#world;
    this.letters.catchUp();
    this.letters.checkNoneLost();
    this.answers.catchUp();
    this.news.operationEnded(faults);
    const stale = sessions.find((session) => mail.provenance.current(session.id) && !host.busy(session));
    if (stale) this.broken(`the end of a turn in ${stale.id} was missed`);
    if (this.#broken) throw new Error(this.#broken);
  }

  /**
   * What a crash has kept from a model, and the plugin has not given up after its last attempt. A notification that
   * rode along stands in the conversation for the next turn, and is promised no turn of its own.
   */
  unread(): Letter[] {
    const letters = [...this.#world.host.unread.values()].flat().filter(({ rodeAlong }) => !rodeAlong);
    const isWanted = ({ receiver }: Letter) => this.#world.exists(receiver) && !receiver!.archived;
    return letters.filter((letter) => isWanted(letter) && (this.disk.messages.get(letter.id)?.attempts ?? 0) < 4);
  }

  /** The delivered mail that the plugin is still following, or whose answer it awaits. */
  inFlight(): string[] {
    return this.disk.messages.unsettled().flatMap(({ id, status }) => (status === "delivered" ? id : []));
  }

  /** With every fault gone and every turn over, only what policy holds may be left. The rest is then forgotten. */
  checkAtRest(): void {
    const world = this.#world;
    for (const letter of this.letters.open) {
      const holdable = world.exists(letter.receiver) && !isApproved(letter) && mayBeHeld(world, letter);
      if (statusOf(letter) !== "held" || !holdable) this.broken("stuck", letter);
    }
    for (const id of this.inFlight()) this.broken(`${id} stays in flight`);
    this.news.checkAllTold((session) => world.exists(session));
    this.answers.checkAllSettled();
    this.check();
    this.letters.forgetEnded();
    this.read.clear();
  }

  #lettersIn(text: string): Letter[] {
    this.letters.catchUp();
    return [...text.matchAll(/<peer-message id=(\w+)/g)].flatMap(
      ([, id]) => this.letters.byId.get(id!) ?? this.broken(`${id} was given after it had ended`) ?? [],
    );
  }
}
