/** Follows every message through the audit log, and checks that each status is true when it is reached. */
import { ASKER_GONE } from "../../../plugin/mail/replies/orphans.ts";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { AuditRow } from "../../../plugin/mail/ledger/ledger.ts";
import type { Store } from "../../../plugin/mail/ledger/store.ts";
import { classOf, isOpen, type Letter } from "./letter.ts";
import { AGENTS } from "./policy-file.ts";
import { whyUntrue } from "./receipts.ts";
import type { NewsWitness } from "./news.ts";
import type { Reality } from "./reality.ts";
import type { Trust } from "./trust.ts";

export interface LettersWorld extends Reality {
  witness: {
    news: NewsWitness;
    trust: Trust;
    answers: { entered(letter: Letter, question?: Letter): void; failureLogged(id: string): void };
    broken(what: string, letter?: Letter): void;
  };
}

export class Letters {
  readonly byId = new Map<string, Letter>();
  /** Oldest first. */
  readonly open = new Set<Letter>();
  /** The texts of the sends that are waiting for their first reply. */
  readonly waiting = new Set<string>();
  /** The texts of the sends under way that ask for an answer. */
  readonly asking = new Map<string, "wait" | "converse">();
  /** For each session, how many idle notices it has asked for and not had. */
  readonly watches = new WeakMap<Peer, number>();
  /** How often each status and reason was reached. */
  readonly counts: Record<string, number> = {};
  readonly #world: LettersWorld;
  readonly #disk: Store;
  /** No text is written twice, so none may be admitted twice. */
  readonly #texts = new Set<string>();
  #logged = 0;

  constructor(world: LettersWorld, disk: Store) {
    this.#world = world;
    this.#disk = disk;
  }

  catchUp(): void {
    const sql = "SELECT json_set(record, '$.seq', seq) AS record FROM audit WHERE seq > ? ORDER BY seq";
    for (const row of this.#disk.records<AuditRow>(sql, this.#logged)) {
      this.#logged = row.seq;
      if (row.event === "turn-failed") this.#world.witness.answers.failureLogged(row.id!);
      if (row.event === "message") this.#moved(this.byId.get(row.id!) ?? this.#entered(row.id!), row);
    }
  }

  checkNoneLost(): void {
    const { witness } = this.#world;
    const sql = `SELECT id FROM messages INDEXED BY open_messages
      WHERE ended IS NULL AND text IS NOT NULL AND record ->> 'status' != 'delivered'`;
    const stored = new Set(this.#disk.all<{ id: string }>(sql).map(({ id }) => id));
    for (const letter of this.open) if (!stored.delete(letter.id)) witness.broken("lost from the store", letter);
    if (stored.size > 0) witness.broken(`open in the store, and not in the log: ${[...stored].join()}`);
  }

  forgetEnded(): void {
    this.#texts.clear();
    for (const letter of this.byId.values()) if (!isOpen(letter)) this.byId.delete(letter.id);
  }

  #entered(id: string): Letter {
    const {
      from,
      to,
      author,
      notice,
      pass,
      answer,
      notification,
      withoutEnvelope,
      repliesLeft,
      detail,
      causes,
      replyTo = "",
    } = this.#disk.messages.get(id)!;
    const text = this.#disk.messages.text(id);
    const words = text?.split(" ") ?? [];
    const sender = this.#world.session(from.id) ?? this.#world.deleted.findLast(({ id }) => id === from.id);
    const question = this.byId.get(replyTo);
    const answers = text !== undefined && pass === "awaited" && question?.to === (author ?? from).id;
    const asks = this.asking.get(text ?? "");
    // Only the asker can start a conversation, or have a final text come back.
    const inConversation = Boolean(question?.inConversation) || (asks === "converse" && !answer);
    const letter: Letter = {
      id,
      from: from.id,
      to: to.id,
      signer: sender,
      receiver: this.#world.session(to.id),
      text: text ?? "(refused, so not stored)",
      sender: sender && !notice?.ended ? { agent: sender.agent, class: classOf(sender) } : { class: "unknown" },
      via: AGENTS.filter((agent) => words.includes(agent)),
      sentAt: this.#world.elapsed,
      statuses: [],
      notice: notice !== undefined,
      pass: words.includes("own-child") || (answers && this.waiting.delete(question.text)),
      author: author?.id,
      isAdmitted: text !== undefined,
      afterRuns: causes.flatMap(({ run }) => run ?? []),
      isForPerson: detail === ASKER_GONE.detail,
      answers: answer && replyTo ? { id: replyTo, signer: this.#world.session(to.id) } : undefined,
      asks: Boolean(repliesLeft),
      claimsFinalText: inConversation || (asks !== undefined && !answer),
      inConversation,
      notification: Boolean(notification),
      withoutEnvelope: Boolean(withoutEnvelope),
      handOvers: 0,
    };
    if (notice) this.#useUpWatch(letter);
    else if (text && this.#texts.has(text)) this.#world.witness.broken("admitted twice", letter);
    else if (text) this.#texts.add(text);
    this.byId.set(id, letter);
    this.#world.witness.answers.entered(letter, question);
    return letter;
  }

  #useUpWatch(notice: Letter): void {
    const asked = this.watches.get(notice.receiver!) ?? 0;
    if (asked === 0) this.#world.witness.broken("an idle notice that nobody asked for", notice);
    this.watches.set(notice.receiver!, asked - 1);
  }

  #moved(letter: Letter, row: AuditRow): void {
    const { witness, time } = this.#world;
    const outcome = `${row.status} (${row.reason})`;
    const admitted = letter.statuses.length > 0;
    const untrue = admitted && !isOpen(letter) ? "it had ended" : whyUntrue(this.#world, letter, row);
    if (untrue) witness.broken(`its receipt says ${outcome}, but ${untrue}`, letter);
    letter.statuses.push(row.status!);
    this.counts[outcome] = (this.counts[outcome] ?? 0) + 1;

    if (row.by && row.status !== "denied") letter.approvedFor = classOf(letter.receiver!);
    else if (row.status === "held" && row.reason !== "policy-invalid") letter.approvedFor = undefined;
    if (row.by && letter.decision === "always") witness.trust.grant(letter);
    if (isOpen(letter)) return void this.open.add(letter);
    this.open.delete(letter);
    if (!admitted || row.status === "delivered" || letter.notice) return;
    witness.news.owe(letter, time);
    if (letter.answers) witness.news.owe(letter.answers, time);
  }
}
