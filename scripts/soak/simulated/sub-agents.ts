/** Sub-agents as the gateway runs them. Each works on its task, and its report then starts a turn in its parent. */
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { agentsBehind } from "./letter.ts";
import type { HostedWorld } from "./host.ts";

const MAX_CHILDREN = 2;

export interface Task {
  child: Peer;
  /** The agents whose words its report may repeat. */
  heard: string[];
  state: "running" | "reported" | "read";
  /** A fault struck as the plugin noted the spawn. The plugin may then refuse the sub-agent's sends, until it has seen one of its turns end. */
  unnoted?: boolean;
}

export class SubAgents {
  /** Oldest first. */
  tasks: Task[] = [];
  readonly #world: HostedWorld;

  constructor(world: HostedWorld) {
    this.#world = world;
  }

  get all(): Peer[] {
    return this.tasks.map(({ child }) => child);
  }

  get reports(): Task[] {
    return this.tasks.filter(({ state }) => state === "reported");
  }

  get hasUnnotedTask(): boolean {
    return this.tasks.some(({ unnoted }) => unnoted);
  }

  of(parent: Peer): Peer[] {
    return this.all.filter((child) => child.parent === parent);
  }

  owesReport(child: Peer): boolean {
    return this.tasks.some((task) => task.child === child && task.state !== "read");
  }

  /** As `gateway/guard/arrivals.ts` follows a spawn. */
  spawn(parent: Peer): void {
    const { host, mail, witness, calls, faults } = this.#world;
    const spawnedIn = host.turnOf(parent.id);
    const isFull = this.of(parent).filter((child) => this.owesReport(child)).length >= MAX_CHILDREN;
    if (!spawnedIn || parent.parent || calls.has(parent.id) || isFull) return;
    const { powers, agent } = parent;
    const child = Object.assign(this.#world.create(agent), { parent, role: "leaf" as const, powers });
    const heard = [...spawnedIn.heard, ...agentsBehind(witness.read.get(parent.id))];
    const task: Task = { child, heard, state: "running" };
    this.tasks.push(task);
    witness.answers.spawned(spawnedIn, child);
    task.unnoted = !host.inTurn(parent.id, (run) => (mail.provenance.noteSpawn(run, child.id), true));
    if (task.unnoted) witness.answers.excuseTurn(spawnedIn);
    if (faults.crashed) return this.turnEnded(child.id);
    host.beginTurn(child.id, undefined, { heard, follow: (run) => mail.provenance.noteTask(run) });
  }

  /** A sub-agent reports when its first turn ends, however that turn went. */
  turnEnded(session: string): void {
    const task = this.tasks.find(({ child, state }) => child.id === session && state === "running");
    if (!task) return;
    task.state = "reported";
    task.heard.push(...agentsBehind(this.#world.witness.read.get(session)));
  }

  readNextReport(): void {
    const { host, mail } = this.#world;
    const task = this.reports.find(({ child }) => !host.busy(child.parent!));
    if (!task) return;
    const { child, heard } = task;
    task.state = "read";
    host.beginTurn(child.parent!.id, undefined, {
      heard,
      reportOf: child,
      follow(run) {
        mail.provenance.noteReport(run, child.id);
        mail.questions.takeUpReport(run, child.id);
      },
    });
  }

  forget(parent: Peer): void {
    this.tasks = this.tasks.filter(({ child }) => child.parent !== parent);
  }

  /** For when none is at work. */
  removeAll(): void {
    this.#world.deleted.push(...this.all);
    for (const { child } of this.tasks.splice(0)) this.#world.host.deleteSession(child.id);
  }
}
