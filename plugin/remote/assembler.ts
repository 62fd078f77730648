import { BODY_BYTES, type Packet } from "./wire.ts";

/**
 * Joins the parts of a body. A gateway publishes the parts in a row, so one unfinished body is kept for each gateway. A
 * body that lacks a part is forgotten. Its sender then gets no receipt, and publishes the body again.
 */
export class Assembler {
  readonly #unfinished = new Map<string, { digest: string; parts: Buffer[]; bytes: number }>();

  /** Returns the whole body when its last part arrives. */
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
