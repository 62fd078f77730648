/** Work that a call gives to a session, which may not exist yet. It cannot be stored, so a hold asks a person at once. */
import { decide } from "../../mail/decision/decide.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { senderOf, viaOf } from "../../mail/send/drafts.ts";
import { factsOf } from "../../mail/decision/judge.ts";
import type { Ruling } from "../../mail/ledger.ts";
import type { Status } from "../../mail/message.ts";
import { addressOf, nameOf } from "../../mail/sessions/names.ts";
import { rootOf } from "../../policy/session.ts";
import { askPerson, record, refuse, type Call, type Outcome } from "./call.ts";

const STRICTEST_FIRST: Status[] = ["refused", "held", "queued"];

export interface Receiver {
  session: Peer;
  /** It works on the caller's behalf, and is judged only if it could do more than the caller can. */
  own?: boolean;
}

/** `work` is what the person who is asked gets to read. */
export function guardHandover(call: Call, receivers: Receiver[], work: string): Outcome {
  const [strictest] = receivers
    .filter((receiver) => !staysWithCaller(call, receiver))
    .flatMap(({ session }) => rulingsFor(call, session).map((ruling) => ({ session, ruling })))
    .sort((a, b) => STRICTEST_FIRST.indexOf(a.ruling.status) - STRICTEST_FIRST.indexOf(b.ruling.status));
  if (!strictest) return undefined;

  const { status, reason, layer, rule, cause, observed, expires } = strictest.ruling;
  const grounds = { to: addressOf(strictest.session), reason, layer, rule, detail: cause, observed };
  if (status === "queued") return void record(call, { ...grounds, status: "handed-off" });
  if (status === "refused") return refuse(call, grounds, "The receiver's policy refuses it. Do not try another route.");
  const why = rule ? `rule ${rule}` : reason;
  const question = `Held (${why}): work for ${strictest.session.key} from ${nameOf(call.caller)}: ${work}`;
  return askPerson(call, grounds, question, expires);
}

function staysWithCaller({ service, caller }: Call, { session, own }: Receiver): boolean {
  const bypasses = (one: Peer): boolean => service.mail.policy.classOf(one).receives === "bypassing";
  return (own === true || session.id === caller.id) && (bypasses(caller) || !bypasses(session));
}

/** A sub-agent is judged as itself and as its root, so that neither can hide behind the other. */
function rulingsFor({ service: { mail }, caller }: Call, to: Peer): Ruling[] {
  mail.refreshPolicy([to]);
  const via = viaOf(mail.turns.of(caller.id)?.causes ?? []);
  return [...new Set([caller, rootOf(caller)])].map((signer) =>
    decide(mail.policy, {
      kind: "arrival",
      from: senderOf(mail, caller, signer),
      to: factsOf(to),
      via,
      handover: true,
    }),
  );
}
