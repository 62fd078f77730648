/** Turns bodies into encrypted packets and back. One serves one connection. */
import type { Bodies, Header } from "../../schemas/wire.generated.d.ts";
import { Decryptor, Encryptor } from "./cipher.ts";
import type { RemoteState } from "./state.ts";
import { checkSize, encodeBody, packetsOf, readBody, VERSION, type Label } from "./wire.ts";

export class Codec {
  /** The most that one packet can hold of a body, on this broker. */
  readonly partBytes: number;
  readonly #state: RemoteState;
  readonly #encryptors = new Map<string, Encryptor>();
  readonly #decryptor: Decryptor;

  constructor(state: RemoteState, partBytes: number) {
    this.partBytes = partBytes;
    this.#state = state;
    this.#decryptor = new Decryptor((key) => state.ownKeys.privateKeyOf(key));
  }

  /** Throws `BadInput` at once for what the receiver would turn away. The function that it gives makes the packets. */
  pack<T extends Header["type"]>(label: Label<T>, body: Bodies[T]): () => Promise<Buffer[]> {
    const { mail, settings, peerKeys } = this.#state;
    const { to } = label;
    const key = peerKeys.keyOf(to);
    if (!key) throw new Error(`no encryption key of ${to} is known`);
    const bytes = encodeBody(label.type, body);
    checkSize(bytes.length, this.partBytes);
    if (this.#encryptors.get(to)?.key !== key) this.#encryptors.set(to, new Encryptor(key));
    const encryptor = this.#encryptors.get(to)!;
    return async () => {
      const [heading, ciphertext] = await encryptor.encrypt({ v: VERSION, ...label, at: mail.host.now() }, bytes);
      return packetsOf(heading, ciphertext, settings.key, this.partBytes);
    };
  }

  async read<T extends Header["type"]>(type: T, header: Header, bytes: Buffer): Promise<Bodies[T]> {
    return readBody(type, header, header.hpke ? await this.#decryptor.decrypt(header, bytes) : bytes);
  }
}
