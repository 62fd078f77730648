import type { RosterBody } from "../../schemas/wire.generated.d.ts";
import type { Broker } from "./broker.ts";
import { ownRoster } from "./published.ts";
import type { Station } from "./station.ts";
import { seal } from "./wire.ts";

const HEARTBEAT_MS = 30_000;
const ONLINE_MS = 3 * HEARTBEAT_MS;

/** Keeps this gateway's roster on the broker: when its sessions change, and as a sign of life. */
export class Beacon {
  readonly #station: Station;
  readonly #broker: Broker;
  /** New with each connection, which tells other gateways that this one may have missed something. */
  readonly #id: string;
  #last?: { at: number; summary: string };

  constructor(station: Station, broker: Broker) {
    this.#station = station;
    this.#broker = broker;
    this.#id = station.mail.host.newId();
  }

  async refresh(): Promise<void> {
    const { mail } = this.#station;
    const roster = await mail.tasks.attemptAsync("listing the published sessions", () => ownRoster(this.#station));
    if (!roster) return;
    // Mere activity can wait for the next heartbeat.
    const entries = roster.sessions.map((session) => JSON.stringify({ ...session, updatedAt: undefined }));
    const summary = entries.sort().join();
    const at = mail.host.now();
    if (summary === this.#last?.summary && at - this.#last.at < HEARTBEAT_MS) return;
    await this.#put({ at, ...roster }, at + ONLINE_MS);
    this.#last = { at, summary };
  }

  /** Shows this gateway as offline at once. */
  async signOff(): Promise<void> {
    await this.#put({ at: this.#station.mail.host.now(), ...(await ownRoster(this.#station)) }, 0);
  }

  async #put(roster: RosterBody, expires: number): Promise<void> {
    const { name, key } = this.#station.settings;
    const [packet] = seal({ type: "roster", from: name, to: "*", id: this.#id, expires }, roster, key);
    await this.#broker.putRoster(name, packet!);
  }
}
