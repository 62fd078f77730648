/** The sessions that other gateways publish, as last heard. They can be addressed while the broker is down. */
import { isDeepStrictEqual } from "node:util";
import type { Header, RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import { newestFirst, type Peer, type RemoteDirectory } from "../mail/sessions/directory.ts";
import { checkKey } from "./cipher.ts";
import type { Codec } from "./codec.ts";
import { gatewayOfSession, sessionIdHere } from "./ids.ts";
import { isPublished } from "./published.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, readBody, VERSION, type Packet } from "./wire.ts";

/** A roster dated further ahead than this is rejected, because every later roster would look older than it. */
const MAX_CLOCK_LEAD = 5 * 60_000;
/** A gateway that can encrypt may also write a roster of version 1 for older ones. That roster's id starts with this. */
const CAN_ENCRYPT = "encrypts-";

export class Rosters implements RemoteDirectory {
  readonly #state: RemoteState;
  readonly #rosters = new Map<string, RosterBody | undefined>();
  readonly #onlineUntil = new Map<string, number>();
  /** How far each gateway's clock is ahead of this one's, by the roster that it dated `at`. */
  readonly #clocks = new Map<string, { at: number; leadMs: number }>();
  /** The version of each gateway's latest roster. */
  readonly #versions = new Map<string, Header["v"]>();

  constructor(state: RemoteState) {
    this.#state = state;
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
    if (!gateway || !this.#state.settings.gateways.has(gateway)) return undefined;
    const session =
      this.of(gateway)?.sessions.find((listed) => sessionIdHere(gateway, listed.id) === id) ??
      this.#state.replyAddresses.get(id.toLowerCase());
    return session && this.#peer(gateway, session);
  }

  publishes(session: Peer): boolean {
    return isPublished(this.#state, session);
  }

  of(gateway: string): RosterBody | undefined {
    if (!this.#rosters.has(gateway)) this.#rosters.set(gateway, this.#state.rosters.get(gateway));
    return this.#rosters.get(gateway);
  }

  isOnline(gateway: string): boolean {
    return this.#state.mail.host.now() < (this.#onlineUntil.get(gateway) ?? 0);
  }

  isTooOld(gateway: string): boolean {
    return (this.#versions.get(gateway) ?? VERSION) < VERSION;
  }

  clockLeadOf(gateway: string): number {
    return this.#clocks.get(gateway)?.leadMs ?? 0;
  }

  /** Takes an entry of the directory, and gives the header of a roster that counts. */
  async take({ header, part, signer }: Packet, ageMs: number, codec: Codec): Promise<Header | undefined> {
    const { ownKeys, peerKeys } = this.#state;
    const { type, from, to, id, at, hpke } = header;
    if (type === "announcement") {
      const { key } = readBody(type, header, part);
      if (key !== peerKeys.keyOf(from)) await checkKey(key, from);
      return void peerKeys.noteKey(from, key, at!, signer);
    }
    if (type !== "roster" || (to === "*") === Boolean(hpke)) {
      throw new BadInput("malformed", "it does not belong in the directory", from);
    }
    if (!hpke && id.startsWith(CAN_ENCRYPT)) return undefined;
    // The other gateway writes the roster again when it learns of the new key.
    if (hpke && !ownKeys.privateKeyOf(hpke.key)) return undefined;
    this.#keep(header, await codec.read(type, header, part), ageMs);
    return header;
  }

  /** A roster that has expired or is of version 1 still counts: its gateway is offline, and mail for its sessions waits. */
  #keep({ v, from, expires }: Header, roster: RosterBody, ageMs: number): void {
    const { mail, rosters } = this.#state;
    const { at } = roster;
    const now = mail.host.now();
    const known = this.of(from);
    if (known && at < known.at) throw new BadInput("replayed", "a roster older than the last one", from);
    if (this.#clocks.get(from)?.at !== at) this.#clocks.set(from, { at, leadMs: at - (now - ageMs) });
    this.#onlineUntil.set(from, v === VERSION && expires ? expires - this.clockLeadOf(from) : 0);
    if (at > now + MAX_CLOCK_LEAD) {
      throw new BadInput("malformed", "a roster dated in the future; check both clocks", from);
    }
    if (!isDeepStrictEqual({ ...known, at }, roster)) {
      mail.transaction(() => {
        rosters.put(roster, from);
        for (const { id, generation } of roster.sessions)
          mail.judge.grants.reviewRemote(sessionIdHere(from, id), generation);
      });
    }
    this.#rosters.set(from, roster);
    this.#versions.set(from, v);
  }

  disconnected(): void {
    this.#onlineUntil.clear();
  }

  #gateways(): string[] {
    return [...this.#state.settings.gateways.keys()];
  }

  #sessionsOf(gateway: string): Peer[] {
    return this.of(gateway)?.sessions.map((session) => this.#peer(gateway, session)) ?? [];
  }

  #peer(gateway: string, session: WireSession): Peer {
    return { ...peerOf(this.#state, gateway, session), offline: !this.isOnline(gateway) };
  }
}

export function peerOf({ settings }: RemoteState, gateway: string, session: WireSession): Peer {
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
    claim: { class: claimed, trusted },
    powers: { sandboxed: false, exec: true },
  };
}
