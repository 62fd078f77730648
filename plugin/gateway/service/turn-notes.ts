/** What one hook of a run must tell a later one. It is kept apart from the service, which may be down or without a store. */
import { LRUCache } from "lru-cache";
import { shared } from "../sdk/shared.ts";
import type { Provenance } from "../sessions/origin.ts";

const MAX_RUNS = 2000;

interface RunNote {
  /** A CLI backend gives this only to `before_prompt_build`. */
  provenance?: Provenance;
  /** A person started the run. */
  fromPerson?: boolean;
  /** Another session started the run, and a fault kept the plugin from recording what it was given. */
  unfollowed?: boolean;
}

const notes = shared("runs", () => new LRUCache<string, RunNote>({ max: MAX_RUNS }));

export function noteRun(run: string | undefined, note: RunNote): void {
  if (run !== undefined) notes.set(run, note);
}

export function noteOf(run: string | undefined): RunNote | undefined {
  return run === undefined ? undefined : notes.get(run);
}
