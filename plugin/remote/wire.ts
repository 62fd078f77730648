/**
 * The wire format. A packet is a line with a signature, a line with a JSON header, and a part of a JSON body. The
 * signature covers all that follows it, so each part is checked before any of it is kept. In version 2 the body is
 * encrypted before it is split.
 */
import { hash, sign, verify, type KeyObject } from "node:crypto";
import { Ajv } from "ajv";
import type { Bodies, Header } from "../../schemas/wire.generated.d.ts";
import wire from "../../schemas/wire.schema.json" with { type: "json" };

export const PART_BYTES = 256 * 1024;
export const HEADER_BYTES = 1024;
export const PACKET_BYTES = PART_BYTES + HEADER_BYTES;
const MAX_PARTS = { 1: 32, 2: wire.definitions.header.properties.parts.maximum };
export const BODY_BYTES = MAX_PARTS[1] * PART_BYTES;
/** Bodies of version 2 are padded to a multiple of this, so that all receipts have one size. */
export const BLOCK_BYTES = 512;
export const TAG_BYTES = 16;
const SINCE_VERSION_2 = new Set(["marks", "powers", "generation", "confined", "noAnswer"]);
/** A roster's id starts with this if its gateway can encrypt. Version 1 has no other place to say so. */
export const CAN_ENCRYPT = "encrypts-";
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

export type Flaw =
  | "oversized"
  | "unsigned"
  | "malformed"
  | "unknown-version"
  | "unlisted"
  | "bad-signature"
  | "misaddressed"
  | "expired"
  | "replayed"
  | "downgraded"
  | "unreadable"
  | "unpublished";

/** Input that is turned away. `gateway` is who it says it is from. */
export class BadInput extends Error {
  readonly flaw: Flaw;
  readonly gateway?: string;

  constructor(flaw: Flaw, detail: string, gateway?: string) {
    super(detail);
    this.flaw = flaw;
    this.gateway = gateway;
  }
}

const ajv = new Ajv({ meta: false, validateSchema: false }).addSchema(wire, "wire");

/** What is wrong with a value as one of the schema's definitions, in words that hold nothing of the value. */
export function violation(definition: keyof typeof wire.definitions, value: unknown): string | undefined {
  const validate = ajv.getSchema(`wire#/definitions/${definition}`)!;
  return validate(value) ? undefined : ajv.errorsText(validate.errors?.slice(0, 1), { dataVar: definition });
}

/** The packets of a body in version 1. Throws `BadInput` for what the receiver would turn away. */
export function seal<T extends Header["type"]>(
  label: Label<T>,
  body: Bodies[T],
  key: KeyObject,
  partBytes = PART_BYTES,
): Buffer[] {
  const bytes = encodeBody(1, label.type, body);
  checkSize(1, bytes.length, partBytes);
  return packetsOf({ v: 1, ...label }, bytes, key, partBytes);
}

export function encodeBody<T extends Header["type"]>(v: Header["v"], type: T, body: Bodies[T]): Buffer {
  check(type, body);
  if (v === 1) return Buffer.from(JSON.stringify(body, onlyVersion1));
  const json = JSON.stringify(body);
  const padded = Buffer.alloc(Math.ceil(Buffer.byteLength(json) / BLOCK_BYTES) * BLOCK_BYTES, " ");
  padded.write(json);
  return padded;
}

export function checkSize(v: Header["v"], bytes: number, partBytes: number): void {
  const limit = Math.min(BODY_BYTES, MAX_PARTS[v] * partBytes) - (v === 1 ? 0 : TAG_BYTES);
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
export function unseal(data: Uint8Array, to: string, gateways: ReadonlyMap<string, { keys: KeyObject[] }>): Packet {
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
export function readBody<T extends Header["type"]>(
  type: T,
  { v, from, digest, hpke }: Header,
  bytes: Buffer,
): Bodies[T] {
  if (!hpke && hash("sha256", bytes) !== digest) {
    throw new BadInput("malformed", "its body does not match its digest", from);
  }
  const body = parse(bytes, "body", from);
  check(type, body, from);
  if (v === 1 && hasVersion2Field(body))
    throw new BadInput("malformed", "its body has a field that version 1 lacks", from);
  return body as Bodies[T];
}

function onlyVersion1(field: string, value: unknown): unknown {
  return SINCE_VERSION_2.has(field) ? undefined : value;
}

function hasVersion2Field(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([field, inner]) => SINCE_VERSION_2.has(field) || hasVersion2Field(inner));
}

function readHeader(bytes: Buffer): Header {
  const value = parse(bytes, "header") as { v?: unknown } | null;
  if (typeof value?.v === "number" && !(value.v in MAX_PARTS)) {
    throw new BadInput("unknown-version", `it is of version ${value.v}, and this release reads versions 1 and 2`);
  }
  check("header", value);
  const header = value as Header;
  const { v, type, at, hpke, parts } = header;
  const isAnnouncement = type === "announcement";
  const fits = v === 1 ? at === undefined && !hpke && !isAnnouncement : at !== undefined && isAnnouncement === !hpke;
  if (!fits || parts > MAX_PARTS[v]) throw new BadInput("malformed", "its header does not fit its version");
  return header;
}

function parse(bytes: Buffer, what: string, from?: string): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    throw new BadInput("malformed", `its ${what} is not JSON`, from);
  }
}

function check(definition: keyof typeof wire.definitions, value: unknown, from?: string): void {
  const problem = violation(definition, value);
  if (problem) throw new BadInput("malformed", problem, from);
}
