/** This gateway's encryption keys. A key is on disk before it is announced, and is retired only after the next one is. */
import { generateKeyPairSync } from "node:crypto";
import type { Mail, Table } from "../mail/mail.ts";
import { DAY, INQUIRY_PERIOD, MAX_ANNOUNCEMENT_LEAD } from "./wire.ts";

const ROTATE_MS = DAY;
/** Longer than a packet waits at the broker. If a packet's key is gone anyway, the sender encrypts the packet again. */
const KEEP_RETIRED_MS = INQUIRY_PERIOD + DAY;

interface Key {
  publicKey: string;
  privateKey: string;
  createdAt: number;
  retiredAt?: number;
}

interface Ring {
  /** Newest first. */
  keys: Key[];
  announcedAt: number;
}

export class OwnKeys {
  readonly #mail: Mail;
  readonly #table: Table<Ring>;
  #cached?: Ring;

  constructor(mail: Mail) {
    this.#mail = mail;
    this.#table = mail.table("remote-own-keys");
  }

  privateKeyOf(publicKey: string): string | undefined {
    return this.#ring.keys.find((key) => key.publicKey === publicKey)?.privateKey;
  }

  isRotationDue(): boolean {
    const [current] = this.#ring.keys;
    return !current || Math.abs(this.#mail.host.now() - current.createdAt) >= ROTATE_MS;
  }

  /**
   * Announces the key, after rotating it if that is due. Each announcement is dated after the previous one, even if the
   * clock was set back. The exception is a previous date so far ahead that no gateway accepted it.
   */
  async announce(publish: (key: string, at: number) => Promise<void>): Promise<void> {
    const now = this.#mail.host.now();
    const at = this.#ring.announcedAt > now + MAX_ANNOUNCEMENT_LEAD ? now : Math.max(now, this.#ring.announcedAt + 1);
    const keys = this.isRotationDue() ? [newKey(now), ...this.#ring.keys] : this.#ring.keys;
    this.#save({ keys, announcedAt: at });
    await publish(keys[0]!.publicKey, at);

    // Another connection may have rotated meanwhile.
    if (this.#ring.announcedAt !== at || keys.length === 1) return;
    const retired = keys.slice(1).map((key) => ({ ...key, retiredAt: Math.min(key.retiredAt ?? now, now) }));
    const kept = retired.filter(({ retiredAt }) => now - retiredAt < KEEP_RETIRED_MS);
    this.#save({ keys: [keys[0]!, ...kept], announcedAt: at });
  }

  get #ring(): Ring {
    return (this.#cached ??= this.#table.get("") ?? { keys: [], announcedAt: 0 });
  }

  #save(ring: Ring): void {
    this.#table.put(ring, "");
    this.#cached = ring;
  }
}

function newKey(createdAt: number): Key {
  const { x, d } = generateKeyPairSync("x25519").privateKey.export({ format: "jwk" });
  return { publicKey: x!, privateKey: d!, createdAt };
}
