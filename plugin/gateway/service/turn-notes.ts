/** What one hook of a run must tell a later one. It is kept apart from the service, which may be down or without a store. */
import { LRUCache } from "lru-cache";
import type { Origin } from "../../mail/task.ts";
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
  /** The words that it was given, without what the gateway and plugins put around them. */
  request?: string;
  /** How a task would begin in it. */
  origin?: Origin;
  /** Why the run should not have begun, on a runtime that lets no plugin stop one. None of its calls may run. */
  refusal?: string;
  senderIsOwner?: boolean;
  /** On Codex: the gateway's tools that it has. */
  codexTools?: string[];
  /** On Codex: the calls that have passed, and that will be reported again. */
  passedOnce?: Set<string>;
  /** The hook that judged its start. On Codex that is the one for its prompt. */
  judgedBy?: "gate" | "prompt";
  /** The tasks that set up the jobs of which it is the first run. */
  setUpIn?: string[];
}

const notes = shared("runs", () => new LRUCache<string, RunNote>({ max: MAX_RUNS }));

export function noteRun(run: string | undefined, note: RunNote): void {
  if (run !== undefined) notes.set(run, { ...notes.get(run), ...note });
}

/** Where the plugin is not told how a run began, it knows only who was last given the session's tools. */
export function callerOf(session: string): string {
  return `the caller of ${session}`;
}

export function noteOf(run: string | undefined): RunNote | undefined {
  return run === undefined ? undefined : notes.get(run);
}
