/** Whom a session finds when it lists its peers. */
import type { Mail } from "../mail/mail.ts";
import { senderOf, signerOf } from "../mail/send/drafts.ts";
import { barrierFor } from "../mail/send/recipients.ts";
import { newestFirst, type Peer } from "../mail/sessions/directory.ts";
import { addressOf } from "../mail/sessions/names.ts";

/** Every other session within the caller's reach: this gateway's and then the remote ones, each newest first. */
export async function listedFor(mail: Mail, caller: Peer): Promise<Peer[]> {
  const barrier = barrierFor(mail, { from: caller });
  return withoutRefusing(mail, caller, await othersWhere(mail, caller, (session) => !barrier(session)));
}

/** It asks for the inbound decision alone, so that a caller without a send tool is shown no more than one with it. */
function withoutRefusing(mail: Mail, caller: Peer, sessions: Peer[]): Peer[] {
  if (!mail.policy.hidesRefusing(caller)) return sessions;
  mail.refreshPolicy(sessions.filter(({ gateway }) => !gateway));
  return sessions.filter((session) => {
    const signer = signerOf(caller, session);
    const origin = { from: addressOf(signer), sender: senderOf(mail, caller, signer), jobId: signer.jobId };
    return mail.judge.message({ ...origin, via: [], chars: 1 }, session, signer).status !== "refused";
  });
}

/** That a session is archived is told only within `visibility`. */
export async function archivedFor(mail: Mail, caller: Peer): Promise<Peer[]> {
  const outOfReach = mail.policy.outOfScope(caller, "reach");
  const hidden = mail.policy.outOfScope(caller, "read");
  const isListed = (session: Peer): boolean => Boolean(session.archived) && !outOfReach(session) && !hidden(session);
  return withoutRefusing(mail, caller, await othersWhere(mail, caller, isListed));
}

async function othersWhere(mail: Mail, caller: Peer, wanted: (session: Peer) => boolean): Promise<Peer[]> {
  const remote = (session: Peer): number => (session.gateway ? 1 : 0);
  return (await mail.directory.indexed())
    .filter((session) => session.id !== caller.id && wanted(session))
    .sort((a, b) => remote(a) - remote(b) || newestFirst(a, b));
}
