/**
 * Carries a turn's chain through a job or a wake that it sets up, so that `maxChain` also stops a loop through jobs.
 */
import type { KeyValueTable } from "../../store/key-value-table.ts";
import type { Core } from "../core.ts";
import type { Run } from "../host.ts";

/** Only this many jobs wait for their first run in one place, and this much of a job's text identifies its run. */
const KEPT = 100;
export const MATCHED_CHARS = 100;

/** The place of every Workboard card, because a card can be given to any agent. */
export const BOARD = "workboard:";

interface Job {
  id: string;
  chain: string;
  /** The task that set it up. */
  task?: string;
  /** The job's text. A job without text, such as a wake, is matched with the next turn that a timer starts. */
  text?: string;
}

export class JobChains {
  readonly #ports: Core;
  readonly #noteChain: (run: Run, chain: string) => void;
  readonly #jobs: KeyValueTable<Job>;

  constructor(ports: Core, noteChain: (run: Run, chain: string) => void) {
    this.#noteChain = noteChain;
    this.#ports = ports;
    this.#jobs = ports.store.table("job-chains", { expires: true });
  }

  /** The job can run in, or wake, this session. */
  add(session: string, { chain, task, text }: Omit<Job, "id">): void {
    const place = placeOf(session);
    const job = { id: this.#ports.host.newId(), chain, task, text: text?.trim().slice(0, MATCHED_CHARS) };
    this.#jobs.put(job, place, job.id);
    for (const old of this.#jobs.all(place).slice(0, -KEPT)) this.#jobs.delete(place, old.id);
  }

  /**
   * A timer has started this run. Only a job's first run joins its chain, so a recurring job's later runs start new
   * ones. It gives the tasks that set up the jobs of which this is the first run.
   */
  noteRun(run: Run, prompt: string): string[] {
    const place = placeOf(run.session);
    const matching = this.#jobs.all(place).filter(({ text = "" }) => prompt.includes(text));
    for (const { chain } of matching) this.#noteChain(run, chain);
    // Jobs with the same text each get their own run. Wakes share one run.
    for (const [text, jobs] of Map.groupBy(matching, (job) => job.text)) {
      for (const { id } of text ? jobs.slice(0, 1) : jobs) this.#jobs.delete(place, id);
    }
    return matching.flatMap(({ task }) => task ?? []);
  }
}

/** A job that runs in its own session has no id yet when it is judged, so all such jobs of an agent share one entry. */
export function placeOf(session: string): string {
  if (/^agent:[^:]+:subagent:workboard-/.test(session)) return BOARD;
  return /^agent:[^:]+:cron:/.exec(session)?.[0] ?? session;
}
