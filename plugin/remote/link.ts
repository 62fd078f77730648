/** The work of one connection, from its start to its first fault. A new link picks everything up from the store. */
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import type { JsMsg } from "@nats-io/jetstream";
import { Background } from "../mail/background.ts";
import { describeFault, type Broker } from "./broker.ts";
import { Codec } from "./codec.ts";
import { DirectoryLink } from "./directory-link.ts";
import { Inbox } from "./inbox.ts";
import { Intake } from "./intake.ts";
import { Outbox } from "./outbox.ts";
import type { Rosters } from "./rosters.ts";
import type { RemoteState } from "./state.ts";
import { verifyPacket } from "./wire.ts";

const TICK_MS = 1000;
/** Two gateways of one name can both get in while one of them sleeps, or the cluster is split. */
const CLAIM_MS = 10_000;

export class Link {
  /** For each gateway that nothing can be published to just now, why. */
  readonly blocked = new Map<string, string>();
  readonly broker: Broker;
  readonly directory: DirectoryLink;
  readonly #state: RemoteState;
  readonly #rosters: Rosters;
  readonly #codec: Codec;
  readonly #intake: Intake;
  readonly #outboxes = new Map<string, Outbox>();
  /** Each link has its own tasks, so that a flush which hangs on a lost connection does not hold up the next link. */
  readonly #background = new Background((doing, error) => this.#state.mail.host.warn(doing, error));
  /** The id of each gateway's latest roster. */
  readonly #rosterIds = new Map<string, string>();
  readonly #ended = new AbortController();

  constructor(state: RemoteState, broker: Broker, rosters: Rosters) {
    this.#state = state;
    this.broker = broker;
    this.#rosters = rosters;
    this.#ended.signal.addEventListener("abort", () => this.#background.stop());
    this.#codec = new Codec(state, broker.partBytes);
    this.directory = new DirectoryLink(state, broker, this.#codec, (...entry) =>
      this.#guard(() => this.#takeEntry(...entry)),
    );
    const inbox = new Inbox(state, this.#codec, (gateway, id) => this.sendReceipt(gateway, id));
    this.#intake = new Intake(state, inbox, this.#ended.signal);
  }

  /** Rejects with what ended it. */
  async run(): Promise<void> {
    const { settings, peerKeys } = this.#state;
    const gateways = [...settings.gateways.keys()];
    try {
      peerKeys.onChange = (gateway) => {
        this.directory.wake();
        this.#outboxes.get(gateway)?.recheck();
        this.flush(gateway);
      };
      // A gateway may have announced a new key since the last connection, and deleted the one that is stored here.
      await new Promise<void>((onRead) => void this.directory.run(this.#ended.signal, onRead));
      for (const gateway of gateways) {
        this.#outboxes.set(gateway, new Outbox(this.#state, this.broker, this.#codec, gateway));
      }
      for (const gateway of gateways) this.flush(gateway);
      await Promise.race([
        this.broker.closed(),
        this.broker.consume(settings.name, (packet) => this.#receive(packet)),
        this.#every(CLAIM_MS, () => this.broker.claimName()),
        this.#every(TICK_MS, () => this.#goOn()),
      ]);
      throw new Error("the connection was closed");
    } finally {
      this.#ended.abort();
      this.#rosters.disconnected();
    }
  }

  async signOff(): Promise<void> {
    this.#ended.abort();
    await Promise.race([this.directory.signOff().catch(() => {}), sleep(1000, undefined, { ref: false })]);
  }

  sendReceipt(gateway: string, id: string): void {
    this.#outboxes.get(gateway)?.addReceipt(id);
    this.flush(gateway);
  }

  /** Safe to call at any time, and as often as wanted. */
  flush(gateway: string): void {
    const outbox = this.#outboxes.get(gateway);
    if (outbox) this.#inBatches("publishing mail", () => this.#drain(gateway, outbox), gateway);
  }

  /** It waits for the rest of this turn of the event loop, so that what comes in a row is handled together. */
  #inBatches(doing: string, work: () => Promise<void>, key?: string): void {
    const start = async (): Promise<void> => {
      await setImmediate();
      if (!this.#ended.signal.aborted) await work();
    };
    this.#background.singleFlight(doing, start, key);
  }

  async #drain(gateway: string, outbox: Outbox): Promise<void> {
    try {
      await outbox.flush();
      this.blocked.delete(gateway);
    } catch (error) {
      this.blocked.set(gateway, describeFault(error));
    }
  }

  #goOn(): void {
    this.#takeInHand();
    const addressed = this.#state.mail.messages.open().flatMap(({ to }) => to.gateway ?? []);
    for (const gateway of new Set([...addressed, ...this.blocked.keys()])) this.flush(gateway);
  }

  #receive(packet: JsMsg): void {
    if (this.#ended.signal.aborted) return;
    this.#intake.add(packet);
    this.#takeInHand();
  }

  #takeInHand(): void {
    this.#inBatches("taking packets from the broker", () => this.#intake.takeAll());
  }

  /** A gateway that has reconnected may now list a key that it rejected before, so mail for it is checked again. */
  async #takeEntry(packet: Uint8Array, to: string, ageMs: number): Promise<void> {
    const header = await this.#rosters.take(
      verifyPacket(packet, to, this.#state.settings.gateways),
      ageMs,
      this.#codec,
    );
    if (!header) return;
    const { from, id } = header;
    if ((this.#rosterIds.get(from) ?? id) !== id) this.#outboxes.get(from)?.recheck();
    this.#rosterIds.set(from, id);
  }

  async #guard(work: () => Promise<void>): Promise<void> {
    try {
      if (!this.#ended.signal.aborted) await work();
    } catch (error) {
      this.#state.rejects.report(error);
    }
  }

  async #every(ms: number, work: () => void | Promise<void>): Promise<void> {
    const { signal } = this.#ended;
    while (!signal.aborted) {
      await work();
      await sleep(ms, undefined, { signal }).catch(() => {});
    }
    // The code that ended the link closes the connection, after its last packets have been sent.
    await this.broker.closed();
  }
}
