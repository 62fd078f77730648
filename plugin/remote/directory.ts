/** The sessions that other gateways publish, as last heard. They can be addressed while the broker is down. */
import { isDeepStrictEqual } from "node:util";
import type { Header, RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import { newestFirst, type Peer, type RemoteDirectory } from "../mail/sessions/directory.ts";
import { checkKey } from "./cipher.ts";
import type { Codec } from "./codec.ts";
import { gatewayOfSession, sessionIdHere } from "./ids.ts";
import { isPublished } from "./published.ts";
import type { Station } from "./station.ts";
import { BadInput, CAN_ENCRYPT, readBody, type Packet } from "./wire.ts";

/** A roster dated further ahead than this is rejected, because every later roster would look older than it. */
const MAX_CLOCK_LEAD = 5 * 60_000;

export class Rosters implements RemoteDirectory {
  readonly #station: Station;
  readonly #rosters = new Map<string, RosterBody | undefined>();
  readonly #onlineUntil = new Map<string, number>();
  /** How far each gateway's clock is ahead of this one's, by the roster that it dated `at`. */
  readonly #clocks = new Map<string, { at: number; leadMs: number }>();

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

  clockLeadOf(gateway: string): number {
    return this.#clocks.get(gateway)?.leadMs ?? 0;
  }

  /** Takes an entry of the directory, and gives the header of a roster that counts. */
  async take({ header, part, signer }: Packet, ageMs: number, codec: Codec): Promise<Header | undefined> {
    const { ownKeys, peerKeys } = this.#station;
    const { type, from, to, at, hpke } = header;
    if (type === "announcement") {
      const { key } = readBody(type, header, part);
      if (key !== peerKeys.keyOf(from)) await checkKey(key, from);
      return void peerKeys.noteKey(from, key, at!, signer);
    }
    if (type !== "roster" || (to === "*") === Boolean(hpke)) {
      throw new BadInput("malformed", "it does not belong in the directory", from);
    }
    if (hpke) peerKeys.noteEncrypts(from, at!);
    // The other gateway writes the roster again when it learns of the new key.
    if (hpke && !ownKeys.privateKeyOf(hpke.key)) return undefined;
    const roster = await codec.read(type, header, part);
    if (!(hpke ? peerKeys.encrypts(from) : this.#countsInPlainText(header, roster))) return undefined;
    this.#keep(header, roster, ageMs);
    return header;
  }

  /**
   * Whether a plain-text roster counts. A gateway that encrypts also writes one for gateways that do not, and says so
   * in the roster's id. An old plain-text roster may be a replay.
   */
  #countsInPlainText({ from, id, expires }: Header, { at }: RosterBody): boolean {
    const { mail, settings, peerKeys } = this.#station;
    const isLive = expires > 0 && Math.abs(mail.host.now() - at) < MAX_CLOCK_LEAD && at >= (this.of(from)?.at ?? 0);
    if (id.startsWith(CAN_ENCRYPT)) {
      peerKeys.noteEncrypts(from, at);
    } else {
      // After an upgrade, plain text continues with a gateway that was known before, even if it is offline or its clock
      // is wrong.
      const goesOn = peerKeys.meet(from) && at >= (this.of(from)?.at ?? Infinity);
      if (isLive || goesOn) peerKeys.notePlain(from, at);
      if (peerKeys.encrypts(from)) throw new BadInput("replayed", "an old roster in plain text", from);
    }
    return !peerKeys.encrypts(from) && !settings.requireEncryption;
  }

  /** An expired roster still counts: its gateway is offline, and mail for its sessions waits. */
  #keep({ from, expires }: Header, roster: RosterBody, ageMs: number): void {
    const { mail, rosters } = this.#station;
    const { at } = roster;
    const now = mail.host.now();
    const known = this.of(from);
    if (known && at < known.at) throw new BadInput("replayed", "a roster older than the last one", from);
    if (this.#clocks.get(from)?.at !== at) this.#clocks.set(from, { at, leadMs: at - (now - ageMs) });
    this.#onlineUntil.set(from, expires && expires - this.clockLeadOf(from));
    if (at > now + MAX_CLOCK_LEAD) {
      throw new BadInput("malformed", "a roster dated in the future; check both clocks", from);
    }
    if (!isDeepStrictEqual({ ...known, at }, roster)) {
      mail.transaction(() => {
        rosters.put(roster, from);
        for (const { id, generation } of roster.sessions) mail.grants.reviewRemote(sessionIdHere(from, id), generation);
      });
    }
    this.#rosters.set(from, roster);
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

export function peerOf({ settings, peerKeys }: Station, gateway: string, session: WireSession): Peer {
  const { id, key, agent, kind, channel, name, main, updatedAt, class: claimed } = session;
  const trusted = settings.gateways.get(gateway)?.trustClass ?? false;
  return {
    id: sessionIdHere(gateway, id),
    key,
    agent,
    kind,
    channel,
    name,
    main,
    updatedAt,
    gateway,
    claim: { class: claimed, trusted, plainText: !peerKeys.encrypts(gateway) },
    powers: { sandboxed: false, exec: true },
  };
}
