import { once, type EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** Waits for an event, or until the time is up. */
export async function waitFor(emitter: EventEmitter, event: string, ms: number): Promise<void> {
  const over = new AbortController();
  await Promise.race([once(emitter, event, { signal: over.signal }), sleep(ms, undefined, { signal: over.signal })]);
  over.abort();
}
