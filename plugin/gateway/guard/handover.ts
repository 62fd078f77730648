/** Work that a call gives to a session, which may not exist yet. If policy holds it, the call waits for a person. */
import type { CallRequest } from "../../mail/confine/call-request.ts";
import type { Ruling } from "../../mail/decision/decide.ts";
import type { Mail } from "../../mail/mail.ts";
import type { JobAuthor } from "../../mail/marks/jobs.ts";
import type { Status } from "../../mail/message.ts";
import { outwardSignerOf, signatureOf } from "../../mail/send/drafts.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { placeOfCall, record, refuse, type Call, type CallResult } from "./call.ts";
import { askAndWait, ownRequestOf } from "./held-call.ts";

const STRICTEST_FIRST: Status[] = ["refused", "held", "queued"];

const END_OF_CHAIN = "Refused, to end a loop. Stop, and tell your user.";

export interface Receiver {
  session: Peer;
  /** The receiver works on the caller's behalf, so it is judged only if it could do more than the caller can. */
  own?: boolean;
}

interface Work {
  /** How it can be held to terms in place: as a sub-agent, or at each run of a job. Other work cannot. */
  keepsTerms?: "spawn" | "job";
  /** For work that runs later, in a turn whose prompt has this text. Unless `isOfTask` is false, it stops with the task. */
  job?: { text?: string; isOfTask?: boolean; onPassed(): void };
}

export function guardHandover(
  call: Call,
  receivers: Receiver[],
  { job, keepsTerms }: Work = {},
): CallResult | Promise<CallResult> {
  const { mail } = call.service;
  const joined = mail.provenance.chains.joinedBy(mail.provenance.sourcesOf(call.caller));
  const rank = ({ status, terms }: Ruling): number => STRICTEST_FIRST.indexOf(status) + (terms ? 0 : 0.5);
  const judged = receivers
    .filter((receiver) => !staysWithCaller(call, receiver))
    .flatMap(({ session }) => rulingsFor(call, session, keepsTerms !== undefined))
    .sort((a, b) => rank(a.ruling) - rank(b.ruling));
  const [strictest] = judged;
  const pass = (chain?: string): undefined => {
    for (const id of new Set(job && chain !== undefined ? receivers.map(({ session }) => session.id) : []))
      mail.provenance.jobs.add(id, {
        chain: chain!,
        task: job?.isOfTask === false ? undefined : placeOfCall(call)?.task,
        text: job?.text,
      });
    job?.onPassed();
  };
  if (mail.tasks.isStopped(placeOfCall(call)))
    return refuse(call, { reason: "stopped" }, "This work was stopped. Start nothing more for it.");
  if (!strictest) return pass(joined);

  const { status, reason, layer, rule, inPlace, cause, observed, input } = strictest.ruling;
  const grounds = { to: addressOf(strictest.session), reason, layer, rule, inPlace, detail: cause, observed, input };
  if (status === "refused") return refuse(call, grounds, "The receiver's policy refuses it. Do not try another route.");

  // Work that policy judges counts once toward its chain, as a message does.
  const length = joined ? mail.provenance.chains.lengthOf(joined) : 0;
  const limit = mail.provenance.chains.check(length);
  if (limit) mail.outbox.owners.addLimit(placeOfCall(call)?.task ?? "", "maxChain");
  if (limit) return refuse(call, { to: grounds.to, reason: limit.reason, detail: limit.detail }, END_OF_CHAIN);

  const request = status === "held" ? requestFor(call, receivers, strictest.session, strictest.ruling) : undefined;
  call.asked = request !== undefined;
  if (request && !mail.holds.calls.useApproval(request)) return askAndWait(mail, request, call);
  const { task } = mail.tasks.begin(addressOf(call.caller));
  for (const { session, author, ruling } of keepsTerms === "spawn" ? judged : [])
    if (ruling.terms) mail.confine.bonds.expectChild(call.caller.id, session.agent, task, { ...ruling, ...author });
  if (joined) mail.provenance.chains.setLength(joined, length + 1);
  record(call, { ...(request ? { to: grounds.to, reason: "approved" } : grounds), status: "handed-off" });
  return pass(joined ?? mail.host.newId());
}

/** An approval holds only while the receiver has the class that the person was asked about. */
function requestFor(call: Call, receivers: Receiver[], to: Peer, ruling: Ruling): CallRequest {
  const { receives } = call.service.mail.policy.classOf(to);
  const stored = receivers.find(({ session }) => session.id === to.id && session.sessionId)?.session;
  const prospect = to !== stored && ruling.input?.kind === "arrival" ? ruling.input.to : undefined;
  return {
    ...ownRequestOf(call),
    to: addressOf(to),
    ruling,
    terms: `${to.id} ${receives}`,
    receiver: { class: receives, stored: stored && { createdAt: stored.createdAt }, prospect },
  };
}

function staysWithCaller({ service: { mail }, caller }: Call, { session, own }: Receiver): boolean {
  const bypasses = (one: Peer): boolean => mail.policy.classOf(one).receives === "bypassing";
  if (own !== true && session.id !== caller.id) return false;
  // Work that stays with a confined caller is confined too, whatever class it runs in.
  return bypasses(caller) || !bypasses(session) || mail.confine.sides.isConfined(caller);
}

function rulingsFor(
  { service: { mail }, caller }: Call,
  session: Peer,
  keepsTerms: boolean,
): { session: Peer; author: JobAuthor; ruling: Ruling }[] {
  mail.refreshPolicy([session]);
  const unconfinable = keepsTerms ? undefined : "the plugin could not tell which turn does this work";
  return authorsOf(mail, caller).map((author) => ({
    session,
    author,
    ruling: mail.judge.delegation({ ...author, unconfinable }, session),
  }));
}

/** A sub-agent is judged as itself and as its root, so that neither can hide behind the other. */
export function authorsOf(mail: Mail, caller: Peer): JobAuthor[] {
  const { via, place } = mail.provenance.sourcesOf(caller);
  const taskFacts = mail.tasks.factsNow(addressOf(caller));
  return [...new Set([caller, outwardSignerOf(caller)])].map((signer) => ({
    from: addressOf(signer),
    ...signatureOf(mail, caller, signer),
    via,
    place,
    taskFacts,
  }));
}
