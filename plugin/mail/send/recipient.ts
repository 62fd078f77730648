/** The first two checks of a send: the sender's tool, and its target. */
import type { Peer } from "../sessions/directory.ts";
import { signerOf } from "./drafts.ts";
import { checkWatch } from "../replies/idle-watches.ts";
import type { Mail } from "../mail.ts";
import type { Address, Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { plainLine } from "../text/plain-text.ts";
import { findSession, reachBarrier, type Barrier, type Found } from "../sessions/lookup.ts";

export interface Addressing {
  from: Peer;
  /** What the agent typed, or a session that has been picked already. */
  to: string | Peer;
  /** The tool that was called. */
  tool?: "peers_send" | "sessions_send";
  replyTo?: string;
  /** An idle notice is asked for with it, so it is refused where that is not supported. */
  watching?: boolean;
  /** The turn's final text, passed on as its reply. */
  automatic?: boolean;
}

/** Gathers the session that a request names. `checkReceiver` then says whether it may be sent to. */
export function findReceiver(mail: Mail, request: Addressing): Promise<Found> {
  return locate(mail, request.to, barrierOf(mail, request), request.from);
}

export function checkReceiver(mail: Mail, request: Omit<Addressing, "to">, located: Found): Found {
  const { from, tool = "peers_send" } = request;
  const denial = mail.policy.toolDenial(from, tool);
  // A sub-agent has no send tool, and still answers within its family.
  const answersFamily =
    request.automatic && "session" in located && from.parent && signerOf(from, located.session) === from;
  if (denial && !answersFamily) {
    return { refusal: { status: "refused", reason: "tool-denied", layer: denial.layer, detail: denial.why } };
  }
  const found = checkTarget(located, barrierOf(mail, request), from);
  if ("session" in found) {
    const refusal = request.watching && checkWatch(found.session);
    return refusal ? { refusal } : found;
  }
  if (found.refusal.reason !== "unreachable") return found;
  const scopes = mail.policy.scopes(from);
  const reach = tool === "peers_send" ? scopes.reach : (scopes.native.reach ?? "all");
  return { refusal: { ...found.refusal, detail: `no such session within your reach, which is "${reach}"` } };
}

function barrierOf(mail: Mail, request: Omit<Addressing, "to">): Barrier {
  const access = request.tool === "sessions_send" ? "native-reach" : "reach";
  return reachBarrier(mail, request.from, access, answered(mail, request)?.replyAddress);
}

export async function locate(mail: Mail, to: string | Peer, barrier: Barrier, caller?: Peer): Promise<Found> {
  if (typeof to !== "string") return { session: to };
  const found = await findSession(mail, to, barrier, caller);
  // A thread need not have a session yet for its key to be no address.
  const [, around] = /^(.+?):thread:/i.exec(to) ?? [];
  if ("session" in found || around === undefined) return found;
  const parent = await findSession(mail, around, barrier, caller);
  return "session" in parent ? threadRefusal(parent.session.id) : found;
}

export function checkTarget(found: Found, barrier: Barrier, caller?: Peer): Found {
  if ("refusal" in found) return found;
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
export function answered(mail: Mail, { from, replyTo }: Pick<Addressing, "from" | "replyTo">): Message | undefined {
  const message = replyTo ? mail.store.messages.get(replyTo) : undefined;
  if (message?.status !== "delivered" || message.to.id !== from.id) return undefined;
  const age = mail.host.now() - (message.deliveredAt ?? message.at);
  return age < mail.policy.settings().queueExpiry ? message : undefined;
}

export function unresolved(to: string | Peer): Address {
  return typeof to === "string" ? { id: "", name: plainLine(to, 200) } : addressOf(to);
}
