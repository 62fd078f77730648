/** Tells the owners of a limit that a task has reached, and of an answer whose asker has gone. */
import type { Mail } from "../../mail/mail.ts";
import type { OwnersItem } from "../../mail/outbox/due.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { asCode } from "../../mail/text/plain-text.ts";
import { previewOf, visibleCode } from "../../mail/text/visible-text.ts";
import { costOf } from "../../operator/layout.ts";
import { writtenOut, type Content } from "../channels/content.ts";
import { ownersOf } from "../channels/owners.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import type { Notices } from "./notices.ts";
import { quote } from "./wording.ts";

const ANSWER_CHARS = 3000;

interface Delivery {
  mode?: string;
  channel?: string;
  to?: string;
  accountId?: string;
  threadId?: string | number;
}

/** Where no owner has a chat, it is a notice in the session that it concerns. */
export function tellOwners(service: Service, notices: Notices): (item: OwnersItem) => Promise<boolean> {
  const { mail, directory, posts } = service;
  return async (item) => {
    const jobsChat = item.kind === "answer" && item.job ? await chatOfJob(service, item.job) : undefined;
    const chats = jobsChat ? [{ owner: "job", route: jobsChat }] : ownersOf(directory.config()).chats;
    const contentOf = (showsText: boolean): Content =>
      item.kind === "limit" ? limitContent(mail, item) : answerContent(mail, item.message, showsText);
    // The gateway may give such a chat's posts to its agent, and policy has not judged the text for that agent.
    for (const chat of chats)
      await posts.once(
        `${item.key} ${chat.owner}`,
        chat.route,
        contentOf(!("historySetting" in chat && chat.historySetting)),
      );
    const session = chats.length === 0 ? await directory.get(item.session) : undefined;
    return !session?.sessionId || notices.showNow(session, () => writtenOut(contentOf(false)));
  };
}

function limitContent(mail: Mail, { limit, task: id }: Extract<OwnersItem, { kind: "limit" }>): Content {
  const task = mail.tasks.get(id);
  const settings = mail.policy.settings();
  const names = (task?.sessions ?? []).slice(0, 5).map(({ name }) => quote(mask(name)));
  const about = `Task ${quote(id)}, among ${names.join(", ")}. So far: ${task ? costOf(task) : "unknown"}.`;
  const show = { label: "Show", command: `/peers tasks ${id}` };
  if (limit === "maxChain") {
    const what = `**A task was ended at its limit of ${settings.maxChain} messages in a row** (maxChain).`;
    return { markdown: `${what}\n${about}`, buttons: [show] };
  }
  const isDaily = limit === "maxDailyTokens";
  const what = isDaily ? "Mail waits: today's work" : "A task waits: it";
  const buttons = [
    { label: "Go on", command: isDaily ? "/peers resume" : `/peers resume ${id}` },
    { label: "Stop", command: `/peers stop ${id}` },
    isDaily ? { label: "All tasks", command: "/peers tasks" } : show,
  ];
  const headline = `**${what} has used its ${settings[limit]?.toLocaleString("en")} tokens** (${limit}).`;
  return { markdown: `${headline}\n${about}\nIf it goes on, it gets as many again.`, buttons };
}

function answerContent(mail: Mail, id: string, showsText: boolean): Content {
  const { from, to } = mail.messages.get(id) ?? {};
  const { text, omitted } = previewOf(mask(mail.messages.text(id) ?? ""), showsText ? ANSWER_CHARS : 0);
  const lines = [
    `**${quote(mask(from?.name ?? "A session"))} has answered ${quote(mask(to?.name ?? "a session"))}, which had ended**`,
    text && visibleCode(text),
    omitted > 0 && `Read it whole with ${asCode(`/peers show ${id}`)}.`,
  ];
  return { markdown: lines.filter(Boolean).join("\n") };
}

/** The chat to which a job announces its results. A job that has been removed has none. */
async function chatOfJob(service: Service, session: string): Promise<ChatAddress | undefined> {
  const job = await service.storedJob(/:cron:([^:]+)/.exec(session)?.[1]).catch(() => undefined);
  const { mode, channel, to, accountId, threadId } = (job?.delivery ?? {}) as Delivery;
  return mode === "announce" && channel && channel !== "last" && to ? { channel, to, accountId, threadId } : undefined;
}
