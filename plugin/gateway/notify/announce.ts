/** Tells which chat a turn is answering. */
import type { Mail } from "../../mail/mail.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { noteOf } from "../service/turn-notes.ts";

/** The gateway posts a turn that it resumes after a crash to its session's chat, even if the turn was to post nothing. */
export function noteResumedTurn(mail: Mail, { id, resumedChat }: Peer): void {
  const run = mail.provenance.current(id);
  if (run && resumedChat) mail.outbox.chats.notePostedByHost(id, mail.provenance.messagesOf(run), resumedChat);
}

/** The chat in which a person is talking to this run. A run that mail or a timer started has none, whatever its route. */
export function personsChat(run: string | undefined, route: ChatAddress | undefined): ChatAddress | undefined {
  return noteOf(run)?.fromPerson ? route : undefined;
}
