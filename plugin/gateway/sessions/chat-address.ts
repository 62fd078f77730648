import type { ChatAddress } from "../../mail/sessions/chat-address.ts";

/** The gateway's own interfaces, which show a session's turns without any post. */
const INTERNAL_CHANNELS = ["webchat", "heartbeat", "cron", "webhook", "voice", "sessions_send"];

/** The chat that one of the gateway's delivery contexts names, if it is one that can be posted to. */
export function routeOf({ channel, to, accountId, threadId }: Partial<ChatAddress> = {}): ChatAddress | undefined {
  return channel && to && !INTERNAL_CHANNELS.includes(channel) ? { channel, to, accountId, threadId } : undefined;
}
