/** A send, from a session or a script, up to its receipt. For `send` and `post`, a fault is a refusal. */
import { admit } from "./admission.ts";
import type { Peer } from "./directory.ts";
import { draftFromScript, draftFromSession, signerOf } from "./drafts.ts";
import { checkWatch } from "./idle-watches.ts";
import { enter, type Ruling } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import type { Address, Message } from "./message.ts";
import { addressOf } from "./names.ts";
import { plainLine } from "./plain-text.ts";
import { faultReceipt, receiptOf, type Receipt } from "./receipt.ts";
import { findSession, reachBarrier, type Barrier, type Found } from "./target.ts";
import type { Turn } from "./turns.ts";

export interface SendRequest {
  from: Peer;
  /** What the agent typed, or a session that has been picked already. */
  to: string | Peer;
  text: string;
  /** The tool that was called. */
  tool?: "peers_send" | "sessions_send";
  replyTo?: string;
  /** The receiver's answer is to come back. */
  wantsReply?: boolean;
  converse?: boolean;
  /** An idle notice is asked for with it, so it is refused where that is not supported. */
  watching?: boolean;
  /** The turn that it comes from, if that is not the session's current one. */
  turn?: Pick<Turn, "causes" | "unanswered">;
  /** The turn's final text, passed on as its reply. */
  automatic?: boolean;
  quiet?: boolean;
  handOff?(to: Peer): boolean;
}

export interface PostRequest {
  to: string | Peer;
  text: string;
  /** The script proved that the receiver itself started it. */
  ownChild?: boolean;
}

export function send(mail: Mail, request: SendRequest): Receipt {
  try {
    return receiptOf(sendFromSession(mail, request));
  } catch (error) {
    return faultReceipt(mail, error);
  }
}

export function post(mail: Mail, { to, text, ownChild }: PostRequest): Receipt {
  try {
    // A session's own script reaches it even where no peer can, as in a thread.
    const own = ownChild && typeof to !== "string" && !to.archived;
    const found = own ? { session: to } : locate(mail, to, reachBarrier(mail, undefined, "reach"));
    if ("refusal" in found) return receiptOf(enter(mail, draftFromScript(mail, unresolved(to), []), found.refusal));
    const { session } = found;
    mail.refreshPolicy([session]);
    // A turn that a message caused cannot start a new chain by posting to itself.
    const causes = ownChild ? mail.turns.causesOf(session) : [];
    const draft = { ...draftFromScript(mail, addressOf(session), causes), chars: text.length };
    if (!ownChild) return receiptOf(admit(mail, { draft, text, to: session }));
    return receiptOf(admit(mail, { draft: { ...draft, pass: "own-child" }, text, to: session, payer: session.id }));
  } catch (error) {
    return faultReceipt(mail, error);
  }
}

/** The first two checks of a send: the tool, and the target. */
export function findReceiver(mail: Mail, request: Omit<SendRequest, "text">): Found {
  const { from, tool = "peers_send" } = request;
  const denial = mail.policy.toolDenial(from, tool);
  // A sub-agent has no send tool, and still answers within its family.
  const answersFamily =
    request.automatic && typeof request.to !== "string" && from.parent && signerOf(from, request.to) === from;
  if (denial && !answersFamily) {
    return { refusal: { status: "refused", reason: "tool-denied", layer: denial.layer, detail: denial.why } };
  }
  const access = tool === "peers_send" ? "reach" : "native-reach";
  const barrier = reachBarrier(mail, from, access, answered(mail, request)?.replyAddress);
  const found = locate(mail, request.to, barrier, from);
  if ("session" in found) {
    const refusal = request.watching && checkWatch(found.session);
    return refusal ? { refusal } : found;
  }
  if (found.refusal.reason !== "unreachable") return found;
  const scopes = mail.policy.scopes(from);
  const reach = access === "reach" ? scopes.reach : (scopes.native.reach ?? "all");
  return { refusal: { ...found.refusal, detail: `no such session within your reach, which is "${reach}"` } };
}

/** Puts a refusal on record that came before there was a receiver. */
export function recordRefusal(mail: Mail, { from, to }: Pick<SendRequest, "from" | "to">, refusal: Ruling): Message {
  return enter(mail, draftFromSession(mail, from, from, unresolved(to), []), refusal);
}

/** As `send`, but a fault is thrown. */
export function sendFromSession(mail: Mail, request: SendRequest): Message {
  const { from, text, automatic } = request;
  mail.refreshPolicy([from]);
  const found = findReceiver(mail, request);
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
  const message = admit(mail, {
    draft: {
      ...draftFromSession(mail, from, signer, addressOf(to), turn?.causes ?? mail.turns.causesOf(from)),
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
    if (turn === current) mail.attempt("following a turn", () => mail.turns.save(current));
  }
  return message;
}

export function locate(mail: Mail, to: string | Peer, barrier: Barrier, caller?: Peer): Found {
  const found = typeof to === "string" ? findSession(mail, to, barrier, caller) : { session: to };
  if ("refusal" in found) {
    // A thread need not have a session yet for its key to be no address.
    const [, around] = /^(.+?):thread:/i.exec(typeof to === "string" ? to : "") ?? [];
    const parent = around === undefined ? found : findSession(mail, around, barrier, caller);
    return "session" in parent ? threadRefusal(parent.session.id) : found;
  }
  const { id, threadOf } = found.session;
  const cause = barrier(found.session);
  if (id === caller?.id) return { refusal: { status: "refused", reason: "self" } };
  if (cause) return { refusal: { status: "refused", reason: "unreachable", cause } };
  return threadOf ? threadRefusal(threadOf) : found;
}

function threadRefusal(parent: string): Found {
  return { refusal: { status: "refused", reason: "thread-target", detail: `its parent is ${parent}` } };
}

/** The message that `replyTo` names, if the caller was given it recently enough. */
function answered(mail: Mail, { from, replyTo }: Pick<SendRequest, "from" | "replyTo">): Message | undefined {
  const message = replyTo ? mail.store.messages.get(replyTo) : undefined;
  if (message?.status !== "delivered" || message.to.id !== from.id) return undefined;
  const age = mail.host.now() - (message.deliveredAt ?? message.at);
  return age < mail.policy.settings().queueExpiry ? message : undefined;
}

function unresolved(to: string | Peer): Address {
  return typeof to === "string" ? { id: "", name: plainLine(to, 200) } : addressOf(to);
}
