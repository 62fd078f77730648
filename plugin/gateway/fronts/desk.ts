import type { Desk } from "../../operator/operation.ts";
import { mask } from "../directory/mask.ts";
import { whenRunning } from "../running.ts";

/** `chat` is the session in which a command was typed. */
export async function openDesk(by: string, chat: { sessionKey?: string; agentId?: string } = {}): Promise<Desk> {
  const service = await whenRunning();
  return { mail: service.mail, checks: service.checks, mask, by, here: service.sessionId(chat) };
}
