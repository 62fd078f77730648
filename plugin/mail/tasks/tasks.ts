/** The one writer of tasks: how each began, who has a part in it, what it has cost, and whether it may go on. */
import { UNKNOWN_TASK, type TaskFacts } from "../../policy/session.ts";
import type { Core } from "../core.ts";
import type { Run } from "../host.ts";
import type { Address } from "../message.ts";
import type { Place } from "../provenance/place.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { inChain } from "../provenance/sources.ts";
import type { Origin, Spent, Task } from "../task.ts";
import { Brakes, type Brake } from "./brakes.ts";

const MAX_REQUEST_CHARS = 4000;
/** A task lists this many sessions, sub-agents and the like. Beyond that, the earliest are left out. */
export const MAX_LISTED = 500;

/** Who begins a task, if it is new. */
export interface Beginner {
  session: Address;
  /** The run whose turn asks. Without one, `origin` says how the task began. */
  run?: Run;
  origin?: Origin;
}

/** A task as it is stored, or as it would be. */
export interface Opened {
  task: Task;
  /** Stores it, with these further sessions. Call it in the commit of the work. */
  keep: (sessions: Address[], changes?: Partial<Task>) => void;
}

type Ports = Core & { provenance: Provenance };

export class Tasks {
  readonly brakes: Brakes;
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.brakes = new Brakes(ports);
  }

  get(id: string): Task | undefined {
    return this.#ports.store.tasks.get(id);
  }

  /** The request with which it began, for as long as texts are kept. */
  requestOf(id: string): string | undefined {
    return this.#ports.store.tasks.text(id);
  }

  /** Oldest first. */
  allOpen(): Task[] {
    return this.#ports.store.tasks.open();
  }

  /** Newest first. */
  latest(since: number, limit: number): Task[] {
    return this.#ports.store.tasks.latest(since, limit);
  }

  /** The task with this id, which is new unless it is stored. This writes nothing. */
  open(id: string, { session, run, origin: given }: Beginner): Opened {
    const { store, host, provenance } = this.#ports;
    const stored = this.get(id);
    const { text, ...origin } = stored?.origin ?? (run ? undefined : given) ?? host.originOf(session.id, run?.id);
    const blank = { sessions: [session], marks: run ? [...provenance.marksOf(run)] : [], modelCalls: 0, tools: {} };
    const task = stored ?? { id, at: host.now(), origin: { ...origin, session }, ...blank };
    const keep: Opened["keep"] = (sessions, changes) => {
      const current = this.get(id) ?? task;
      const all = [...new Map([...current.sessions, ...sessions].map((one) => [one.id, one])).values()];
      const kept = { ...current, sessions: all.slice(-MAX_LISTED), ended: undefined, ...changes };
      if (!stored || JSON.stringify(kept) !== JSON.stringify(current))
        store.tasks.put(kept, text?.slice(0, MAX_REQUEST_CHARS));
      if (run && !stored && !provenance.placeOf(run)) provenance.beginTask(run, id);
    };
    return { task, keep };
  }

  /** What rules see of a task. A run that writes for it brings the marks of its own task too. */
  factsOf({ origin, marks }: Task, run?: Run): TaskFacts {
    const { provenance } = this.#ports;
    const place = provenance.placeOf(run);
    const own = run ? [...provenance.marksOf(run), ...((place && this.get(place.task)?.marks) ?? [])] : [];
    return { by: origin.by, marks: [...new Set([...marks, ...own])].sort() };
  }

  /** The same for whatever a session would send now. */
  factsNow(session: Address): TaskFacts {
    const { provenance } = this.#ports;
    const run = provenance.current(session.id);
    const place = provenance.placeOf(run);
    if (place && !this.get(place.task)) return UNKNOWN_TASK;
    return this.factsOf(this.open(place?.task ?? "", { session, run }).task, run);
  }

  /** A session is about to take in text with these marks: in its turn's task, and in the `given` one. A fault is thrown. */
  noteMarks(session: string, names: string[], given?: string): void {
    const { provenance } = this.#ports;
    if (names.length === 0) return;
    const run = provenance.current(session);
    for (const name of run ? names : []) provenance.marksOf(run!).add(name);
    for (const id of new Set([given, provenance.placeOf(run)?.task])) {
      const marks = id && this.get(id)?.marks;
      if (marks && !names.every((name) => marks.includes(name)))
        this.change(id, () => ({ marks: [...new Set([...marks, ...names])] }));
    }
  }

  /** The place of a session's turn. If the turn has none, a task begins in it. */
  begin(session: Address, joining: Address[] = []): Place {
    const { store, host, provenance } = this.#ports;
    const run = provenance.current(session.id);
    const place = provenance.placeOf(run) ?? { task: host.newId(), causes: [] };
    store.transaction(() => this.open(place.task, { session, run }).keep(joining));
    return place;
  }

  /** The turn of `parent` has spawned a sub-agent. With `startsChain`, policy has judged that spawn. */
  noteSpawn(parent: Address, child: Address, { startsChain = false } = {}): void {
    const { host, provenance } = this.#ports;
    const run = provenance.current(parent.id);
    if (!run) return;
    try {
      const { task } = this.begin(parent, [child]);
      this.change(task, ({ subagents }) => ({ subagents: withItem(subagents, child.id) }));
    } finally {
      const sources = provenance.sourcesOfRun(run);
      const isNew = startsChain && sources.chains.length === 0;
      provenance.noteSpawn(run, child.id, isNew ? inChain(sources, host.newId()) : sources);
    }
  }

  /** It does nothing for a task that has been pruned. */
  change(id: string, changesTo: (task: Task) => Partial<Task>): void {
    const task = this.get(id);
    if (task) this.#ports.store.tasks.put({ ...task, ...changesTo(task) });
  }

  /** Whether a person has stopped the task, or a sender has cancelled a message that led to this place. */
  isStopped(place?: Place): boolean {
    const { stopped, cancelled = [] } = (place && this.get(place.task)) ?? {};
    return stopped !== undefined || (place?.causes.some(({ id }) => cancelled.includes(id)) ?? false);
  }

  /** Whether a run must do nothing more. The turn of the person who asked goes on, though it can hand nothing over. */
  stopsRun(run?: Run): boolean {
    const { provenance } = this.#ports;
    const place = provenance.placeOf(run);
    return this.isStopped(place) && !(provenance.isFirstOfTask(run!) && this.get(place!.task)!.origin.isPerson);
  }

  /** Why a message or a call must wait although policy lets it through. A person's own message never does. */
  brakeOn({ task, fromPerson }: { task: string; fromPerson?: boolean }): Brake | undefined {
    return fromPerson ? undefined : this.brakes.on(task);
  }

  /** The host reports the tokens of one attempt at a run, before or after the run's end. */
  noteTokens(run: Run, tokens: number): void {
    const { provenance } = this.#ports;
    const spent = provenance.spentBy(run);
    spent.tokens = (spent.tokens ?? 0) + tokens;
    if (provenance.current(run.session)?.id !== run.id) this.charge(run, { failed: true });
  }

  /** Adds what an ended run has used to its task. A run that `failed` may have called no model. */
  charge(run: Run, { failed }: { failed: boolean }): void {
    const { store, provenance } = this.#ports;
    const place = provenance.placeOf(run);
    if (!place) return;
    const spent = provenance.spentBy(run);
    const { modelCalls, tokens, tools } = spent;
    const charged = provenance.isFirstOfTask(run) ? 0 : (tokens ?? 0);
    const isUnmetered = tokens === undefined && (modelCalls > 0 || !failed);
    store.transaction(() => {
      this.brakes.charge(charged);
      this.change(place.task, (task) => ({
        ...sumOf(task, { modelCalls, tokens, tools }),
        charged: (task.charged ?? 0) + charged,
        unmetered: isUnmetered
          ? withItem(task.unmetered, run.id)
          : task.unmetered?.filter((id) => tokens === undefined || id !== run.id),
      }));
    });
    Object.assign(spent, { modelCalls: 0, tokens: undefined, tools: {} });
  }
}

export function sumOf(...all: Spent[]): Spent {
  const tools: Spent["tools"] = {};
  for (const [tool, calls] of all.flatMap((each) => Object.entries(each.tools)))
    tools[tool] = (tools[tool] ?? 0) + calls;
  const sum = (figures: number[]): number => figures.reduce((a, b) => a + b, 0);
  const reported = all.flatMap(({ tokens }) => tokens ?? []);
  const tokens = reported.length > 0 ? sum(reported) : undefined;
  return { modelCalls: sum(all.map(({ modelCalls }) => modelCalls)), tokens, tools };
}

export function withItem(list: string[] = [], item: string): string[] {
  return [...new Set([...list, item])].slice(-MAX_LISTED);
}
