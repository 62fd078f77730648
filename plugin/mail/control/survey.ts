/** What is under way in each open task, and so whether it has finished. */
import { isWaiting } from "../delivery/state.ts";
import type { Run } from "../host.ts";
import type { AuditRow } from "../ledger/audit-table.ts";
import { isHeld, type Message } from "../message.ts";
import type { Place } from "../provenance/place.ts";
import type { Wake } from "../provenance/wakes.ts";
import { underWay } from "../questions/progress.ts";
import { ASKER_GONE } from "../replies/orphans.ts";
import type { Replies } from "../replies/replies.ts";
import type { Watch } from "../replies/watch.ts";
import type { SendPorts } from "../send/ports.ts";
import type { Spent, Task, TaskState } from "../task.ts";
import type { Brake } from "../tasks/brakes.ts";
import { sumOf } from "../tasks/tasks.ts";

/** A task whose log has more entries than this is judged by the last of them. */
export const MAX_STEPS = 1000;

export interface Activity {
  task: Task;
  /** The messages and calls for which anything is left to do. */
  messages: Message[];
  runs: Run[];
  watches: Watch[];
  /** The commands and the like that its turns have left in the background. */
  wakes: Wake[];
}

type Ports = SendPorts & { replies: Replies };

export class Survey {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Oldest first. Its cost grows with what is under way, and not with the log. */
  ofOpenTasks(): Activity[] {
    return this.of(this.#ports.tasks.allOpen());
  }

  of(tasks: Task[]): Activity[] {
    const { provenance, replies } = this.#ports;
    const messages = Map.groupBy(underWay(this.#ports), ({ task }) => task);
    const runs = Map.groupBy(provenance.running(), (run) => provenance.placeOf(run)?.task);
    const watches = Map.groupBy(replies.watches.all(), ({ sources }) => sources.place?.task);
    const wakes = Map.groupBy(provenance.wakes.pending(), ({ sources }) => sources.place?.task);
    return tasks.map((task) => ({
      task,
      messages: messages.get(task.id) ?? [],
      runs: runs.get(task.id) ?? [],
      watches: watches.get(task.id) ?? [],
      wakes: wakes.get(task.id) ?? [],
    }));
  }

  stateOf({ task, messages }: Pick<Activity, "task" | "messages">): TaskState {
    if (task.stopped) return "stopped";
    if (task.ended) return task.ended.failed ? "failed" : "done";
    return messages.some(isHeld) || this.brakeOn({ messages }) ? "waiting" : "working";
  }

  /** The brake that keeps some of its mail or calls waiting. */
  brakeOn({ messages }: Pick<Activity, "messages">): Brake | undefined {
    const waiting = messages.filter((message) => message.status === "queued" && isWaiting(message));
    return waiting.map((message) => this.#ports.tasks.brakeOn(message)).find(Boolean);
  }

  /** What it has used, with the turns that are under way. */
  spentOn({ task, runs }: Activity): Spent {
    return sumOf(task, ...runs.map((run) => this.#ports.provenance.spentBy(run)));
  }

  /** Whether any work goes on in a task, or only any that one of its messages has caused. */
  async goesOn(id: string, cause?: string): Promise<boolean> {
    const task = this.#ports.tasks.get(id);
    return (
      task !== undefined && (this.#isActive(this.of([task])[0]!, cause) || (await this.#awaitsReport(task, cause)))
    );
  }

  /** Ends each task in which nothing goes on any more. */
  async endFinished(): Promise<void> {
    const { store, host, tasks, ledger, confine, background } = this.#ports;
    const quiet = new Map<string, string>();
    for (const activity of this.ofOpenTasks().filter((each) => !this.#isActive(each))) {
      const { task } = activity;
      const waits = await background.attemptAsync("following sub-agents", () => this.#awaitsReport(task));
      if (waits === false) quiet.set(task.id, String(task.subagents));
    }
    if (quiet.size === 0) return;
    const isOver = (activity: Activity): boolean =>
      quiet.get(activity.task.id) === String(activity.task.subagents) && !this.#isActive(activity);
    store.transaction(() => {
      for (const { task } of this.ofOpenTasks().filter(isOver)) {
        const failed = ledger.entries({ task: task.id, limit: MAX_STEPS }).some(isFailure);
        confine.grants.endWith(task.id);
        tasks.change(task.id, () => ({ ended: { at: host.now(), failed } }));
      }
    });
  }

  #isActive({ messages, runs, watches, wakes }: Activity, cause?: string): boolean {
    const { provenance } = this.#ports;
    const places = [
      ...messages,
      ...runs.map((run) => provenance.placeOf(run)),
      ...[...watches, ...wakes].map(({ sources }) => sources.place),
    ];
    return places.some((place) => isAfter(place, cause));
  }

  /** The host gives up on some reports, so it is asked too. */
  async #awaitsReport({ subagents = [] }: Task, cause?: string): Promise<boolean> {
    const { host, directory, provenance } = this.#ports;
    const spawns = subagents
      .filter((child) => !provenance.hasReported(child))
      .map((child) => provenance.spawnOf(child));
    const parents = spawns.flatMap((place) => (isAfter(place, cause) && place?.causes.at(-1)?.by) || []);
    for (const id of new Set(parents)) {
      const parent = await directory.get(id);
      if (parent && (await host.hasDelegatedWork(parent))) return true;
    }
    return false;
  }
}

function isAfter(place: Place | undefined, cause?: string): boolean {
  return !cause || (place?.causes.some(({ id }) => id === cause) ?? false);
}

/** A person's denial and a sender's cancelling are no failures, and nor is an answer that went to a person. */
function isFailure({ event, status, reason, detail }: AuditRow): boolean {
  const isLost = status === "expired" && reason !== "stopped" && detail !== ASKER_GONE.detail;
  return event === "turn-failed" || status === "failed" || status === "dropped" || reason === "chain-limit" || isLost;
}
