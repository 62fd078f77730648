/** What people have decided about holds, as far as a rule could decide it instead. */
import { setImmediate as yieldThread } from "node:timers/promises";
import type { Mail } from "../../mail/mail.ts";
import type { Message, Reason } from "../../mail/message.ts";
import { classOf } from "../../policy/classes.ts";
import { allOf, allowsCall } from "../../policy/confinement.ts";
import { decide, routeOf } from "../../policy/inbound.ts";
import type { Layer } from "../../policy/layer.ts";
import type { InboundQuery, LayerName } from "../../policy/policy.ts";
import type { Rule } from "../../policy/rules.ts";

const MESSAGES_AT_ONCE = 200;

export interface Decided {
  message: Message;
  isApproved: boolean;
  /** What policy was asked about the message, or about the one that led to the call. */
  query: InboundQuery;
  /** Why it, or the message that led to it, was first held or confined. */
  heldFor?: Reason;
  layer?: LayerName;
  /** For a call. */
  args?: object;
}

/** Oldest first. It leaves out a call that always asks, and one whose arguments are no longer kept. */
export async function decidedSince(mail: Mail, since = 0): Promise<Decided[]> {
  const decided = new Map<string, Decided & { seq: number }>();
  // The log has no index by time, but a message cannot be settled before it is decided.
  for (const ids of mail.messages.activeSince(since, MESSAGES_AT_ONCE)) {
    const rows = mail.ledger.entries({ ids, since, byPerson: true, limit: Number.MAX_SAFE_INTEGER });
    for (const { id, status, seq } of rows) {
      const message = id && !decided.has(id) && status !== "expired" ? mail.messages.get(id) : undefined;
      const found = message && factsOf(mail, message);
      if (found) decided.set(message.id, { ...found, message, isApproved: status !== "denied", seq });
    }
    await yieldThread();
  }
  return [...decided.values()].sort((a, b) => a.seq - b.seq);
}

function factsOf(
  { ledger, messages }: Mail,
  { id, call }: Message,
): Pick<Decided, "query" | "heldFor" | "layer" | "args"> | undefined {
  const [cause, text] = call ? [call.confined?.offer && call.confined.work.at(-1), messages.text(id)] : [id];
  const { input, status, reason, layer } = (cause && ledger.entries({ id: cause, after: 0, limit: 1 })[0]) || {};
  if (input?.kind !== "arrival" || !(call ? text : status === "held")) return undefined;
  return { query: input, heldFor: reason, layer, args: text ? (JSON.parse(text) as object) : undefined };
}

/** The layer's rules that hold this message, or that keep this call from running unasked. */
export function rulesAgainst(layer: Layer, { message: { call }, query, args }: Decided): Rule[] {
  const route = routeOf(query, query.to, classOf(query.to, [layer]).receives, [layer]);
  const { powers = [], exposed = true } = call?.confined?.offer ?? {};
  return layer.rules
    .matching(route)
    .filter(({ terms, document }) =>
      call && terms ? !allowsCall(allOf(terms), call.tool, powers, exposed, args) : document.inbound === "hold",
    );
}

/** Whether this call would run with nobody asked, if the layer alone decided. */
export function runsUnasked(layer: Layer, decided: Decided): boolean {
  const { inbound } = decide(decided.query, () => [layer]);
  return inbound === "accept" || (inbound === "confine" && rulesAgainst(layer, decided).length === 0);
}
