/** Gateways on simulated hosts, with the real mail, store and remote code, around a real broker. */
import type { Peer } from "../../plugin/mail/sessions/directory.ts";
import type { Message } from "../../plugin/mail/message.ts";
import type { SendRequest } from "../../plugin/mail/send/request.ts";
import { findingsOf, readSettings, Remote } from "../../plugin/remote/index.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";
import { remoteConfigs, startBroker, type TestBroker } from "./broker.ts";
import type { Json } from "./tool-surface.ts";
import { until } from "./until.ts";

export class FleetGateway {
  /** Read at each start. */
  readonly config: Json;
  /** The gateway layer. Assign a new one to change it. */
  policy: object;
  /** How far its clock is ahead. */
  lead = 0;
  readonly simulation: Simulation;
  /** Its first session, named `dev`. */
  readonly dev: Peer;
  remote!: Remote;
  #ticker?: NodeJS.Timeout;

  constructor(config: Json, policy: object) {
    this.config = config;
    this.policy = policy;
    this.simulation = new Simulation({
      seed: config.name,
      now: () => Date.now() + this.lead,
      policy: { gateway: () => ({ reach: "all", ...this.policy }) },
    });
    this.dev = this.session("dev");
  }

  get mail() {
    return this.simulation.mail;
  }

  get host() {
    return this.simulation.host;
  }

  session(name: string, { agent = "main", mode = "guarded", ...more }: Json = {}): Peer {
    const key = `agent:${agent}:${name}`;
    const session = {
      id: key,
      key,
      agent,
      name,
      kind: "other",
      powers: { mode, sandboxed: false, exec: true },
      ...more,
    };
    this.host.directory.add(session);
    return session;
  }

  start(): void {
    this.remote = new Remote(this.mail, readSettings(structuredClone(this.config), "."));
    this.#ticker = setInterval(
      () => this.mail.background.attempt("looking after the mail", () => this.mail.upkeep.tick()),
      1000,
    );
  }

  /** The store closes first, so nothing that was under way gets to finish. */
  async crash(): Promise<void> {
    clearInterval(this.#ticker);
    this.simulation.restart({ crash: true });
    await this.remote.stop({ signOff: false });
  }

  /** How many packets it has turned away since its start, by reason. */
  rejected(): Record<string, number> {
    return Object.fromEntries([...this.remote.state.rejects.counts].map(([reason, { total }]) => [reason, total]));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.crash();
    this.simulation[Symbol.dispose]();
  }

  async restart(): Promise<void> {
    await this.crash();
    this.start();
  }

  send(to: string, text: string, request: Partial<SendRequest> = {}) {
    return this.mail.sender.send({ from: this.dev, to, text, ...request });
  }

  message({ id }: { id: string }): Message {
    return this.mail.messages.get(id)!;
  }

  /** Waits until a message stands as `status` or `status/reason`. */
  async reaches(sent: { id: string }, state: string): Promise<Message> {
    const check = () => {
      const message = this.message(sent);
      if (![message.status, `${message.status}/${message.reason}`].includes(state))
        throw new Error(JSON.stringify(message));
      return message;
    };
    return until(check, { what: `${sent.id} to be ${state}\n${await this.status()}`, everyMs: 10 });
  }

  /** Waits until it lists this session of another gateway as online. */
  async sees(name: string): Promise<Peer> {
    const listed = (session: Peer) => `${session.name}@${session.gateway}` === name && !session.offline;
    return until(() => this.remote.rosters.all().find(listed), {
      what: `${this.config.name} to see ${name}`,
      everyMs: 10,
    });
  }

  prompts(session = this.dev): string {
    return this.host
      .transcript(session.id)
      .flatMap(({ kind, text }) => (kind === "answer" ? [] : text))
      .join("\n");
  }

  /** The texts that a session's model was given, in order, as often as each was. */
  given(session = this.dev): string[] {
    return [...this.prompts(session).matchAll(/<peer-message .*\n([^]*?)\n<\/peer-message/g)].map((match) => match[1]!);
  }

  async status(): Promise<string> {
    return (await findingsOf(this.remote)).map(({ level, text }) => `${level}: ${text}`).join("\n");
  }
}

export interface FleetOptions {
  policy?: object;
  broker?: TestBroker;
  /** Runs for each gateway before it starts. */
  prepare?(gateway: FleetGateway): void;
}

export interface Fleet extends AsyncDisposable {
  broker: TestBroker;
  gateways: FleetGateway[];
}

/** Resolves once each gateway has heard from every other. */
export async function startFleet(
  names: string[],
  { policy = {}, prepare, ...options }: FleetOptions = {},
): Promise<Fleet> {
  const broker = options.broker ?? (await startBroker());
  const gateways = Object.values(remoteConfigs(broker, names)).map((config) => new FleetGateway(config, policy));
  const fleet = {
    broker,
    gateways,
    async [Symbol.asyncDispose]() {
      for (const gateway of gateways) await gateway.crash();
      for (const { simulation } of gateways) simulation[Symbol.dispose]();
      await broker.kill();
    },
  };
  try {
    for (const gateway of gateways) prepare?.(gateway);
    for (const gateway of gateways) gateway.start();
    for (const gateway of gateways) {
      const { rosters, state } = gateway.remote;
      const hasMet = () =>
        [...state.settings.gateways.keys()].every((name) => rosters.isOnline(name) && state.peerKeys.keyOf(name));
      await until(async () => hasMet() || Promise.reject(await gateway.status()), {
        what: "the gateways to meet",
        everyMs: 10,
      });
    }
    return fleet;
  } catch (error) {
    await fleet[Symbol.asyncDispose]();
    throw error;
  }
}
