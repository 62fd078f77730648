/**
 * Holds the plugin to its promises. It sees what the models are shown, and reads what has been committed through a
 * connection of its own, which no injected fault touches.
 */
import type { Peer } from "../../../plugin/mail/directory.ts";
import type { Receipt } from "../../../plugin/mail/receipt.ts";
import type { AuditRow } from "../../../plugin/mail/store/audit.ts";
import { Store } from "../../../plugin/mail/store/store.ts";
import type { Entry } from "../../../plugin/simulator/host.ts";
import { classOf, isOpen, mayBeHeld, standingOf, statusOf, verdictsOn, type Letter } from "./letter.ts";
import { NewsWitness } from "./news.ts";
import { AGENTS } from "./policy-file.ts";
import { whyUntrue } from "./receipts.ts";
import type { World } from "./world.ts";

export class Witness {
  readonly disk: Store;
  /** How often each status and reason was reached. */
  readonly counts: Record<string, number> = {};
  readonly #world: World;
  readonly #news = new NewsWitness((what) => this.broken(what));
  /** Oldest first. */
  readonly #letters = new Map<string, Letter>();
  readonly #open = new Set<Letter>();
  /** For each session, the letters that its turn has been shown. */
  readonly #read = new Map<string, Letter[]>();
  /** The texts of the sends that are waiting for their first reply. */
  readonly #waiting = new Set<string>();
  readonly #watches = new Map<string, number>();
  readonly #trust = new Map<string, string>();
  #broken?: string;
  #logged = 0;
  #composed = 0;

  constructor(world: World) {
    this.#world = world;
    this.disk = new Store(world.mail.store.file, () => world.time);
    this.disk.run("PRAGMA query_only = ON");
  }

  /** The plugin catches what is thrown at it, so the first broken promise is kept for `check`. */
  broken(what: string, letter?: Letter): void {
    this.#broken ??= letter ? `${what}: ${JSON.stringify(letter)}` : what;
  }

  /** A new text, which names the agents whose words its author's turn has read. */
  compose(author = "", ownChild = false): string {
    const read = this.#world.host.busy({ id: author }) ? (this.#read.get(author) ?? []) : [];
    const via = new Set(read.flatMap(({ via, sender }) => [...via, sender.agent ?? []].flat()));
    const padding = this.#world.dice.chance(0.01) ? ".".repeat(14_000) : "";
    return [`text-${this.#composed++}`, ownChild ? "own-child" : "", ...via, padding].join(" ").trim();
  }

  lastGiven(session: string): { to: string; replyTo: string } | undefined {
    const letter = this.#read.get(session)?.at(-1);
    return letter && { to: letter.from, replyTo: letter.id };
  }

  turnBegins(session: string): void {
    this.#read.delete(session);
  }

  calling(caller: Peer, request: { to: string; message: string }): void {
    if ("timeoutSeconds" in request) this.#waiting.add(request.message);
    if ("notifyWhenIdle" in request) this.#watches.set(caller.id, (this.#watches.get(caller.id) ?? 0) + 1);
  }

  /** A call of `peers_send` is over, with this result if its model gets one. */
  returned(text: string, result?: object | void): void {
    this.#catchUp();
    this.#waiting.delete(text);
    if (result && text) this.receipt(text, result as Receipt);
  }

  receipt(text: string, { id, status, reason }: Receipt): void {
    this.#catchUp();
    const letter = this.#letters.get(id);
    if (reason === "store-error" || (status === "refused" && reason === "host-error")) {
      const stored = this.#letters.values().find((each) => each.text === text);
      if (stored) this.broken("the sender was told that it was not sent, but it was", stored);
    } else if (!letter?.statuses.includes(status)) this.broken(`a receipt says ${status} of ${id}`, letter);
    else if (isOpen(letter) && letter.text !== text) this.broken("its text was changed", letter);
    else if (status !== "queued" && status !== "held") this.#news.told(id);
  }

  /** Lets a person decide a hold, or now and then something that is no longer one. */
  decide(decision: NonNullable<Letter["decision"]>, act: (id: string) => void): void {
    const { dice } = this.#world;
    const letter = dice.pick([...this.#open].filter((each) => statusOf(each) === "held" || dice.chance(0.1)));
    if (!letter) return;
    const before = letter.decision;
    letter.decision = decision;
    try {
      act(letter.id);
    } finally {
      const { approved, status } = this.disk.messages.get(letter.id)!;
      const took = !before && (decision === "deny" ? status === "denied" : approved);
      if (!took) letter.decision = before;
      const pair = `${letter.from} ${letter.to}`;
      if (took && decision === "always") this.#trust.set(pair, standingOf(this.#world, letter));
    }
  }

  /** The plugin lets go of the letters in this text, so policy must allow each now, and none may pass an older one. */
  handedOver(session: string, text: string): void {
    this.#catchUp();
    const letters = this.#lettersIn(text);
    for (const [place, letter] of letters.entries()) {
      letter.handOvers++;
      if (letter.to !== session) this.broken(`handed to ${session}`, letter);
      if (!this.#allows(letter)) this.broken("handed over against policy", letter);
      if (!text.includes(letter.text)) this.broken("handed over without its text", letter);
      // A reply in the result of the call that waited for it is not in the queue.
      if (text.includes(`"replyMark":"<peer-message id=${letter.id}`)) continue;
      const first = this.#open
        .values()
        .find(
          (each) =>
            each.to === session &&
            statusOf(each) === "queued" &&
            !each.given &&
            !letters.slice(0, place).includes(each),
        );
      if (first && first !== letter && !letter.given)
        this.broken(`handed over before ${first.id}, which is older`, letter);
    }
  }

  /** A text has reached a session's transcript. */
  shown(session: string, kind: Entry["kind"], text: string): void {
    this.#catchUp();
    if (kind === "news") return this.#news.shown(session, text);
    if (kind === "tool-result") this.handedOver(session, text);
    for (const letter of this.#lettersIn(text)) {
      if (letter.given) this.broken("given twice", letter);
      if (statusOf(letter) !== "queued") this.broken(`given while its receipt says ${statusOf(letter)}`, letter);
      letter.given = true;
      this.#read.set(session, [...(this.#read.get(session) ?? []), letter]);
    }
  }

  /** News and the causes of a turn are kept no longer than the log. */
  pruning(before: number): void {
    this.#news.pruning(before);
    this.#read.clear();
  }

  /** Throws if a promise has been broken. */
  check(): void {
    this.#catchUp();
    this.#news.operationEnded(this.#world.faults);
    const stored = this.disk.all<{ id: string }>(
      "SELECT id FROM messages INDEXED BY open_messages WHERE ended IS NULL AND text IS NOT NULL",
    );
    const ids = new Set(stored.map(({ id }) => id));
    for (const letter of this.#open) if (!ids.delete(letter.id)) this.broken("lost from the store", letter);
    if (ids.size > 0) this.broken(`in the store, and not in the log: ${[...ids].join()}`);
    const { sessions, mail, host } = this.#world;
    for (const { id } of sessions)
      if (mail.turns.of(id) && !host.busy({ id })) this.broken(`the end of ${id}'s turn was missed`);
    if (this.#broken) throw new Error(this.#broken);
  }

  /** With every fault gone and every turn over, only what policy holds may be left. The rest is then forgotten. */
  checkAtRest(): void {
    const world = this.#world;
    for (const letter of this.#open) {
      const holdable = world.session(letter.to) && mayBeHeld(world, letter);
      if (statusOf(letter) === "queued" || letter.decision || !holdable) this.broken("stuck", letter);
    }
    this.#news.checkAllTold((id) => world.session(id) !== undefined);
    this.check();
    for (const letter of this.#letters.values()) if (!isOpen(letter)) this.#letters.delete(letter.id);
    const exists = (id: string) => id === "script" || world.session(id);
    for (const records of [this.#read, this.#watches, this.#trust]) {
      for (const key of records.keys()) if (!key.split(" ").every(exists)) records.delete(key);
    }
  }

  get anyQueued(): boolean {
    return this.#open.values().some((letter) => statusOf(letter) === "queued");
  }

  #allows(letter: Letter): boolean {
    const to = this.#world.session(letter.to);
    if (!to || to.archived) return false;
    const trusted = this.#trust.get(`${letter.from} ${letter.to}`) === standingOf(this.#world, letter);
    const approved = letter.decision === "approve" || letter.decision === "always";
    const passes = { accept: true, "class hold": approved || trusted, hold: approved, refuse: false };
    return verdictsOn(this.#world, letter).some((verdict) => passes[verdict]);
  }

  #lettersIn(text: string): Letter[] {
    return [...text.matchAll(/<peer-message id=(\w+)/g)].flatMap(
      ([, id]) => this.#letters.get(id!) ?? this.broken(`${id} was given after it had ended`) ?? [],
    );
  }

  #catchUp(): void {
    const sql = "SELECT json_set(record, '$.seq', seq) AS record FROM audit WHERE seq > ? ORDER BY seq";
    for (const row of this.disk.records<AuditRow>(sql, this.#logged)) {
      this.#logged = row.seq;
      if (row.event === "message") this.#moved(this.#letters.get(row.id!) ?? this.#entered(row.id!), row);
    }
  }

  #entered(id: string): Letter {
    const world = this.#world;
    const { from, to, notice, pass, replyTo = "" } = this.disk.messages.get(id)!;
    const text = this.disk.messages.text(id);
    const words = notice ? [] : (text?.split(" ") ?? []);
    const sender = world.session(from.id);
    const question = this.#letters.get(replyTo);
    const awaited =
      pass === "awaited" && question?.to === from.id && text !== undefined && this.#waiting.delete(question.text);
    const letter: Letter = {
      id,
      from: from.id,
      to: to.id,
      text: text ?? (notice ? "" : "(not stored)"),
      sender:
        sender && !(notice && sender.archived) ? { agent: sender.agent, class: classOf(sender) } : { class: "unknown" },
      via: AGENTS.filter((agent) => words.includes(agent)),
      sentAt: world.elapsed,
      statuses: [],
      notice: notice !== undefined,
      pass: awaited || words.includes("own-child"),
      handOvers: 0,
    };
    if (notice) {
      const asked = this.#watches.get(to.id) ?? 0;
      if (asked === 0) this.broken("an idle notice that nobody asked for", letter);
      this.#watches.set(to.id, asked - 1);
    }
    this.#letters.set(id, letter);
    return letter;
  }

  #moved(letter: Letter, row: AuditRow): void {
    const first = letter.statuses.length === 0;
    if (!first && !isOpen(letter)) this.broken(`moved to ${row.status} after it had ended`, letter);
    const untrue = whyUntrue(this.#world, letter, row);
    if (untrue) this.broken(`its receipt says ${row.status} (${row.reason}), but ${untrue}`, letter);
    letter.statuses.push(row.status!);
    const outcome = `${row.status} (${row.reason})`;
    this.counts[outcome] = (this.counts[outcome] ?? 0) + 1;
    if (isOpen(letter)) return void this.#open.add(letter);
    this.#open.delete(letter);
    if (!first && row.status !== "delivered" && !letter.notice) this.#news.owe(letter, this.#world.time);
  }
}
