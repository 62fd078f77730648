/** Everything in a simulated soak: the plugin on its host, and the witness that watches it. */
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import { Faults } from "./faults.ts";
import { UnrulyHost } from "./host.ts";
import { AGENTS } from "./policy-file.ts";
import { NativeSends } from "./native.ts";
import { Reality, SESSIONS } from "./reality.ts";
import { SubAgents } from "./sub-agents.ts";
import { Witness } from "./witness.ts";

const RAM_DISK = "/dev/shm";

export class World extends Reality {
  readonly subAgents = new SubAgents(this);
  readonly nativeSends = new NativeSends(this);
  readonly faults = new Faults(() => this.#die());
  readonly simulation: Simulation;
  readonly host: UnrulyHost;
  readonly witness: Witness;
  #interrupted: Peer[] = [];

  constructor(seed: number) {
    super(seed);
    this.simulation = new Simulation({
      now: () => this.time,
      scratch: existsSync(RAM_DISK) ? RAM_DISK : undefined,
      host: (options) => new UnrulyHost(this, options),
      policy: {
        managed: () => this.managed.read(),
        gateway: () => this.gateway.read(),
        folder: (root) => ({ project: this.projects.get(root)?.read() }),
      },
    });
    this.host = this.simulation.host as UnrulyHost;
    this.witness = new Witness(this);
    while (this.roots.length < SESSIONS) this.roots.push(this.create(AGENTS[this.roots.length % AGENTS.length]!));
  }

  get sessions(): Peer[] {
    return [...this.roots, ...this.subAgents.all];
  }

  someone(): Peer {
    const root = this.roots[this.dice.below(this.active)]!;
    return (this.dice.chance(0.3) && this.dice.pick(this.subAgents.of(root))) || root;
  }

  /** Lets all that an operation set off run its course, starts the plugin again if it crashed, and checks the promises. */
  async settle(): Promise<void> {
    await setImmediate();
    while (this.faults.crashed) {
      this.#recover();
      await setImmediate();
    }
    this.witness.check();
    this.faults.struck = this.host.directory.broken = false;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.simulation[Symbol.dispose]();
    await setImmediate();
    this.witness.disk.close();
    this.faults[Symbol.dispose]();
  }

  #die(): void {
    this.#interrupted = this.sessions.filter((session) => this.host.busy(session));
    this.host.dropRuns();
    this.calls.clear();
  }

  /** The gateway resumes an interrupted turn by itself, under a new id. */
  #recover(): void {
    this.faults.crashed = false;
    this.simulation.restart({ crash: true });
    for (const { id } of this.#interrupted.splice(0)) {
      if (this.dice.chance(0.7)) this.host.beginTurn(id, undefined, { fresh: false });
      else this.subAgents.turnEnded(id);
    }
  }
}
