/**
 * Reads transcripts without failing anyone's turn. A synchronous read opens the agent's database at once, and so cancels
 * an opening that a turn is waiting for. An empty patch changes no session, and waits for that opening or makes its own.
 */
import { LRUCache } from "lru-cache";
import { sdk, type Sdk } from "./sdk.ts";

/** The gateway closes a database after 30 minutes without use, so one that was open this recently still is. */
const STAYS_OPEN_MS = 60_000;

export function transcriptReader(): Sdk["readTranscript"] {
  const openings = new LRUCache<string, Promise<unknown>>({ max: 1000, ttl: STAYS_OPEN_MS });
  return async ({ sessionId, ...session }) => {
    // Releases with an asynchronous read deprecate the patch, and an incognito session's database is in memory.
    const opensAtOnce = sdk.readTranscript === sdk.loadTranscriptEventsSync;
    if (opensAtOnce && sdk.patchSessionEntry && !sdk.isIncognitoSessionKey(session.sessionKey)) {
      const { agentId } = session;
      if (!openings.has(agentId)) openings.set(agentId, sdk.patchSessionEntry({ ...session, update: () => null }));
      // A database that cannot be written may still be read, and if it cannot, the read says why.
      await openings.get(agentId)?.catch(() => openings.delete(agentId));
    }
    return sdk.readTranscript({ ...session, sessionId });
  };
}
