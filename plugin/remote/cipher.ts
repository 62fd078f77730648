/**
 * HPKE (RFC 9180) in base mode. A key agreement costs more than all else that a packet needs, so one context serves a
 * connection. Packets can be lost or repeated, so each takes a key and a nonce of its own from that context's exporter
 * (sections 5.3 and 9.8). The packet's header is both the exporter's input and the associated data.
 */
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import {
  AEAD_AES_128_GCM,
  CipherSuite,
  KDF_HKDF_SHA256,
  KEM_DHKEM_X25519_HKDF_SHA256,
  type RecipientContext,
  type SenderContext,
} from "hpke";
import type { Header } from "../../schemas/wire.generated.d.ts";
import { BadInput, TAG_BYTES, type Heading } from "./wire.ts";

const suite = new CipherSuite(KEM_DHKEM_X25519_HKDF_SHA256, KDF_HKDF_SHA256, AEAD_AES_128_GCM);
/** The suite's cipher, which Node runs without the two waits that Web Crypto needs. */
const AEAD = "aes-128-gcm";

/** Encrypts what one gateway sends to one key of another. */
export class Encryptor {
  readonly key: string;
  #setUp?: Promise<{ encapsulatedSecret: Uint8Array; ctx: SenderContext }>;

  constructor(key: string) {
    this.key = key;
  }

  async encrypt(plain: Heading, body: Buffer): Promise<[Heading, Buffer]> {
    this.#setUp ??= suite
      .DeserializePublicKey(bytesOf(this.key))
      .then((key) => suite.SetupSender(key, { info: infoOf(plain) }));
    const { encapsulatedSecret, ctx } = await this.#setUp;
    const enc = Buffer.from(encapsulatedSecret).toString("base64url");
    const heading = { ...plain, hpke: { key: this.key, enc, salt: randomBytes(16).toString("base64url") } };
    const { key, nonce, aad } = await secretsOf(ctx, heading);
    const cipher = createCipheriv(AEAD, key, nonce).setAAD(aad);
    return [heading, Buffer.concat([cipher.update(body), cipher.final(), cipher.getAuthTag()])];
  }
}

/** Throws for an unusable key. Not every string of 32 bytes is a valid encryption key. */
export async function checkKey(key: string, from: string): Promise<void> {
  try {
    await suite.SetupSender(await suite.DeserializePublicKey(bytesOf(key)));
  } catch {
    throw new BadInput("malformed", "an announcement of a key that cannot be used", from);
  }
}

export class Decryptor {
  readonly #privateKeyOf: (publicKey: string) => string | undefined;
  /** The context that each gateway used last. */
  readonly #contexts = new Map<string, { id: string; context: Promise<RecipientContext> }>();

  constructor(privateKeyOf: (publicKey: string) => string | undefined) {
    this.#privateKeyOf = privateKeyOf;
  }

  async decrypt(header: Header, ciphertext: Buffer): Promise<Buffer> {
    const { from, hpke } = header;
    const privateKey = this.#privateKeyOf(hpke!.key);
    if (!privateKey)
      throw new BadInput("unreadable", "it is encrypted for a key that this gateway does not have", from);
    try {
      const { key, nonce, aad } = await secretsOf(await this.#contextFor(header, privateKey), header);
      const decipher = createDecipheriv(AEAD, key, nonce, { authTagLength: TAG_BYTES });
      decipher.setAAD(aad).setAuthTag(ciphertext.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(ciphertext.subarray(0, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw new BadInput("unreadable", "its body was not encrypted with this header", from);
    }
  }

  #contextFor(header: Header, privateKey: string): Promise<RecipientContext> {
    const { key, enc } = header.hpke!;
    const id = `${key} ${enc}`;
    const setUp = async (): Promise<RecipientContext> => {
      const pair = {
        privateKey: await suite.DeserializePrivateKey(bytesOf(privateKey)),
        publicKey: await suite.DeserializePublicKey(bytesOf(key)),
      };
      return suite.SetupRecipient(pair, bytesOf(enc), { info: infoOf(header) });
    };
    if (this.#contexts.get(header.from)?.id !== id) this.#contexts.set(header.from, { id, context: setUp() });
    return this.#contexts.get(header.from)!.context;
  }
}

async function secretsOf(
  context: SenderContext | RecipientContext,
  { v, type, from, to, id, expires, at, hpke }: Heading,
): Promise<Record<"key" | "nonce" | "aad", Uint8Array>> {
  const aad = Buffer.from([v, type, from, to, id, expires, at, hpke!.key, hpke!.enc, hpke!.salt].join(" "));
  const { Nk, Nn } = suite.AEAD;
  const secret = await context.Export(aad, Nk + Nn);
  return { key: secret.subarray(0, Nk), nonce: secret.subarray(Nk), aad };
}

function infoOf({ from, to }: Heading): Buffer {
  return Buffer.from(`openclaw-peers 2 ${from} ${to}`);
}

function bytesOf(text: string): Buffer {
  return Buffer.from(text, "base64url");
}
