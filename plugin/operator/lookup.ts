/** Finds what a person names, or says why it cannot. */
import type { Peer } from "../mail/directory.ts";
import type { Mail } from "../mail/mail.ts";
import type { Address, Message } from "../mail/message.ts";
import { fold } from "../mail/names.ts";
import { current } from "../mail/review.ts";
import { findSession } from "../mail/target.ts";
import { show } from "../policy/document/diagnostic.ts";
import { BadRequest } from "./operation.ts";

export function sessionNamed(mail: Mail, typed: string): Peer {
  const found = findSession(mail, typed, ({ archived }) => (archived ? "it is archived" : undefined));
  if ("session" in found) return found.session;
  throw new BadRequest(`${show(typed)}: ${found.refusal.cause ?? found.refusal.detail}`);
}

export function messageWithId(mail: Mail, typed: string): Message {
  const message = current(mail, storedId(mail, typed));
  if (!message) throw new BadRequest(`no message has the id ${show(typed)}`);
  return message;
}

/** This gateway's ids are in lower case. Another's need not be. */
export function storedId(mail: Mail, typed: string): string {
  return mail.store.messages.get(typed) ? typed : fold(typed);
}

/** The sessions that people are shown, newest first. */
export function listedSessions(mail: Mail): Peer[] {
  const sessions = mail.directory.all().filter(({ archived, incognito }) => !archived && !incognito);
  return sessions.sort((a, b) => (b.updatedAt ?? 0) - (a.updatedAt ?? 0));
}

/** What names a session for good: its key, with `@gateway` if it is elsewhere. A script is `script`. */
export function keyOf({ id, key, gateway }: Pick<Address, "id" | "key" | "gateway">): string {
  return key && gateway ? `${key}@${gateway}` : (key ?? id);
}

export interface Ends {
  from: string;
  fromName: string;
  to: string;
  toName: string;
}

export function endsOf({ from, to }: { from: Address; to: Address }): Ends {
  return { from: keyOf(from), fromName: from.name, to: keyOf(to), toName: to.name };
}
