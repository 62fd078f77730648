/** The key for which each gateway wants its mail encrypted. Only a newer announcement changes it, so a replay cannot. */
import type { KeyObject } from "node:crypto";
import type { Mail, Table } from "../mail/mail.ts";
import type { Settings } from "./settings.ts";
import { MAX_ANNOUNCEMENT_LEAD } from "./wire.ts";

interface Known {
  /** `at` is the time of its announcement, by that gateway's clock. */
  key?: { text: string; at: number; signer: string };
}

export class PeerKeys {
  /** Hears that a gateway's key has changed. */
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

  keyOf(gateway: string): string | undefined {
    return this.#of(gateway).key?.text;
  }

  noteKey(gateway: string, text: string, at: number, signer: KeyObject): void {
    const { key } = this.#of(gateway);
    if ((key && at <= key.at) || this.#isFarAhead(at)) return;
    const known = { key: { text, at, signer: textOf(signer) } };
    this.#table.put(known, gateway);
    this.#cache.set(gateway, known);
    this.onChange?.(gateway);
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
}

function textOf(publicKey: KeyObject): string {
  return publicKey.export({ format: "jwk" }).x!;
}
