/** One gateway's mail, policy and store, all real, on a simulated host. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { isInFlight, placementOf } from "../mail/delivery/state.ts";
import { Mail } from "../mail/mail.ts";
import type { HostSettings } from "../policy/policy.ts";
import { inlineSources, type InlineDocuments } from "../policy/sources.ts";
import { PolicyStack } from "../policy/stack.ts";
import { SimulatedClock } from "./clock.ts";
import { SimulatedHost } from "./host.ts";

/** How often the gateway's service looks after the mail. */
const TICK_MS = 1000;

export interface SimulationOptions {
  policy?: InlineDocuments;
  hostSettings?: HostSettings | (() => HostSettings);
  /** Decides the ids. Simulations that exchange mail need different seeds. */
  seed?: string;
  /** Takes the place of the simulated clock. The caller then calls `tick`, and never `advance`. */
  now?: () => number;
  /** Makes a host that behaves otherwise. */
  host?(...options: ConstructorParameters<typeof SimulatedHost>): SimulatedHost;
  /** The parent folder of the store's temporary folder. */
  scratch?: string;
  /** Called with the first `Mail`, and with the new one after each restart. */
  onStart?(mail: Mail<PolicyStack>): void;
}

/**
 * @example
 * using simulation = new Simulation({ policy: { gateway: () => ({ reach: "all" }) } });
 * simulation.host.directory.add(ops);
 * await simulation.mail.sender.send({ to: ops, text: "hello" });
 * await simulation.advance(60_000);
 */
export class Simulation {
  readonly clock = new SimulatedClock();
  readonly host: SimulatedHost;
  /** The store's file. */
  readonly file: string;
  mail: Mail<PolicyStack>;
  readonly #options: SimulationOptions;
  readonly #folder: string;

  constructor(options: SimulationOptions = {}) {
    const { now = this.clock.now, seed = "", scratch = tmpdir() } = options;
    this.#options = options;
    this.#folder = mkdtempSync(join(scratch, "peers-simulation-"));
    this.file = join(this.#folder, "peers.sqlite");
    const wiring = { now, seed, mail: () => this.mail };
    this.host = options.host?.(wiring) ?? new SimulatedHost(wiring);
    this.mail = this.#start();
  }

  /** Reopens the store. Runs go on, as over a config reload, unless it is a `crash`. */
  restart({ crash = false } = {}): void {
    this.mail.stop();
    if (crash) this.host.dropRuns();
    this.mail = this.#start();
  }

  /** Does one round of the service's upkeep, and waits for all that follows from it. */
  async tick(): Promise<void> {
    this.mail.background.attempt("looking after the mail", () => this.mail.upkeep.tick());
    await this.settled();
    await this.carryNativeSends();
    this.mail.background.start("following native sends", () => this.mail.native.settle());
    await this.settled();
  }

  /** Does the gateway's part for each message that was handed off to it. */
  async carryNativeSends(): Promise<void> {
    for (const message of this.mail.messages.open()) {
      if (message.status !== "handed-off" || placementOf(message).run) continue;
      this.mail.background.start("carrying a native send", () => this.host.carry(message));
      await this.settled();
    }
  }

  /** A tick after a change to a session, which the gateway would have reported. */
  async reconsider(): Promise<void> {
    await this.mail.background.attemptAsync("judging waiting mail again", () => this.mail.upkeep.reconsider());
    await this.tick();
  }

  /** Nothing here waits for real time or I/O, so all is done by the event loop's next round. */
  async settled(): Promise<void> {
    await this.mail.background.settled();
    await setImmediate();
  }

  /** Moves the clock, with a stop wherever something falls due. */
  async advance(ms: number, atEachStop?: () => Promise<void>): Promise<void> {
    const end = this.clock.now() + ms;
    while (this.clock.now() < end) {
      this.clock.moveToward(this.#dueTimes().reduce((a, b) => Math.min(a, b), end));
      await this.tick();
      await atEachStop?.();
    }
  }

  [Symbol.dispose](): void {
    this.mail.stop();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #dueTimes(): number[] {
    const now = this.clock.now();
    const { messages, replies } = this.mail;
    const times = messages.unsettled().flatMap((message) => {
      const { deadline, retryAt, to } = message;
      const isAsked = isInFlight(message) || message.reply?.state === "working";
      const awaitsHost = isAsked && this.host.ready() && !this.host.busy(to) && !this.host.directory.broken;
      return [deadline, retryAt, awaitsHost ? now + TICK_MS : undefined];
    });
    return [...times, ...replies.watches.all().map(({ deadline }) => deadline)].filter(
      (time): time is number => time !== undefined && time > now,
    );
  }

  #start(): Mail<PolicyStack> {
    const { policy: documents = {}, hostSettings = { agentToAgent: true } } = this.#options;
    const sources = inlineSources(documents);
    const host = typeof hostSettings === "function" ? hostSettings : () => hostSettings;
    const mail = new Mail({
      file: this.file,
      host: this.host,
      policy: (memory) => new PolicyStack({ sources, memory, host }),
    });
    this.#options.onStart?.(mail);
    return mail;
  }
}
