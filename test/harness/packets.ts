/** Packets as a faulty gateway might write them: signed, and checked by nothing. */
import { hash, sign, type KeyObject } from "node:crypto";
import { Encryptor } from "../../plugin/remote/cipher.ts";
import type { Heading } from "../../plugin/remote/wire.ts";

export const SENDER = { id: "agent:main:dev", key: "agent:main:dev", agent: "main", kind: "other", class: "prompting" };

export function mailBody(fields: object = {}): object {
  return {
    at: Date.now(),
    from: SENDER,
    to: "agent:main:dev",
    chain: "a.chain",
    chainLength: 1,
    via: [],
    text: "hello",
    ...fields,
  };
}

/** Mail from `a` to `b` with its body as it is given, unless `header` says otherwise. */
export function rawPacket(key: KeyObject, header: object, body: unknown): Buffer {
  const bytes = bytesOf(body);
  const line = JSON.stringify({ ...usualHeading(), part: 1, parts: 1, digest: hash("sha256", bytes), ...header });
  const signed = Buffer.concat([Buffer.from(`${line}\n`), bytes]);
  return Buffer.concat([Buffer.from(`${sign(null, signed, key).toString("base64url")}\n`), signed]);
}

/** The same, encrypted for the key `to`. */
export async function encryptedPacket(key: KeyObject, to: string, header: object, body: unknown): Promise<Buffer> {
  const heading = { ...usualHeading(), ...header } as Heading;
  return rawPacket(key, ...(await new Encryptor(to).encrypt(heading, bytesOf(body))));
}

export function partsOf(packet: Buffer): { header: Record<string, unknown>; body: Buffer } {
  const start = packet.indexOf("\n") + 1;
  const end = packet.indexOf("\n", start);
  return { header: JSON.parse(packet.toString("utf8", start, end)), body: packet.subarray(end + 1) };
}

function usualHeading(): Heading {
  return { v: 2, type: "mail", from: "a", to: "b", id: "m", expires: Date.now() + 3_600_000, at: Date.now() };
}

function bytesOf(body: unknown): Buffer {
  return Buffer.isBuffer(body) ? body : Buffer.from(typeof body === "string" ? body : JSON.stringify(body));
}
