/**
 * After a native send, the gateway passes each side's final text to the other as a new turn, and says only whom it is
 * from. These records tie such a turn to the one that it answers, for its chain and for `maxPingPongTurns`.
 */
import { admit } from "../send/admission.ts";
import type { Peer } from "../sessions/directory.ts";
import { draftFromScript, draftFromSession, signerOf } from "../send/drafts.ts";
import { checkLast } from "../delivery/last-check.ts";
import type { Mail } from "../mail.ts";
import type { Message, Verdict } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { arrive } from "./sends.ts";
import type { Turn } from "../provenance/turns.ts";

/** A turn that ends in silence is never answered, so only this many are kept for a session. */
const KEPT = 100;
/** The gateway passes on no more replies than this. */
const GATEWAY_REPLIES = 5;

/** A turn whose final text the gateway may pass to `peer`. */
export interface Exchange {
  session: string;
  run: string;
  peer: string;
  /** How many replies came before its answer. */
  replies: number;
  causes: string[];
  state: "running" | "ended" | "answered";
}

interface Arrival {
  from?: Peer;
  to: Peer;
  text: string;
}

export function openExchange(mail: Mail, { session, run, causes }: Turn, peer: string, replies: number): void {
  const { exchanges } = mail.store;
  exchanges.put({ session, run, peer, replies, causes: causes.map(({ id }) => id), state: "running" }, session, run);
  for (const old of exchanges.all(session).slice(0, -KEPT)) exchanges.delete(session, old.run);
}

export function endExchange(mail: Mail, { session, run, causes }: Turn): void {
  const exchange = causes.length > 0 ? mail.store.exchanges.get(session, run) : undefined;
  if (exchange?.state !== "running") return;
  mail.store.exchanges.put({ ...exchange, causes: causes.map(({ id }) => id), state: "ended" }, session, run);
}

/** The turn of `from` whose answer is now reaching `to`. */
export function exchangeAnswered(mail: Mail, from: string, to: string): Exchange | undefined {
  return mail.store.exchanges.all(from).findLast(({ peer, state }) => peer === to && state === "ended");
}

export function lastExchange(mail: Mail, session: string, peer: string): Exchange | undefined {
  return mail.store.exchanges.all(session).findLast((exchange) => exchange.peer === peer);
}

export function causesOf(mail: Mail, exchange?: Exchange): Message[] {
  return exchange?.causes.flatMap((id) => mail.store.messages.get(id) ?? []) ?? [];
}

/** Ends the exchange if the reply that is reaching `to` is one too many. Says whether it did. */
export function endsAtCap(mail: Mail, from: Peer, to: Peer): boolean {
  const exchange = exchangeAnswered(mail, from.id, to.id);
  const { maxPingPongTurns } = mail.policy.settings();
  if (!exchange || exchange.replies < maxPingPongTurns) return false;
  close(mail, exchange);
  const detail = `the exchange has had its ${maxPingPongTurns} automatic replies (maxPingPongTurns)`;
  mail.log({ event: "reply-back", from: addressOf(from), to: addressOf(to), status: "refused", detail });
  return true;
}

/** Judges a turn that the gateway starts with another session's text. `named` have their envelopes in that text. */
export async function judgeArrival(mail: Mail, turn: Turn, arrival: Arrival, named: Message[]): Promise<Verdict> {
  // Earlier mail that the gateway repeats in front of the text must not be taken for the text.
  const isNew = ({ id }: Message): boolean => !turn.adopted?.includes(id);
  // A run that is tried again has its message already.
  const own = turn.causes.filter(isNew).find(({ run }) => run === turn.run);
  const message = own ? mail.store.messages.get(own.id) : named.filter(isNew).find(({ deliveredAt }) => !deliveredAt);
  if (!message) return admitUnannounced(mail, turn, arrival);
  if (message.status === "handed-off") {
    // A reload or a fault kept it from being followed, and the turn would have its sender's rights and no chain.
    if (!own) arrive(mail, turn, message);
    await checkLast(mail, arrival.to, turn.run, [message.id]);
  }
  const current = mail.store.messages.get(message.id)!;
  // The gateway's copy of a message that the plugin has taken over, or given up on, must not arrive too.
  return current.status === "queued" ? { ...current, status: "held" } : current;
}

/** Takes the text that starts a turn as a message, though no call was judged for it: a reply, or a stranger's word. */
function admitUnannounced(mail: Mail, turn: Turn, { from, to, text }: Arrival): Message {
  mail.refreshPolicy([to]);
  const exchange = from && exchangeAnswered(mail, from.id, to.id);
  const signer = from && signerOf(from, to);
  const draft =
    from && signer
      ? draftFromSession(mail, from, signer, addressOf(to), turn.causes)
      : draftFromScript(mail, addressOf(to), turn.causes);
  const message = admit(mail, {
    draft: { ...draft, chars: text.length, bare: true },
    text,
    to,
    from: signer,
    automatic: exchange !== undefined,
    answers: exchange?.run,
    handOff: () => true,
  });
  if (exchange) close(mail, exchange);
  if (message.status !== "handed-off") return message;
  arrive(mail, turn, message);
  const replies = (exchange?.replies ?? 0) + 1;
  if (from && replies < GATEWAY_REPLIES) openExchange(mail, turn, from.id, replies);
  return message;
}

function close(mail: Mail, exchange: Exchange): void {
  mail.store.exchanges.put({ ...exchange, state: "answered" }, exchange.session, exchange.run);
}
