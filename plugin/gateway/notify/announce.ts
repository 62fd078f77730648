/** Posts to chats what mail owes them, and tells which chat a turn is answering. */
import type { Mail } from "../../mail/mail.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Service } from "../service/service.ts";
import { noteOf } from "../service/turn-notes.ts";
import { postReply } from "./reply-posts.ts";

export function startAnnouncing(service: Service): void {
  const { mail, posts } = service;
  const postDue = (): Promise<void> =>
    mail.outbox.announcer.postDue(
      (key, route, text, author) =>
        author ? postReply(service, key, route, text, author) : posts.text(key, route, text),
      (report) => service.showReport(report),
    );
  service.every(1000, "posting to chats", postDue);
  mail.events.on("turn-end", () => mail.background.singleFlight("posting to chats", postDue));
}

/** The gateway posts a turn that it resumes after a crash to its session's chat, even if the turn was to post nothing. */
export function noteResumedTurn(mail: Mail, { id, resumedChat }: Peer): void {
  const run = mail.provenance.current(id);
  if (run && resumedChat) mail.outbox.chats.notePostedByHost(id, mail.provenance.messagesOf(run), resumedChat);
}

/** The chat in which a person is talking to this run. A run that mail or a timer started has none, whatever its route. */
export function personsChat(run: string | undefined, route: ChatAddress | undefined): ChatAddress | undefined {
  return noteOf(run)?.fromPerson ? route : undefined;
}
