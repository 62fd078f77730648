/** The sessions, the policy and the clock of a simulated soak as they really are, whatever the plugin believes. */
import type { Mail } from "../../../plugin/mail/mail.ts";
import type { Peer } from "../../../plugin/mail/sessions/directory.ts";
import { peerOf } from "../../../plugin/simulator/fixtures/cast.ts";
import type { Simulation } from "../../../plugin/simulator/simulation.ts";
import { Dice } from "../dice.ts";
import type { Faults } from "./faults.ts";
import type { Layers, Value } from "./oracle.ts";
import { AGENTS, PolicyFile } from "./policy-file.ts";

export const SESSIONS = 6;

/** Small enough that every limit is met often. No deadline is shorter than five minutes. */
const LIMITS = { maxBurst: 6, maxChain: 8, maxQueued: 6, maxHeld: 4, queueExpiry: "30m", idleWatchExpiry: "20m" };

export abstract class Reality {
  abstract readonly faults: Faults;
  abstract readonly simulation: Simulation;
  readonly dice: Dice;
  /** The sessions that are not sub-agents. */
  readonly roots: Peer[] = [];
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
  time = Date.UTC(2030, 0, 1);
  /** How far the clock has moved forward, whatever it was set back by. */
  elapsed = 0;
  /** While it is set, the host behaves. */
  calm = false;
  /** How many of the sessions take part just now. The fewer, the more often their mail crosses. */
  active = SESSIONS;
  /** How many texts have been written. */
  texts = 0;
  #made = 0;

  constructor(seed: number) {
    this.dice = new Dice(seed);
  }

  abstract get sessions(): Peer[];

  abstract someone(): Peer;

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

  /** With the name of a deleted session, the new one has its key too. */
  create(agent: string, name = `s${this.#made}`): Peer {
    const mode = this.dice.pick(["guarded", "guarded", "full"] as const);
    const session = { ...peerOf(name, { agent, project: agent, mode }), sessionId: `session-${this.#made++}` };
    this.simulation.host.directory.add(session);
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
}
