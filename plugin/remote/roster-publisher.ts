import type { RosterBody } from "../../schemas/wire.generated.d.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import type { Bucket } from "./bucket.ts";
import type { Codec } from "./codec.ts";
import { ownRoster } from "./published.ts";
import type { RemoteState } from "./state.ts";
import { encodeBody, packetsOf, VERSION } from "./wire.ts";

const HEARTBEAT_MS = 30_000;
const ONLINE_MS = 3 * HEARTBEAT_MS;

/** Keeps this gateway's key and rosters on the broker: when they change, and as a sign of life. */
export class RosterPublisher {
  readonly #state: RemoteState;
  readonly #bucket: Bucket;
  readonly #codec: Codec;
  /** New with each connection, which tells other gateways that this one may have missed something. */
  readonly #id: string;
  /** What each reader was last given. */
  readonly #last = new Map<string, { at: number; summary: string }>();
  #announced?: { at: number; packet: Buffer };
  /** The last roster and what it was made from. It serves until one of those changes, or a heartbeat is due. */
  #listed?: { local: readonly Peer[]; revision: string; roster: RosterBody };

  constructor(state: RemoteState, bucket: Bucket, codec: Codec) {
    this.#state = state;
    this.#bucket = bucket;
    this.#codec = codec;
    this.#id = state.mail.host.newId();
  }

  announce(): Promise<void> {
    const { settings, ownKeys } = this.#state;
    return ownKeys.announce((key, at) => {
      const heading = {
        v: VERSION,
        type: "announcement",
        from: settings.name,
        to: "*",
        id: this.#id,
        expires: 0,
        at,
      } as const;
      const [packet] = packetsOf(heading, encodeBody("announcement", { key }), settings.key);
      return this.#putAnnouncement(packet!);
    });
  }

  async refresh(): Promise<void> {
    const { mail, ownKeys, peerKeys } = this.#state;
    if (ownKeys.isRotationDue()) await this.announce();
    // The broker may have lost it.
    if (!this.#isRecent(this.#announced!)) await this.#putAnnouncement(this.#announced!.packet);
    const roster = await mail.background.attemptAsync("listing the published sessions", () => this.#roster());
    if (!roster) return;
    // Mere activity can wait for the next heartbeat.
    const entries = roster.sessions.map((session) => JSON.stringify({ ...session, updatedAt: undefined })).sort();
    const { at } = roster;
    const update = async (to: string): Promise<void> => {
      const summary = `${peerKeys.keyOf(to)} ${entries.join()}`;
      const last = this.#last.get(to);
      if (summary === last?.summary && this.#isRecent(last)) return;
      await this.#put(to, roster, at + ONLINE_MS);
      this.#last.set(to, { at, summary });
    };
    await Promise.all(this.#readers().map(update));
  }

  /** Shows this gateway as offline at once. */
  async signOff(): Promise<void> {
    const roster = await this.#roster();
    await Promise.all(this.#readers().map((to) => this.#put(to, roster, 0)));
  }

  #isRecent({ at }: { at: number }): boolean {
    return Math.abs(this.#state.mail.host.now() - at) < HEARTBEAT_MS;
  }

  #putAnnouncement(packet: Buffer): Promise<void> {
    const { mail, settings } = this.#state;
    this.#announced = { at: mail.host.now(), packet };
    return this.#bucket.putAnnouncement(settings.name, packet);
  }

  async #roster(): Promise<RosterBody> {
    const { host, policy } = this.#state.mail;
    const [local, revision, last] = [await host.directory.indexed(), policy.revision(), this.#listed];
    if (last?.local === local && last.revision === revision && this.#isRecent(last.roster))
      return { ...last.roster, at: host.now() };
    const roster = { at: host.now(), ...ownRoster(this.#state, local, this.#codec.partBytes) };
    this.#listed = { local, revision, roster };
    return roster;
  }

  /** Each gateway whose key is known has a roster of its own. */
  #readers(): string[] {
    const { settings, peerKeys } = this.#state;
    return [...settings.gateways.keys()].filter((gateway) => peerKeys.keyOf(gateway));
  }

  async #put(to: string, roster: RosterBody, expires: number): Promise<void> {
    const from = this.#state.settings.name;
    const [packet] = await this.#codec.pack({ type: "roster", from, to, id: this.#id, expires }, roster)();
    await this.#bucket.putRoster(from, to, packet!);
  }
}
