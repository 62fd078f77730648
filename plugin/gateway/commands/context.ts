import type { Finding } from "../../operator/finding.ts";
import type { OperationContext } from "../../operator/operation.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { ownersOf } from "../channels/owners.ts";
import { whenRunning } from "../service/current-service.ts";
import { mask } from "../sessions/mask.ts";

/** `chat` is the session in which a command was typed, with the words after its name. */
export async function openContext(
  asker: Pick<OperationContext, "by" | "admin">,
  chat: { sessionKey?: string; agentId?: string; args?: string } = {},
): Promise<OperationContext> {
  const service = await whenRunning();
  if (chat.args) for (const listener of service.commandListeners) listener(chat.args);
  const { mail, checks } = service;
  const isOverheard = (): boolean =>
    ownersOf(service.directory.config()).chats.some(({ historySetting }) => historySetting);
  return { ...asker, mail, checks, mask, here: service.sessionId(chat), isOverheard };
}

/** The result of `status` when there is no service to ask. `error` is that of `openContext`. */
export function statusWhileDown(error: unknown): object {
  const fix = "Correct that, and restart the gateway. Until then, the gateway's session tools are blocked.";
  const finding: Finding = { part: "service", level: "error", text: messageOf(error), fix };
  return { ok: false, revision: "none", layers: [], findings: [finding] };
}
