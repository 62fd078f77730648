/** Posts an assistant's final text as the gateway posts its ordinary replies: with Markdown, links and attachments. */
import { basename } from "node:path";
import type { Author } from "../../mail/outbox/announcer.ts";
import type { ChatAddress } from "../../mail/sessions/chat-address.ts";
import { asCode, plainLine } from "../../mail/text/plain-text.ts";
import { prepareReply } from "../sdk/replies.ts";
import type { Service } from "../service/service.ts";

/**
 * The words go first, and each attachment is a post of its own, so a file that cannot be sent costs only itself. If it
 * rejects, the caller can try again under the same key, and nothing is posted twice.
 */
export async function postReply(
  { api, context, directory, mail, posts }: Service,
  key: string,
  route: ChatAddress,
  text: string,
  { session: author, run }: Author,
): Promise<unknown> {
  const replyContext = { runtime: api.runtime, config: directory.config(), stateDir: context.stateDir, author, route };
  const reply = await mail.background.attemptAsync("preparing a reply", async () =>
    prepareReply(replyContext, { text, ...(await directory.transcripts.directives(author, run)) }),
  );
  if (!reply) return posts.text(key, route, text);

  if (reply.words) await posts.batch(key, route, reply.words);
  const failures: string[] = [];
  for (const [index, attachment] of reply.attachments.entries()) {
    const posted = await mail.background.attemptAsync("attaching a file", async () =>
      posts.batch(`${key} attachment ${index}`, route, await attachment.prepare()),
    );
    if (!posted || posted.error)
      failures.push(`⚠️ ${asCode(plainLine(basename(attachment.source), 100))} could not be attached.`);
  }
  return failures.length > 0 && posts.once(`${key} failures`, route, { markdown: failures.join("\n") });
}
