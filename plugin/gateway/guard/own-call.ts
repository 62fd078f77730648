/** Puts a session's own call to a person, when the rule for files or for the gateway's tools objects to it. */
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { personsChat } from "../announce.ts";
import type { GuardService, Outcome, ToolEvent } from "./call.ts";
import { askAndWait } from "./held-call.ts";
import { isOwnerOnly } from "./owner-tools.ts";

export async function askAbout(
  { mail }: GuardService,
  caller: Peer,
  { toolName: tool, params }: ToolEvent,
  detail: string,
  wait: Parameters<typeof askAndWait>[2],
): Promise<Outcome> {
  const run = mail.provenance.current(caller.id);
  const request = {
    caller,
    tool,
    args: params,
    from: addressOf(caller),
    to: addressOf(caller),
    ...mail.drafts.signatureOf(caller, caller),
    ruling: { status: "held", reason: "rule", detail } as const,
    ownerOnly: isOwnerOnly(tool) || undefined,
    chat: mail.announcements.chatOf(caller, run, personsChat(run?.id, caller.chat)),
  };
  return mail.calls.useApproval(request) ? undefined : askAndWait(mail, request, wait);
}
