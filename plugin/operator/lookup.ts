/** Finds what a person names, or says why it cannot. */
import type { Peer } from "../mail/sessions/directory.ts";
import type { Mail } from "../mail/mail.ts";
import type { Address, Message } from "../mail/message.ts";
import { fold } from "../mail/sessions/names.ts";
import { findSession } from "../mail/sessions/lookup.ts";
import { show } from "../policy/document/diagnostic.ts";
import { BadRequest } from "./operation.ts";

export async function sessionNamed(mail: Mail, typed: string): Promise<Peer> {
  const found = await findSession(mail, typed, ({ archived }) => (archived ? "it is archived" : undefined));
  if ("session" in found) return found.session;
  throw new BadRequest(`${show(typed)}: ${found.refusal.cause ?? found.refusal.detail}`);
}

/** If the message cannot be judged again, as on a full disk, this gives it as it is stored. */
export async function messageWithId(mail: Mail, typed: string): Promise<Message> {
  const id = storedId(mail, typed);
  const current = await mail.tasks.attemptAsync("judging a message again", () =>
    mail.review.withCurrent(id, (message) => message),
  );
  const message = current ?? mail.messages.get(id);
  if (!message) throw new BadRequest(`no message has the id ${show(typed)}`);
  return message;
}

/** This gateway's ids are in lower case. Another's need not be. */
export function storedId(mail: Mail, typed: string): string {
  return mail.messages.get(typed) ? typed : fold(typed);
}

/** The sessions that people are shown, newest first. */
export async function listedSessions(mail: Mail): Promise<Peer[]> {
  const sessions = (await mail.directory.all()).filter(({ archived, incognito }) => !archived && !incognito);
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
