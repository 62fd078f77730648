/** A script's message, up to its receipt. */
import { admit } from "./admission.ts";
import type { Peer } from "../sessions/directory.ts";
import { draftFromScript } from "./drafts.ts";
import { withFacts } from "../sessions/gather.ts";
import { enter } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { addressOf } from "../sessions/names.ts";
import { faultReceipt, receiptOf, type Receipt } from "../text/receipt.ts";
import { checkTarget, locate, unresolved } from "./recipient.ts";
import { reachBarrier, type Found } from "../sessions/lookup.ts";

export interface PostRequest {
  to: string | Peer;
  text: string;
  /** The script proved that the receiver itself started it. */
  ownChild?: boolean;
}

/** It never rejects: a fault is a refusal. */
export function post(mail: Mail, request: PostRequest): Promise<Receipt> {
  return withFacts(
    mail.directory,
    () => locate(mail, request.to, reachBarrier(mail, undefined, "reach")),
    (found) => receiptOf(commitPost(mail, request, found)),
  ).catch((error: unknown) => faultReceipt(mail, error));
}

function commitPost(mail: Mail, { to, text, ownChild }: PostRequest, located: Found): Message {
  // A session's own script reaches it even where no peer can, as in a thread.
  const own = ownChild && typeof to !== "string" && !to.archived;
  const found = own ? located : checkTarget(located, reachBarrier(mail, undefined, "reach"));
  if ("refusal" in found) return enter(mail, draftFromScript(mail, unresolved(to), []), found.refusal);
  const { session } = found;
  mail.refreshPolicy([session]);
  // A turn that a message caused cannot start a new chain by posting to itself.
  const causes = ownChild ? mail.turns.causesOf(session) : [];
  const draft = { ...draftFromScript(mail, addressOf(session), causes), chars: text.length };
  if (!ownChild) return admit(mail, { draft, text, to: session });
  return admit(mail, { draft: { ...draft, pass: "own-child" }, text, to: session, payer: session.id });
}
