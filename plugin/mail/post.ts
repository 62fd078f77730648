/** A script's message, up to its receipt. */
import { admit } from "./admission.ts";
import type { Peer } from "./directory.ts";
import { draftFromScript } from "./drafts.ts";
import { enter } from "./ledger.ts";
import type { Mail } from "./mail.ts";
import { addressOf } from "./names.ts";
import { faultReceipt, receiptOf, type Receipt } from "./receipt.ts";
import { locate, unresolved } from "./recipient.ts";
import { reachBarrier } from "./target.ts";

export interface PostRequest {
  to: string | Peer;
  text: string;
  /** The script proved that the receiver itself started it. */
  ownChild?: boolean;
}

/** It never throws: a fault is a refusal. */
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
