/** What the form of a session's key says, as the gateway reads it. */
import type { Kind } from "./session.ts";

/** For a group chat: its channel and the channel's id for it. */
export function groupOf(key: string): { channel: string; id: string } | undefined {
  const [, channel, id] = /^agent:[^:]+:([^:]+):(?:[^:]+:)?(?:group|channel):(.+?)(?::thread:.+)?$/.exec(key) ?? [];
  return channel && id ? { channel, id } : undefined;
}

/** The kind of a session that is not its agent's main one. */
export function kindOf(key: string, chatType?: string): Kind {
  const prefix = /^agent:[^:]+:(cron(?=:)|hook(?=:)|node(?=[:-]))/.exec(key)?.[1] as Kind | undefined;
  return prefix ?? (groupOf(key) || chatType === "group" || chatType === "channel" ? "group" : "other");
}

export function isSubagentKey(key: string): boolean {
  return /^(agent:[^:]+:)?subagent:/i.test(key);
}

/** For a run of a cron job: the job's key. */
export function cronJobOf(key: string): string | undefined {
  return /^(agent:[^:]+:cron:[^:]+):run:/.exec(key)?.[1];
}
