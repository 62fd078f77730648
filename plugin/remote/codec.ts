/** Turns bodies into packets and back, in the version that each gateway reads. One serves one connection. */
import type { Bodies, Header } from "../../schemas/wire.generated.d.ts";
import { Decryptor, Encryptor } from "./cipher.ts";
import type { Station } from "./station.ts";
import { checkSize, encodeBody, packetsOf, readBody, seal, type Label } from "./wire.ts";

export class Codec {
  /** The most that one packet can hold of a body, on this broker. */
  readonly partBytes: number;
  readonly #station: Station;
  readonly #encryptors = new Map<string, Encryptor>();
  readonly #decryptor: Decryptor;

  constructor(station: Station, partBytes: number) {
    this.partBytes = partBytes;
    this.#station = station;
    this.#decryptor = new Decryptor((key) => station.ownKeys.privateKeyOf(key));
  }

  canWriteTo(gateway: string): boolean {
    return ["encrypted", "plain"].includes(this.#station.peerKeys.modeOf(gateway));
  }

  /** Throws `BadInput` at once for what the receiver would turn away. The function that it gives makes the packets. */
  pack<T extends Header["type"]>(label: Label<T>, body: Bodies[T]): () => Promise<Buffer[]> {
    const { mail, settings, peerKeys } = this.#station;
    const { to } = label;
    if (!this.canWriteTo(to)) throw new Error(`no encryption key of ${to} is known`);
    if (peerKeys.modeOf(to) === "plain") {
      const packets = seal(label, body, settings.key, this.partBytes);
      return () => Promise.resolve(packets);
    }
    const bytes = encodeBody(2, label.type, body);
    checkSize(2, bytes.length, this.partBytes);
    const key = peerKeys.keyOf(to)!;
    if (this.#encryptors.get(to)?.key !== key) this.#encryptors.set(to, new Encryptor(key));
    const encryptor = this.#encryptors.get(to)!;
    return async () => {
      const [heading, ciphertext] = await encryptor.encrypt({ v: 2, ...label, at: mail.host.now() }, bytes);
      return packetsOf(heading, ciphertext, settings.key, this.partBytes);
    };
  }

  async read<T extends Header["type"]>(type: T, header: Header, bytes: Buffer): Promise<Bodies[T]> {
    return readBody(type, header, header.hpke ? await this.#decryptor.decrypt(header, bytes) : bytes);
  }
}
