/** With `coldStorage`, the gateway moves old transcripts out of its database, and a read of one throws. */
import type { Address } from "./keys.ts";
import type { SessionSource } from "./source.ts";

/**
 * A source whose cold transcripts can be read. `restore` brings back a session's current transcript. An earlier one
 * stays cold and reads as empty: nothing has been written to it for at least a day.
 */
export function withColdTranscripts(
  source: SessionSource,
  restore: (session: Address) => Promise<unknown>,
): SessionSource {
  return {
    ...source,
    async transcript(session, sessionId) {
      try {
        return await source.transcript(session, sessionId);
      } catch (error) {
        if ((error as { code?: string }).code !== "TRANSCRIPT_COLD") throw error;
        if ((await source.entry(session))?.sessionId !== sessionId) return [];
        await restore(session);
        return source.transcript(session, sessionId);
      }
    },
  };
}
