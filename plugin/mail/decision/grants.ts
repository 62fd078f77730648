/** Always-allow: a person's standing approval for one sender to one receiver, as both were when it was given. */
import type { PermissionClass } from "../../policy/session.ts";
import { generationOf, type Peer } from "../sessions/directory.ts";
import { withSessions, type Sessions } from "../sessions/gather.ts";
import type { Mail } from "../mail.ts";
import type { Address, Message } from "../message.ts";

interface End extends Address {
  class: PermissionClass;
  /** Changes with each reset. */
  life?: string;
}

export interface Trust {
  from: End;
  to: End;
  by: string;
  at: number;
}

export function grantTrust(mail: Mail, message: Message, sessions: Sessions, by: string): void {
  const end = (address: Address): End => {
    const session = address.gateway ? undefined : sessions(address.id);
    return session
      ? { ...address, class: mail.policy.classOf(session).sends, life: generationOf(session) }
      : { ...address, class: message.sender.class };
  };
  const { from, to } = message;
  const trust = { from: end(from), to: end(to), by, at: mail.host.now() };
  mail.store.trust.put(trust, to.id, from.id);
  mail.log({ event: "trust", from, to, by, detail: "always allowed" });
}

export function revokeTrust(mail: Mail, { from, to }: Trust, why: { by?: string; detail: string }): void {
  mail.store.transaction(() => {
    if (mail.store.trust.delete(to.id, from.id)) mail.log({ event: "trust", from, to, ...why });
  });
}

export function isTrusted(mail: Mail, from: { id: string; class: PermissionClass; session?: Peer }, to: Peer): boolean {
  const trust = mail.store.trust.get(to.id, from.id);
  if (!trust) return false;
  const senderSame = from.session ? isSame(mail, trust.from, from.session) : trust.from.class === from.class;
  if (senderSame && isSame(mail, trust.to, to)) return true;
  revokeTrust(mail, trust, LAPSED);
  return false;
}

/** Deletes what has lapsed: everywhere, or only where this session is one of the two. */
export function reviewTrust(mail: Mail, session?: string): Promise<void> {
  const localEnds = ({ from, to }: Trust): End[] => [from, to].filter(isLocalSession);
  const ids = (): string[] => trustsOf(mail, session).flatMap((trust) => localEnds(trust).map(({ id }) => id));
  return withSessions(mail.directory, ids, (sessions) => {
    for (const trust of trustsOf(mail, session)) {
      if (localEnds(trust).every((end) => isSame(mail, end, sessions(end.id)))) noteFirstLives(mail, trust, sessions);
      else revokeTrust(mail, trust, LAPSED);
    }
  });
}

/** For a session as the host reported it at a change, which may have been undone since. */
export function reviewTrustAt(mail: Mail, session: Peer): void {
  for (const trust of trustsOf(mail, session.id)) {
    const end = trust.from.id === session.id ? trust.from : trust.to;
    if (!isSame(mail, end, session)) revokeTrust(mail, trust, LAPSED);
  }
}

/** For a reset that the host reports, which need not change the session's id. */
export function endTrust(mail: Mail, session: string): void {
  for (const trust of trustsOf(mail, session)) revokeTrust(mail, trust, LAPSED);
}

const LAPSED = { detail: "ended, because one of the two changed class or was reset" };

/** A session that was trusted before its first turn had no life to compare yet. */
function noteFirstLives(mail: Mail, trust: Trust, sessions: Sessions): void {
  const [from, to] = [trust.from, trust.to].map((end) => {
    const session = isLocalSession(end) ? sessions(end.id) : undefined;
    return { ...end, life: end.life ?? (session && generationOf(session)) };
  }) as [End, End];
  if (from.life === trust.from.life && to.life === trust.to.life) return;
  mail.store.trust.put({ ...trust, from, to }, to.id, from.id);
}

function isLocalSession({ key, gateway }: End): boolean {
  return key !== undefined && !gateway;
}

function trustsOf(mail: Mail, session?: string): Trust[] {
  return mail.store.trust.all().filter(({ from, to }) => !session || from.id === session || to.id === session);
}

function isSame(mail: Mail, end: End, session?: Peer): boolean {
  if (!session || mail.policy.classOf(session).sends !== end.class) return false;
  return end.life === undefined || end.life === generationOf(session);
}
