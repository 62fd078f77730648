/**
 * The wire format. A packet is a line with a signature, a line with a JSON header, and a part of a JSON body. The
 * signature covers all that follows it, so each part is checked before any of it is kept. The body is encrypted before
 * it is split.
 */
import { hash, sign, verify, type KeyObject } from "node:crypto";
import { Ajv } from "ajv";
import type { Bodies, Header } from "../../schemas/wire.generated.d.ts";
import wire from "../../schemas/wire.schema.json" with { type: "json" };
import { decodeText } from "../policy/document/text-file.ts";

export const VERSION = 2;
export const PART_BYTES = 256 * 1024;
export const HEADER_BYTES = 1024;
export const PACKET_BYTES = PART_BYTES + HEADER_BYTES;
const MAX_PARTS = wire.definitions.header.properties.parts.maximum;
export const BODY_BYTES = 32 * PART_BYTES;
/** Bodies are padded to a multiple of this, so that all receipts have one size. */
export const BLOCK_BYTES = 512;
export const TAG_BYTES = 16;
const SIGNATURE_CHARS = 86;

export const DAY = 86_400_000;
/** An announcement that is dated further ahead than this is not taken. */
export const MAX_ANNOUNCEMENT_LEAD = DAY;
/** The longest that a message may travel, whatever `queueExpiry` says, since its receiver must remember it as long. */
export const MAX_LIFETIME = 30 * DAY;
/** How long after a message's expiry its sender can still learn what became of it. */
export const INQUIRY_PERIOD = 7 * DAY;

export type Label<T extends Header["type"] = Header["type"]> = Pick<Header, "from" | "to" | "id" | "expires"> & {
  type: T;
};

/** What the headers of a body's parts have in common. */
export type Heading = Omit<Header, "digest" | "part" | "parts">;

export interface Packet {
  header: Header;
  part: Buffer;
  signer: KeyObject;
}

export type RejectReason =
  | "oversized"
  | "unsigned"
  | "malformed"
  | "unknown-version"
  | "unlisted"
  | "bad-signature"
  | "misaddressed"
  | "expired"
  | "replayed"
  | "unreadable"
  | "unpublished";

/** Input that is turned away. `gateway` is who it says it is from. */
export class BadInput extends Error {
  readonly reason: RejectReason;
  readonly gateway?: string;

  constructor(reason: RejectReason, detail: string, gateway?: string) {
    super(detail);
    this.reason = reason;
    this.gateway = gateway;
  }
}

const ajv = new Ajv({ meta: false, validateSchema: false }).addSchema(wire, "wire");

/** What is wrong with a value as one of the schema's definitions, in words that hold nothing of the value. */
export function violation(definition: keyof typeof wire.definitions, value: unknown): string | undefined {
  const validate = ajv.getSchema(`wire#/definitions/${definition}`)!;
  return validate(value) ? undefined : ajv.errorsText(validate.errors?.slice(0, 1), { dataVar: definition });
}

export function encodeBody<T extends Header["type"]>(type: T, body: Bodies[T]): Buffer {
  check(type, body);
  const json = JSON.stringify(body);
  const padded = Buffer.alloc(Math.ceil(Buffer.byteLength(json) / BLOCK_BYTES) * BLOCK_BYTES, " ");
  padded.write(json);
  return padded;
}

export function checkSize(bytes: number, partBytes: number): void {
  const limit = Math.min(BODY_BYTES, MAX_PARTS * partBytes) - TAG_BYTES;
  if (bytes > limit) throw new BadInput("oversized", `it is ${bytes} bytes and the limit is ${limit}`);
}

export function packetsOf(heading: Heading, bytes: Buffer, key: KeyObject, partBytes = PART_BYTES): Buffer[] {
  const parts = Math.ceil(bytes.length / partBytes);
  const digest = hash("sha256", bytes);
  return Array.from({ length: parts }, (_, index) => {
    const header = JSON.stringify({ ...heading, digest, part: index + 1, parts });
    const part = bytes.subarray(index * partBytes, (index + 1) * partBytes);
    const signed = Buffer.concat([Buffer.from(`${header}\n`), part]);
    return Buffer.concat([Buffer.from(`${sign(null, signed, key).toString("base64url")}\n`), signed]);
  });
}

/** Gives a packet that a listed gateway signed for `to`, and throws `BadInput` for anything else. */
export function verifyPacket(
  data: Uint8Array,
  to: string,
  gateways: ReadonlyMap<string, { keys: KeyObject[] }>,
): Packet {
  if (data.length > PACKET_BYTES) throw new BadInput("oversized", `a packet of ${data.length} bytes`);
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  const firstLine = bytes.toString("latin1", 0, SIGNATURE_CHARS + 1);
  const signature = Buffer.from(firstLine, "base64url");
  if (signature.length !== 64 || firstLine !== `${signature.toString("base64url")}\n`) {
    throw new BadInput("unsigned", "it does not start with a signature");
  }
  const signed = bytes.subarray(firstLine.length);
  const headerEnd = Math.max(0, signed.subarray(0, HEADER_BYTES).indexOf("\n"));
  const header = readHeader(signed.subarray(0, headerEnd));

  const { from } = header;
  const keys = gateways.get(from)?.keys;
  if (!keys) throw new BadInput("unlisted", "its sender is not in remote.gateways", from);
  const signer = keys.find((key) => verify(null, signed, key, signature));
  if (!signer) {
    throw new BadInput("bad-signature", "it was altered, or signed with a key that is not listed", from);
  }
  if (header.to !== to) throw new BadInput("misaddressed", `it is meant for ${header.to}`, from);
  return { header, part: signed.subarray(headerEnd + 1), signer };
}

/** A body that was encrypted is given as plain text. Decrypting it has shown that it is whole. */
export function readBody<T extends Header["type"]>(type: T, { from, digest, hpke }: Header, bytes: Buffer): Bodies[T] {
  if (!hpke && hash("sha256", bytes) !== digest) {
    throw new BadInput("malformed", "its body does not match its digest", from);
  }
  const body = parse(bytes, "body", from);
  check(type, body, from);
  return body as Bodies[T];
}

/** Of version 1, only a roster is read. It shows that its gateway is too old, and names the sessions that mail can wait for. */
function readHeader(bytes: Buffer): Header {
  const value = parse(bytes, "header") as { v?: unknown; type?: unknown } | null;
  const isOldRoster = value?.v === 1 && value.type === "roster";
  if (typeof value?.v === "number" && value.v !== VERSION && !isOldRoster) {
    throw new BadInput("unknown-version", `it is of version ${value.v}, and this release reads version ${VERSION}`);
  }
  check("header", value);
  const header = value as Header;
  const { type, at, hpke } = header;
  const fits = isOldRoster ? !hpke : at !== undefined && (type === "announcement") === !hpke;
  if (!fits) throw new BadInput("malformed", "its header does not fit its version");
  return header;
}

function parse(bytes: Buffer, what: string, from?: string): unknown {
  try {
    return JSON.parse(decodeText(bytes, what));
  } catch {
    throw new BadInput("malformed", `its ${what} is not JSON in UTF-8`, from);
  }
}

function check(definition: keyof typeof wire.definitions, value: unknown, from?: string): void {
  const problem = violation(definition, value);
  if (problem) throw new BadInput("malformed", problem, from);
}
