/**
 * After a native send, the gateway passes each side's final text to the other as a new turn, and says only whom it is
 * from. These records tie such a turn to the one that it answers, for its chain and for `maxPingPongTurns`.
 */
import { LRUCache } from "lru-cache";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Run } from "../host.ts";
import type { Base } from "../ledger/ledger.ts";
import { asks, type Message } from "../message.ts";
import { arrivingAt } from "../provenance/place.ts";
import { NO_SOURCES } from "../provenance/sources.ts";
import type { Chat } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";

/** A turn that ends in silence is never answered, so only this many are kept for a session. */
const KEPT = 100;

/** A turn whose final text the gateway may pass to `peer`. */
export interface Exchange {
  session: string;
  run: string;
  peer: string;
  /** How many replies came before its answer. */
  replies: number;
  /** Its final text is the answer to a question. */
  answer?: boolean;
  /** The chat that hears of the turn which its final text wakes. */
  chat?: Chat;
  /** `returned` means that `peer` got the final text in the result of its call. */
  state: "running" | "ended" | "returned" | "answered";
}

export class Exchanges {
  readonly #ports: Base;
  readonly #table: KeyValueTable<Exchange>;
  readonly #waits = new LRUCache<string, { run: Run; until: number }>({ max: 1000 });

  constructor(ports: Base) {
    this.#ports = ports;
    this.#table = ports.store.table("exchanges", { expires: true });
  }

  open({ session, id: run }: Run, terms: Pick<Exchange, "peer" | "replies" | "answer" | "chat">): void {
    this.#table.put({ session, run, ...terms, state: "running" }, session, run);
    for (const old of this.#table.all(session).slice(0, -KEPT)) this.#table.delete(session, old.run);
  }

  /** These messages from `peer` begin an exchange, unless their run has one already. */
  begin(run: Run, peer: string, messages: Message[]): void {
    if (this.#table.get(run.session, run.id)?.state === "running") return;
    this.open(run, { peer, replies: 0, answer: messages.some(asks), chat: messages[0]!.chat });
  }

  /** The call that sent this message waits at least until then for the reply. */
  noteWait(message: string, run: Run, until: number): void {
    this.#waits.set(message, { run, until });
  }

  turnEnded(run: Run): void {
    const { host, provenance } = this.#ports;
    const messages = provenance.messagesOf(run);
    const exchange = messages.length > 0 ? this.#table.get(run.session, run.id) : undefined;
    if (exchange?.state !== "running") return;
    const isWaitedFor = messages.some((id) => {
      const wait = this.#waits.get(id);
      return wait && host.now() < wait.until && provenance.current(wait.run.session) === wait.run;
    });
    this.#table.put({ ...exchange, state: isWaitedFor ? "returned" : "ended" }, run.session, run.id);
  }

  close(exchange: Exchange): void {
    this.#table.put({ ...exchange, state: "answered" }, exchange.session, exchange.run);
  }

  /** The turn of `from` whose final text is now reaching `to`. */
  answered(from: string, to: string): Exchange | undefined {
    return this.#table
      .all(from)
      .findLast(({ peer, state }) => peer === to && (state === "ended" || state === "returned"));
  }

  /** A run has the final text of `peer`, or in the announce step a quote of its own exchange with `peer`. */
  noteReply(run: Run, peer: string, { isAnnounceStep }: { isAnnounceStep: boolean }): void {
    const { provenance } = this.#ports;
    const exchange = isAnnounceStep
      ? this.#table.all(run.session).findLast((own) => own.peer === peer)
      : this.answered(peer, run.session);
    const sources = exchange ? provenance.sourcesOfRun({ session: exchange.session, id: exchange.run }) : NO_SOURCES;
    provenance.noteOpening(run, [], { ...sources, place: sources.place && arrivingAt(run.session, sources.place) });
  }

  /** Ends the exchange if `to` already has this reply, or the reply is stopped or over the limit, and says so. */
  endsHere(from: Peer, to: Peer): boolean {
    const { policy, ledger, provenance, tasks } = this.#ports;
    const exchange = this.answered(from.id, to.id);
    if (!exchange) return false;
    const { maxPingPongTurns } = policy.settings();
    const { place } = provenance.sourcesOfRun({ session: exchange.session, id: exchange.run });
    const isUnwanted = exchange.state === "returned" || tasks.isStopped(place);
    if (!isUnwanted && exchange.replies < maxPingPongTurns) return false;
    this.close(exchange);
    if (isUnwanted) return true;
    const detail = `the exchange has had its ${maxPingPongTurns} automatic replies (maxPingPongTurns)`;
    ledger.log({ event: "reply-back", from: addressOf(from), to: addressOf(to), status: "refused", detail });
    return true;
  }
}
