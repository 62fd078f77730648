/** Whom a session finds when it lists its peers. */
import type { Peer } from "../mail/sessions/directory.ts";
import type { Mail } from "../mail/mail.ts";
import { reachBarrier } from "../mail/sessions/lookup.ts";

/** Every other session within the caller's reach: this gateway's and then the remote ones, each newest first. */
export function listedFor(mail: Mail, caller: Peer): Promise<Peer[]> {
  const barrier = reachBarrier(mail, caller, "reach");
  return othersWhere(mail, caller, (session) => !barrier(session));
}

/** That a session is archived is told only within `visibility`. */
export function archivedFor(mail: Mail, caller: Peer): Promise<Peer[]> {
  const outOfReach = mail.policy.outOfScope(caller, "reach");
  const hidden = mail.policy.outOfScope(caller, "read");
  return othersWhere(mail, caller, (session) => Boolean(session.archived) && !outOfReach(session) && !hidden(session));
}

async function othersWhere(mail: Mail, caller: Peer, wanted: (session: Peer) => boolean): Promise<Peer[]> {
  const remote = (session: Peer): number => (session.gateway ? 1 : 0);
  return (await mail.directory.all())
    .filter((session) => session.id !== caller.id && wanted(session))
    .sort((a, b) => remote(a) - remote(b) || (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
}
