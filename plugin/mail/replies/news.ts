/** What a session's model is to hear with its next turn. News never starts a turn. */
import { asText } from "../text/envelope.ts";
import type { Mail } from "../mail.ts";
import type { Message } from "../message.ts";
import { plainLine } from "../text/plain-text.ts";
import { receiptOf } from "../text/receipt.ts";

const MAX_LINES = 20;

export interface News {
  id: string;
  line: string;
}

/** Tells a sender that its message ended undelivered. */
export function leaveNews(mail: Mail, message: Message): void {
  if (message.from.gateway || !message.from.key || message.notice) return;
  const { id, status, reason, next } = receiptOf(message);
  const line = `Your message ${id} to ${quoted(message.to.name)} ended as ${status} (${reason}). ${next}`;
  mail.store.news.put({ id, line }, message.from.id, id);
}

export function newsText(news: News[]): string {
  const lines = news.slice(0, MAX_LINES).map(({ line }) => `[peers] ${asText(line)}`);
  const rest = news.length - lines.length;
  if (rest > 0) lines.push(`[peers] ${rest} more of your messages ended undelivered. peers_status gives each receipt.`);
  return lines.join("\n");
}

export function quoted(name: string): string {
  return JSON.stringify(plainLine(name, 80));
}
