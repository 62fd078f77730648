/** The sessions that other gateways publish, as last heard. They can be addressed while the broker is down. */
import { isDeepStrictEqual } from "node:util";
import type { Header, RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import type { Peer, RemoteDirectory } from "../mail/sessions/directory.ts";
import { gatewayOfSession, sessionIdHere } from "./ids.ts";
import { isPublished, newestFirst } from "./published.ts";
import type { Station } from "./station.ts";
import { BadInput, readBody, unseal } from "./wire.ts";

/** A roster from further in the future would keep every later one out. */
const MAX_CLOCK_LEAD = 5 * 60_000;

export class Rosters implements RemoteDirectory {
  readonly #station: Station;
  readonly #rosters = new Map<string, RosterBody | undefined>();
  readonly #onlineUntil = new Map<string, number>();

  constructor(station: Station) {
    this.#station = station;
  }

  get cut(): boolean {
    return this.#gateways().some((gateway) => this.of(gateway)?.cut);
  }

  all(): Peer[] {
    return this.#gateways()
      .flatMap((gateway) => this.#sessionsOf(gateway))
      .sort(newestFirst);
  }

  get(id: string): Peer | undefined {
    const gateway = gatewayOfSession(id);
    if (!gateway || !this.#station.settings.gateways.has(gateway)) return undefined;
    const session =
      this.of(gateway)?.sessions.find((listed) => sessionIdHere(gateway, listed.id) === id) ??
      this.#station.correspondents.get(id.toLowerCase());
    return session && this.#peer(gateway, session);
  }

  publishes(session: Peer): boolean {
    return isPublished(this.#station, session);
  }

  of(gateway: string): RosterBody | undefined {
    if (!this.#rosters.has(gateway)) this.#rosters.set(gateway, this.#station.rosters.get(gateway));
    return this.#rosters.get(gateway);
  }

  isOnline(gateway: string): boolean {
    return this.#station.mail.host.now() < (this.#onlineUntil.get(gateway) ?? 0);
  }

  /** An expired roster still counts: its gateway is offline, and mail for its sessions waits. */
  take(packet: Uint8Array): Header {
    const { mail, settings, rosters } = this.#station;
    const { header, part } = unseal(packet, "*", settings.gateways);
    const { from } = header;
    const roster = readBody("roster", header, part);
    const known = this.of(from);
    if (known && roster.at < known.at) throw new BadInput("replayed", "a roster older than the last one", from);
    if (roster.at > mail.host.now() + MAX_CLOCK_LEAD) {
      throw new BadInput("malformed", "a roster dated in the future; check both clocks", from);
    }
    if (!isDeepStrictEqual({ ...known, at: roster.at }, roster)) rosters.put(roster, from);
    this.#rosters.set(from, roster);
    this.#onlineUntil.set(from, header.expires);
    return header;
  }

  disconnected(): void {
    this.#onlineUntil.clear();
  }

  #gateways(): string[] {
    return [...this.#station.settings.gateways.keys()];
  }

  #sessionsOf(gateway: string): Peer[] {
    return this.of(gateway)?.sessions.map((session) => this.#peer(gateway, session)) ?? [];
  }

  #peer(gateway: string, session: WireSession): Peer {
    return { ...peerOf(this.#station, gateway, session), offline: !this.isOnline(gateway) };
  }
}

export function peerOf({ settings }: Station, gateway: string, { class: claimed, ...session }: WireSession): Peer {
  return {
    ...session,
    id: sessionIdHere(gateway, session.id),
    gateway,
    claim: { class: claimed, trusted: settings.gateways.get(gateway)?.trustClass ?? false },
    powers: { sandboxed: false, exec: true },
  };
}
