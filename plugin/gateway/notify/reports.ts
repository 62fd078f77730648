/** Shows a side session's report in the owners' chats, and as a notice in its receiver's transcript. */
import type { Report } from "../../mail/outbox/announcer.ts";
import { ownersOf } from "../channels/owners.ts";
import type { Service } from "../service/service.ts";
import { mask } from "../sessions/mask.ts";
import { unmarked, type Reader } from "./notice-text.ts";
import type { Notices } from "./notices.ts";
import { reportContent } from "./report-text.ts";

const CHARS = { post: 700, notice: 4000 };
/** A post that follows another within this time makes no sound. */
const QUIET_MS = 60_000;

export function reportsOf({ mail, directory, posts }: Service, notices: Notices): (report: Report) => Promise<boolean> {
  const reader: Reader = { mask, textOf: ({ id }) => mail.messages.text(id) ?? "" };
  let postedAt = -Infinity;

  async function post(report: Report): Promise<void> {
    const isStrangers = report.messages.some(({ taskFacts }) => taskFacts?.by === "stranger");
    const silent = isStrangers || Math.abs(mail.host.now() - postedAt) < QUIET_MS;
    for (const { owner, route, historySetting } of ownersOf(directory.config()).chats) {
      const content = reportContent(report, reader, historySetting ? 0 : CHARS.post);
      await posts.once(`${report.key} ${owner}`, route, { ...content, silent });
      postedAt = mail.host.now();
    }
  }

  return async (report) => {
    const { side, receiver } = report;
    if (!report.posted && mail.policy.announce(receiver) !== "never") await post(report);
    return notices.showNow(receiver, () => {
      mail.marks.addQuoted(receiver, mail.marks.of(side));
      // The gateway gives another runtime the notices in a transcript, as part of the conversation so far.
      return unmarked(reportContent(report, reader, receiver.powers.runtimes ? 0 : CHARS.notice).markdown);
    });
  };
}
