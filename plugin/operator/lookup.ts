/** Finds what a person names, or says why it cannot. */
import type { Mail } from "../mail/mail.ts";
import { distinct } from "../mail/marks/mark.ts";
import type { Address, Message } from "../mail/message.ts";
import { newestFirst, type Peer } from "../mail/sessions/directory.ts";
import { findSession } from "../mail/sessions/lookup.ts";
import { fold } from "../mail/sessions/names.ts";
import type { Requester } from "../mail/task.ts";
import { excerptOf, showStoredCall } from "../mail/text/call-text.ts";
import { plainLine } from "../mail/text/plain-text.ts";
import { show } from "../policy/document/diagnostic.ts";
import { parseDuration } from "../policy/duration.ts";
import { BadRequest, type OperationContext } from "./operation.ts";

const PREVIEW_CHARS = 200;

export async function sessionNamed(mail: Mail, typed: string, allows = { archived: false }): Promise<Peer> {
  const found = await findSession(mail, typed, ({ archived }) =>
    archived && !allows.archived ? "it is archived" : undefined,
  );
  if ("session" in found) return found.session;
  throw new BadRequest(`${show(typed)}: ${found.refusal.cause ?? found.refusal.detail}`);
}

/** If the message cannot be judged again, as on a full disk, this gives it as it is stored. */
export async function messageWithId(mail: Mail, typed: string): Promise<Message> {
  const id = storedId(mail, typed);
  const current = await mail.background.attemptAsync("judging a message again", () =>
    mail.holds.review.withCurrent(id, (message) => message),
  );
  const message = current ?? mail.messages.get(id);
  if (!message) throw new BadRequest(`no message has the id ${show(typed)}`);
  return message;
}

/** For a confined call: the messages that it is made for, as one text, with the id of the first. */
export function ledTo(mail: Mail, { call }: Message): { id: string; text: string } | undefined {
  const ids = call?.confined?.work ?? [];
  const texts = ids.map((id, index) => {
    const heading = ids.length > 1 ? `(${index + 1} of ${ids.length}, ${id}) ` : "";
    return heading + (mail.messages.text(id) ?? "");
  });
  return ids.length > 0 ? { id: ids[0]!, text: texts.join("\n") } : undefined;
}

/** Text that is shown in a chat stays in that session's transcript, so the transcript's readers must get its marks. */
export async function noteShown({ mail, here }: OperationContext, messages: Message[]): Promise<void> {
  const marks = messages.flatMap((message) => message.marks ?? []);
  const session = here && marks.length > 0 ? await mail.directory.get(here) : undefined;
  if (session) mail.marks.addQuoted(session, distinct(marks));
}

/** This gateway's ids are in lower case. Another's need not be. */
export function storedId(mail: Mail, typed: string): string {
  return mail.messages.get(typed) ? typed : fold(typed);
}

/** The sessions that people are shown, newest first. */
export async function listedSessions(mail: Mail): Promise<Peer[]> {
  const sessions = (await mail.directory.all()).filter(({ archived, incognito }) => !archived && !incognito);
  return sessions.sort(newestFirst);
}

/** A session's permanent name: its key, plus `@gateway` if it is on another gateway. A script is `script`. */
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

/** A date, a duration ago, or milliseconds since 1970. */
export function timeOf(given: string | number | undefined, now: number): number | undefined {
  if (typeof given !== "string") return given;
  // A short number, such as 2 or 20260105, was not meant as milliseconds.
  if (/^\s*(0|\d{12,16})\s*$/.test(given)) return Number(given);
  const ago = parseDuration(given);
  const at = ago !== undefined ? now - ago : /^\s*\d{4}-\d\d-\d\d/.test(given) ? Date.parse(given.trim()) : NaN;
  if (Number.isFinite(at)) return at;
  throw new BadRequest(`${show(given)} is not a time; give a date such as 2026-03-01T09:00Z, or a duration such as 2h`);
}

/** The beginning of a message on one line, with credentials masked, for as long as its text is kept. */
export function maskedPreview({ mail, mask }: OperationContext, id: string): string | undefined {
  const [stored, call] = [mail.messages.text(id), mail.messages.get(id)?.call];
  if (stored && call) {
    const room = { chars: 2 * PREVIEW_CHARS, lines: PREVIEW_CHARS };
    const { text, omitted } = excerptOf(showStoredCall(call.tool, stored), room, mask);
    return plainLine(omitted > 0 ? `${text} …` : text, PREVIEW_CHARS);
  }
  return stored && plainLine(mask(stored.trimStart(), PREVIEW_CHARS), PREVIEW_CHARS);
}

export interface Asked {
  by: Requester;
  /** It is left out once it is pruned. */
  text?: string;
}

/** What was asked for in the task of a hold. A message that is itself that request has none beside it. */
export function requestOf(mail: Mail, { task, call, from }: Message): Asked | undefined {
  const origin = mail.tasks.get(task)?.origin;
  const isItself = !call && (!from.key || from.gateway) && origin?.session.id === from.id;
  return origin && !isItself ? { by: origin.by, text: mail.tasks.requestOf(task) } : undefined;
}
