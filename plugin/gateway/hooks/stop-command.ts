/** In a chat, the gateway's `/stop` ends the tasks of its session even if that session is in no turn. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Task } from "../../mail/task.ts";
import { ownersOf } from "../channels/owners.ts";
import { sdk } from "../sdk/sdk.ts";
import { running } from "../service/current-service.ts";

export function registerStopCommand(api: OpenClawPluginApi): void {
  api.on("message_received", async ({ content, senderId }, context) => {
    const service = running();
    if (!service || !sdk.isAbortRequestText?.(content)) return;
    const { mail, directory } = service;
    await mail.background.attemptAsync("following a stop", async () => {
      const session = service.sessionId(context);
      const sender = `${context.channelId}:${senderId}`;
      // The hook is not told whether the sender may use commands, so a guest stops only what strangers began there.
      const isOwner = ownersOf(directory.config()).chats.some(({ owner }) => owner === sender);
      const may = ({ origin }: Task): boolean => isOwner || (origin.by === "stranger" && origin.session.id === session);
      if (session) await mail.control.stopFor(session, `${sender} via /stop`, may);
    });
  });
}
