/**
 * The wire format. A packet is a line with a signature, a line with a JSON header, and a part of a JSON body. The
 * signature covers all that follows it, so each part is checked before any of it is kept.
 */
import { hash, sign, verify, type KeyObject } from "node:crypto";
import { Ajv } from "ajv";
import type { Bodies, Header } from "../../schemas/wire.generated.d.ts";
import wire from "../../schemas/wire.schema.json" with { type: "json" };

const VERSION = 1;
export const PART_BYTES = 256 * 1024;
const HEADER_BYTES = 1024;
export const PACKET_BYTES = PART_BYTES + HEADER_BYTES;
const MAX_PARTS = wire.definitions.header.properties.parts.maximum;
const SIGNATURE_CHARS = 86;

const DAY = 86_400_000;
/** The longest that a message may travel, whatever `queueExpiry` says, since its receiver must remember it as long. */
export const MAX_LIFETIME = 30 * DAY;
/** How long after a message's expiry its sender can still learn what became of it. */
export const INQUIRY_PERIOD = 7 * DAY;

export type Label<T extends Header["type"] = Header["type"]> = Pick<Header, "from" | "to" | "id" | "expires"> & {
  type: T;
};

export interface Packet {
  header: Header;
  part: Buffer;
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

/** Throws `BadInput` for what the receiver would turn away. */
export function seal<T extends Header["type"]>(label: Label<T>, body: Bodies[T], key: KeyObject): Buffer[] {
  check(label.type, body);
  const bytes = Buffer.from(JSON.stringify(body));
  const parts = Math.ceil(bytes.length / PART_BYTES);
  if (parts > MAX_PARTS) {
    throw new BadInput("oversized", `it is ${bytes.length} bytes and the limit is ${MAX_PARTS * PART_BYTES}`);
  }
  const digest = hash("sha256", bytes);
  return Array.from({ length: parts }, (_, index) => {
    const header = JSON.stringify({ v: VERSION, ...label, digest, part: index + 1, parts });
    const part = bytes.subarray(index * PART_BYTES, (index + 1) * PART_BYTES);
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
  if (!keys.some((key) => verify(null, signed, key, signature))) {
    throw new BadInput("bad-signature", "it was altered, or signed with a key that is not listed", from);
  }
  if (header.to !== to) throw new BadInput("misaddressed", `it is meant for ${header.to}`, from);
  return { header, part: signed.subarray(headerEnd + 1) };
}

export function readBody<T extends Header["type"]>(type: T, { from, digest }: Header, bytes: Buffer): Bodies[T] {
  if (hash("sha256", bytes) !== digest) throw new BadInput("malformed", "its body does not match its digest", from);
  const body = parse(bytes, "body", from);
  check(type, body, from);
  return body as Bodies[T];
}

function readHeader(bytes: Buffer): Header {
  const header = parse(bytes, "header") as { v?: unknown } | null;
  if (typeof header?.v === "number" && header.v !== VERSION) {
    throw new BadInput("unknown-version", `it is of version ${header.v}, and this release reads version ${VERSION}`);
  }
  check("header", header);
  return header as Header;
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
