/**
 * Which gateways encrypt, and with which key. Only a newer statement from that gateway changes this, so a replay
 * cannot.
 */
import type { KeyObject } from "node:crypto";
import type { Mail, Table } from "../mail/mail.ts";
import type { Settings } from "./settings.ts";
import { MAX_ANNOUNCEMENT_LEAD } from "./wire.ts";

/**
 * How packets go to a gateway.
 * - `unknown`: it has not shown that it encrypts, nor been seen running a release that does not.
 * - `keyless`: it encrypts, and its key is not known.
 * - `forbidden`: it does not encrypt, and `requireEncryption` is set.
 */
export type Mode = "encrypted" | "plain" | "unknown" | "keyless" | "forbidden";

/** Times are by that gateway's clock, except `learnedAt`. */
interface Known {
  /** When it last showed that it encrypts. */
  encryptsAt?: number;
  /**
   * When the gateway went back to a release that does not encrypt. It is 0 if the gateway was first seen on such a
   * release.
   */
  plainAt?: number;
  /** When this gateway learned that it encrypts. */
  learnedAt?: number;
  /** This release has had a roster from it. */
  met?: boolean;
  key?: { text: string; at: number; signer: string };
}

export class PeerKeys {
  /** Hears that a gateway's mode or key has changed. */
  onChange?: (gateway: string) => void;
  readonly #mail: Mail;
  readonly #settings: Settings;
  readonly #table: Table<Known>;
  readonly #cache = new Map<string, Known>();

  constructor(mail: Mail, settings: Settings) {
    this.#mail = mail;
    this.#settings = settings;
    this.#table = mail.table("remote-peer-keys");
  }

  modeOf(gateway: string): Mode {
    const known = this.#of(gateway);
    if (encrypts(known)) return known.key ? "encrypted" : "keyless";
    if (known.plainAt === undefined) return "unknown";
    return this.#settings.requireEncryption ? "forbidden" : "plain";
  }

  encrypts(gateway: string): boolean {
    return encrypts(this.#of(gateway));
  }

  keyOf(gateway: string): string | undefined {
    return this.#of(gateway).key?.text;
  }

  /** Plain text that was waiting when its sender began to encrypt is still taken. */
  takesPlain(gateway: string, sentAt: number): boolean {
    const known = this.#of(gateway);
    return !this.#settings.requireEncryption && (!encrypts(known) || sentAt <= known.learnedAt!);
  }

  noteKey(gateway: string, text: string, at: number, signer: KeyObject): void {
    const known = this.#of(gateway);
    if ((known.key && at <= known.key.at) || this.#isFarAhead(at)) return;
    const encryptsAt = Math.max(at, known.encryptsAt ?? 0);
    this.#save(gateway, { ...known, encryptsAt, key: { text, at, signer: textOf(signer) } });
  }

  /** For any packet that only a release which encrypts can write. */
  noteEncrypts(gateway: string, at: number): void {
    const known = this.#of(gateway);
    if (!encrypts(known) && at > (known.plainAt ?? -1) && !this.#isFarAhead(at))
      this.#save(gateway, { ...known, encryptsAt: at });
  }

  /** For a roster that a release which cannot encrypt has just written. Nothing else starts plain text. */
  notePlain(gateway: string, at: number): void {
    const known = this.#of(gateway);
    if (this.modeOf(gateway) === "unknown") this.#save(gateway, { plainAt: 0 });
    else if (encrypts(known) && at > known.encryptsAt!) this.#save(gateway, { ...known, plainAt: at });
  }

  /** Notes that a roster in plain text has come, and says whether it is the first since this gateway was upgraded. */
  meet(gateway: string): boolean {
    const known = this.#of(gateway);
    const isFirst = !known.met && this.modeOf(gateway) === "unknown";
    if (isFirst) this.#save(gateway, { ...known, met: true });
    return isFirst;
  }

  /** A date this far ahead would outrank everything that the gateway says after its clock is corrected. */
  #isFarAhead(at: number): boolean {
    return at > this.#mail.host.now() + MAX_ANNOUNCEMENT_LEAD;
  }

  #of(gateway: string): Known {
    let known = this.#cache.get(gateway);
    if (known) return known;
    known = this.#table.get(gateway) ?? {};
    // An encryption key is believed only as long as the key that signed it.
    const signers = this.#settings.gateways.get(gateway)?.keys.map(textOf);
    if (known.key && !signers?.includes(known.key.signer)) delete known.key;
    this.#cache.set(gateway, known);
    return known;
  }

  #save(gateway: string, known: Known): void {
    const mail = this.#mail;
    const before = this.#of(gateway);
    const switched = encrypts(known) !== encrypts(before);
    if (switched) known.learnedAt = mail.host.now();
    mail.transaction(() => {
      this.#table.put(known, gateway);
      if (!switched || known.plainAt === undefined) return;
      const news = encrypts(known) ? "now encrypts" : "went back to a release that sends plain text";
      mail.ledger.log({ event: "remote", detail: `${gateway} ${news}` });
    });
    this.#cache.set(gateway, known);
    this.onChange?.(gateway);
  }
}

function encrypts({ encryptsAt = -1, plainAt = -1 }: Known): boolean {
  return encryptsAt > plainAt;
}

function textOf(publicKey: KeyObject): string {
  return publicKey.export({ format: "jwk" }).x!;
}
