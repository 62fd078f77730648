/** Everything in a simulated soak: the plugin on its host, and the sessions, policy and clock as they really are. */
import { existsSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import type { Mail } from "../../../plugin/mail/mail.ts";
import { peerOf } from "../../../plugin/simulator/fixtures/cast.ts";
import { Simulation } from "../../../plugin/simulator/simulation.ts";
import { Dice } from "../dice.ts";
import { Faults } from "./faults.ts";
import { UnrulyHost } from "./host.ts";
import type { Layers, Value } from "./oracle.ts";
import { AGENTS, PolicyFile } from "./policy-file.ts";
import { NativeSends } from "./native.ts";
import { SubAgents } from "./sub-agents.ts";
import { Witness } from "./witness.ts";

const SESSIONS = 6;
const RAM_DISK = "/dev/shm";

/** Small enough that every limit is met often. No deadline is shorter than five minutes. */
const LIMITS = { maxBurst: 6, maxChain: 8, maxQueued: 6, maxHeld: 4, queueExpiry: "30m", idleWatchExpiry: "20m" };

export class World {
  readonly dice: Dice;
  /** The sessions that are not sub-agents. */
  readonly roots: Peer[] = [];
  readonly subAgents = new SubAgents(this);
  readonly nativeSends = new NativeSends(this);
  /** Those deleted since the last rest. The final answer of one may still be on its way. */
  readonly deleted: Peer[] = [];
  readonly managed = new PolicyFile();
  readonly gateway = new PolicyFile({
    visibility: "all",
    reach: "all",
    limits: LIMITS,
    subagents: { alsoAllow: ["peers_send"] },
  });
  /** By folder. Each agent has one. */
  readonly projects = new Map(AGENTS.map((agent) => [`/${agent}`, new PolicyFile()]));
  readonly sessionLayers = new WeakMap<Peer, Value | undefined>();
  /** For each session in a tool call that waits for a reply, what aborts the call. */
  readonly calls = new Map<string, AbortController>();
  readonly faults = new Faults(() => this.#die());
  readonly simulation: Simulation;
  readonly host: UnrulyHost;
  readonly witness: Witness;
  time = Date.UTC(2030, 0, 1);
  /** How far the clock has moved forward, whatever it was set back by. */
  elapsed = 0;
  /** While it is set, the host behaves. */
  calm = false;
  /** How many of the sessions take part just now. The fewer, the more often their mail crosses. */
  active = SESSIONS;
  /** How many texts have been written. */
  texts = 0;
  #interrupted: Peer[] = [];
  #made = 0;

  constructor(seed: number) {
    this.dice = new Dice(seed);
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

  get mail(): Mail {
    return this.simulation.mail;
  }

  get files(): PolicyFile[] {
    return [this.managed, this.gateway, ...this.projects.values()];
  }

  session(id: string): Peer | undefined {
    return this.sessions.find((session) => session.id === id);
  }

  /** Whether this very session is still there, and not another under its key. */
  exists(session?: Peer): boolean {
    return session !== undefined && this.session(session.id) === session;
  }

  someone(): Peer {
    const root = this.roots[this.dice.below(this.active)]!;
    return (this.dice.chance(0.3) && this.dice.pick(this.subAgents.of(root))) || root;
  }

  /** With the name of a deleted session, the new one has its key too. */
  create(agent: string, name = `s${this.#made}`): Peer {
    const mode = this.dice.pick(["guarded", "guarded", "full"] as const);
    const session = { ...peerOf(name, { agent, project: agent, mode }), sessionId: `session-${this.#made++}` };
    this.host.directory.add(session);
    return session;
  }

  layersOver(peer: Peer): Layers {
    const session = { document: { crossSessionInbound: this.sessionLayers.get(peer) } };
    return { managed: this.managed, session, gateway: this.gateway, project: this.projects.get(peer.root!)! };
  }

  moveClock(ms: number): void {
    this.time += ms;
    this.elapsed += Math.max(0, ms);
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
