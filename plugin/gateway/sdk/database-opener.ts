/**
 * Waits until an agent's database is open. A synchronous read of a transcript opens it at once, and so does
 * `chat.history` when it finds inputs that a crash left queued. Either cancels an opening that a turn is waiting for, and
 * so fails that turn. An empty patch changes no session, and waits for that opening or makes its own.
 */
import { LRUCache } from "lru-cache";
import { sdk } from "./sdk.ts";

/** The gateway closes a database after 30 minutes without use, so one that was open this recently still is. */
const STAYS_OPEN_MS = 60_000;

export function databaseOpener(): (session: {
  agentId: string;
  storePath: string;
  sessionKey: string;
}) => Promise<void> {
  const openings = new LRUCache<string, Promise<unknown>>({ max: 1000, ttl: STAYS_OPEN_MS });
  return async (session) => {
    // Releases with an asynchronous read deprecate the patch, and an incognito session's database is in memory.
    const opensAtOnce = sdk.readTranscript === sdk.loadTranscriptEventsSync;
    if (!opensAtOnce || !sdk.patchSessionEntry || sdk.isIncognitoSessionKey(session.sessionKey)) return;
    const { agentId } = session;
    if (!openings.has(agentId)) openings.set(agentId, sdk.patchSessionEntry({ ...session, update: () => null }));
    // A database that cannot be written may still be read, and if it cannot, the read says why.
    await openings.get(agentId)?.catch(() => openings.delete(agentId));
  };
}
