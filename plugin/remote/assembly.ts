import { BODY_BYTES, type Packet } from "./wire.ts";

/**
 * Joins the parts of a body. A gateway publishes them in a row, so one unfinished body is kept for each. One that
 * lacks a part is forgotten, and its sender, having no receipt, publishes it again.
 */
export class Assembly {
  readonly #unfinished = new Map<string, { digest: string; parts: Buffer[]; bytes: number }>();

  /** Gives the body with its last part. */
  add({ header, part }: Packet): Buffer | undefined {
    const { from, digest } = header;
    if (header.parts === 1) return part;
    if (header.part === 1) this.#unfinished.set(from, { digest, parts: [], bytes: 0 });
    const body = this.#unfinished.get(from);
    if (body?.digest !== digest || header.part !== body.parts.length + 1) return undefined;
    if (body.bytes + part.length > BODY_BYTES) return undefined;
    body.bytes += part.length;
    body.parts.push(part);
    if (header.part < header.parts) return undefined;
    this.#unfinished.delete(from);
    return Buffer.concat(body.parts);
  }
}
