/**
 * Marks a turn whose start the plugin may not see, for lack of `hooks.allowConversationAccess`. The gateway still names
 * a chat's sender. What else began the turn is unknown, so the session gets the marks of whatever may have.
 */
import type { Peer } from "../../mail/sessions/directory.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { UNTRUSTED, type Kind } from "../../policy/session.ts";
import type { TurnStart } from "../service/run-hooks.ts";
import type { GuardService } from "./call.ts";
import { markTurn } from "./marks.ts";

/** The sessions in which a webhook starts a turn, unless it names another. */
const WEBHOOK_KINDS: Kind[] = ["main", "cron", "hook"];

export async function markUnseenTurn(
  service: GuardService,
  session: Peer,
  { senderId, senderIsOwner }: Omit<TurnStart, "prompt"> = {},
): Promise<void> {
  const { mail, directory } = service;
  await markTurn(service, session, { prompt: "", senderId, senderIsOwner }, {});
  const { enabled, allowRequestSessionKey, defaultSessionKey, mappings = [] } = directory.config().hooks ?? {};
  const namesSessions = allowRequestSessionKey || defaultSessionKey || mappings.some(({ sessionKey }) => sessionKey);
  if (enabled && (namesSessions || WEBHOOK_KINDS.includes(session.kind)))
    mail.marks.addSource(session, [UNTRUSTED], "may have been called by a webhook");
  mail.marks.jobs.noteRun(session);
  const marked = new Set(mail.marks.sessions());
  for (const other of marked.size > 0 ? await directory.indexed() : [])
    if (marked.has(other.id) && isBelow(other, session)) mail.marks.addReport(session, other.id);
}
