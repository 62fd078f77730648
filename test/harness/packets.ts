/** Packets as a faulty gateway might write them: signed, and checked by nothing. */
import { hash, sign, type KeyObject } from "node:crypto";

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

/** Mail from `a` to `b`, unless `header` says otherwise. */
export function rawPacket(key: KeyObject, header: object, body: unknown): Buffer {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const usual = { v: 1, type: "mail", from: "a", to: "b", id: "m", expires: Date.now() + 3_600_000, part: 1, parts: 1 };
  const signed = `${JSON.stringify({ ...usual, digest: hash("sha256", text), ...header })}\n${text}`;
  return Buffer.from(`${sign(null, Buffer.from(signed), key).toString("base64url")}\n${signed}`);
}
