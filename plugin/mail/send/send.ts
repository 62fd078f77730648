/** A session's send, up to its receipt. */
import { admit } from "./admission.ts";
import type { Peer } from "../sessions/directory.ts";
import { draftFromSession, replyAddressOf, signerOf } from "./drafts.ts";
import { withFacts } from "../sessions/gather.ts";
import { enter, type Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { faultReceipt, receiptOf, type Receipt } from "../text/receipt.ts";
import { answered, checkReceiver, findReceiver, unresolved, type Addressing } from "./recipient.ts";
import type { Found } from "../sessions/lookup.ts";
import type { Turn } from "../provenance/turns.ts";

export interface SendRequest extends Addressing {
  text: string;
  /** The receiver's answer is to come back. */
  wantsReply?: boolean;
  converse?: boolean;
  /** The turn that it comes from, if that is not the session's current one. */
  turn?: Pick<Turn, "causes" | "unanswered">;
  quiet?: boolean;
  handOff?(to: Peer): boolean;
  /** Called as the message is stored, before anything else can happen to it. It is not called for a refusal. */
  onStored?(message: Message, to: Peer): void;
}

/** What a send needs to know of other sessions. */
export interface SendFacts {
  from: Peer;
  found: Found;
  /** For a message to another gateway: the session here that would get a reply. */
  answerer?: Peer;
}

/** It never rejects: a fault is a refusal. */
export function send(mail: Mail, request: SendRequest): Promise<Receipt> {
  return mail.tasks.inOrder(request.from.id, () =>
    withFacts(
      mail.directory,
      () => gatherSend(mail, request),
      (facts) => receiptOf(commitSend(mail, request, facts)),
    ).catch((error: unknown) => faultReceipt(mail, error)),
  );
}

/** The sessions in the request are read again, since they may be out of date. One that is not stored stays as given. */
export async function gatherSend(mail: Mail, request: Addressing): Promise<SendFacts> {
  const afresh = async (session: Peer): Promise<Peer> => (await mail.directory.get(session.id)) ?? session;
  const from = await afresh(request.from);
  const to = typeof request.to === "string" ? request.to : await afresh(request.to);
  mail.refreshPolicy([from]);
  const found = await findReceiver(mail, { ...request, from, to });
  if ("refusal" in found || !found.session.gateway) return { from, found };
  return { from, found, answerer: await mail.host.directory.get(replyAddressOf(signerOf(from, found.session))) };
}

/** Puts a refusal on record that came before there was a receiver. */
export function recordRefusal(mail: Mail, { from, to }: Addressing, refusal: Ruling): Message {
  return enter(mail, draftFromSession(mail, from, from, unresolved(to), []), refusal);
}

/** Checks, decides and stores a send. A fault is thrown. */
export function commitSend(mail: Mail, given: SendRequest, facts: SendFacts): Message {
  const request = { ...given, from: facts.from };
  const { from, text, automatic } = request;
  mail.refreshPolicy([from]);
  const found = checkReceiver(mail, request, facts.found);
  if ("refusal" in found) return recordRefusal(mail, request, found.refusal);
  const to = found.session;
  mail.refreshPolicy([to]);

  const current = mail.turns.of(from.id);
  const turn = request.turn ?? current;
  const question = [...(turn?.unanswered ?? [])].find(({ replyAddress }) => replyAddress === to.id);
  const signer = signerOf(from, to);
  const converse = request.converse || question?.converse;
  const repliesLeft = Math.max(
    request.wantsReply ? 1 : 0,
    request.converse ? mail.policy.settings().maxPingPongTurns : 0,
    (question?.repliesLeft ?? 0) - 1,
  );
  // Another gateway can answer only a session that this one publishes.
  const isOneWay = to.gateway && mail.remote?.publishes && !(facts.answerer && mail.remote.publishes(facts.answerer));
  const message = admit(mail, {
    draft: {
      ...draftFromSession(mail, from, signer, addressOf(to), turn?.causes ?? mail.turns.causesOf(from)),
      ...(isOneWay && { replyAddress: undefined }),
      chars: text.length,
      quiet: request.quiet || undefined,
      replyTo: question?.id ?? answered(mail, request)?.id,
      pass: question && mail.waiters.has(question.id) ? "awaited" : undefined,
      ...(repliesLeft > 0 && { repliesLeft, converse }),
    },
    text,
    to,
    from: signer,
    automatic,
    answers: question?.id,
    handOff: () => request.handOff?.(to) ?? false,
  });
  if (turn && question && message.status !== "refused") {
    turn.unanswered = turn.unanswered.filter(({ replyAddress }) => replyAddress !== to.id);
    // The turn may be resumed after a crash, and must not answer again then.
    if (turn === current) mail.tasks.attempt("following a turn", () => mail.turns.save(current));
  }
  if (message.status !== "refused") request.onStored?.(message, to);
  return message;
}
