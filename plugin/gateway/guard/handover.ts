/** Work that a call gives to a session, which may not exist yet. It cannot be stored, so a hold asks a person at once. */
import type { Peer } from "../../mail/directory.ts";
import { senderOf, viaOf } from "../../mail/drafts.ts";
import { addressOf, nameOf } from "../../mail/names.ts";
import type { Decision } from "../../policy/policy.ts";
import { STRICTNESS } from "../../policy/rules.ts";
import { rootOf } from "../../policy/session.ts";
import { askPerson, record, refuse, type Call, type Outcome } from "./call.ts";

export interface Receiver {
  session: Peer;
  /** It works on the caller's behalf, and is judged only if it could do more than the caller can. */
  own?: boolean;
}

/** `work` is what the person who is asked gets to read. */
export function guardHandover(call: Call, receivers: Receiver[], work: string): Outcome {
  const [strictest] = receivers
    .filter((receiver) => !staysWithCaller(call, receiver))
    .flatMap(({ session }) => decisionsFor(call, session).map((decision) => ({ session, decision })))
    .sort((a, b) => STRICTNESS[b.decision.inbound] - STRICTNESS[a.decision.inbound]);
  if (!strictest) return undefined;

  const { inbound, expires, ...decision } = strictest.decision;
  const grounds = { ...decision, to: addressOf(strictest.session) };
  if (inbound === "accept") return void record(call, { ...grounds, status: "handed-off" });
  if (inbound === "refuse") return refuse(call, grounds, "The receiver's policy refuses it. Do not try another route.");
  const why = decision.rule ? `rule ${decision.rule}` : decision.reason;
  const question = `Held (${why}): work for ${strictest.session.key} from ${nameOf(call.caller)}: ${work}`;
  return askPerson(call, grounds, question, expires);
}

function staysWithCaller({ service, caller }: Call, { session, own }: Receiver): boolean {
  const bypasses = (one: Peer): boolean => service.mail.policy.classOf(one).receives === "bypassing";
  return (own === true || session.id === caller.id) && (bypasses(caller) || !bypasses(session));
}

/** A sub-agent is judged as itself and as its root, so that neither can hide behind the other. */
function decisionsFor({ service: { mail }, caller }: Call, to: Peer): Decision[] {
  mail.refreshPolicy([to]);
  const via = viaOf(mail.turns.of(caller.id)?.causes ?? []);
  return [...new Set([caller, rootOf(caller)])].map((signer) =>
    mail.policy.inbound({ from: senderOf(mail, caller, signer), to, via, handover: true }),
  );
}
