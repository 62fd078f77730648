/** Work that a call gives to a session, which may not exist yet. It cannot be stored, so a hold asks a person at once. */
import type { Ruling } from "../../mail/decision/decide.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Status } from "../../mail/message.ts";
import { addressOf, nameOf } from "../../mail/sessions/names.ts";
import { rootOf } from "../../policy/session.ts";
import { askPerson, record, refuse, type Call, type Outcome } from "./call.ts";

const STRICTEST_FIRST: Status[] = ["refused", "held", "queued"];

const END_OF_CHAIN = "Refused, to end a loop. Stop, and tell your user.";

export interface Receiver {
  session: Peer;
  /** It works on the caller's behalf, and is judged only if it could do more than the caller can. */
  own?: boolean;
}

/** `work` is what the person who is asked gets to read. A `job` runs later, in a turn whose prompt has its text. */
export function guardHandover(call: Call, receivers: Receiver[], work: string, job?: { text?: string }): Outcome {
  const { mail } = call.service;
  const joined = mail.chains.joinedBy(mail.provenance.sourcesOf(call.caller));
  const [strictest] = receivers
    .filter((receiver) => !staysWithCaller(call, receiver))
    .flatMap(({ session }) => rulingsFor(call, session).map((ruling) => ({ session, ruling })))
    .sort((a, b) => STRICTEST_FIRST.indexOf(a.ruling.status) - STRICTEST_FIRST.indexOf(b.ruling.status));
  const passChainOn = (chain = mail.host.newId()): void => {
    for (const id of new Set(job && receivers.map(({ session }) => session.id)))
      mail.jobChains.add(id, chain, job?.text);
  };
  if (!strictest) return joined === undefined ? undefined : void passChainOn(joined);

  const { status, reason, layer, rule, cause, observed, input, expires } = strictest.ruling;
  const grounds = { to: addressOf(strictest.session), reason, layer, rule, detail: cause, observed, input };
  if (status === "refused") return refuse(call, grounds, "The receiver's policy refuses it. Do not try another route.");

  // Work that policy judges counts once toward its chain, as a message does.
  const length = joined ? mail.chains.lengthOf(joined) : 0;
  const limit = mail.chains.check(length);
  if (limit) return refuse(call, { to: grounds.to, reason: limit.reason, detail: limit.detail }, END_OF_CHAIN);
  if (joined) mail.chains.setLength(joined, length + 1);
  passChainOn(joined);

  if (status === "queued") return void record(call, { ...grounds, status: "handed-off" });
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
  const { via } = mail.provenance.sourcesOf(caller);
  const senders = [...new Set([caller, rootOf(caller)])].map((signer) => mail.drafts.senderOf(caller, signer));
  return senders.map((sender) => mail.judge.delegation({ sender, via }, to));
}
