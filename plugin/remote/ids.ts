/** What another gateway's sessions, messages and chains are called here, so that none can pass for a local one. */
import wire from "../../schemas/wire.schema.json" with { type: "json" };
import type { Address } from "../mail/message.ts";
import { show } from "../policy/document/diagnostic.ts";
import { fold } from "../policy/pattern.ts";

/** A local id starts with `agent:` and may hold an `@`, so a suffix alone would not keep the two apart. */
const PREFIX = "remote:";

export function gatewayName(spelling: string): string {
  const name = fold(spelling);
  if (new RegExp(wire.definitions.gateway.pattern).test(name)) return name;
  throw new Error(
    `${show(spelling)} is not a gateway's name; use up to 63 letters, digits, dots, dashes and underscores`,
  );
}

export function sessionIdHere(gateway: string, id: string): string {
  return `${PREFIX}${id}@${gateway}`;
}

export function sessionIdThere({ id, gateway }: Pick<Address, "id" | "gateway">): string {
  return gateway ? id.slice(PREFIX.length, -gateway.length - 1) : id;
}

export function gatewayOfSession(id: string): string | undefined {
  return id.startsWith(PREFIX) ? id.slice(id.lastIndexOf("@") + 1) : undefined;
}

/** For a message or a chain. The id that a gateway gives one never holds a dot. */
export function qualified(gateway: string, id: string): string {
  return `${gateway}.${id}`;
}

/** The id that this gateway gave it, if it was this gateway. */
export function unqualified(gateway: string, id: string): string | undefined {
  const dot = id.lastIndexOf(".");
  return dot > 0 && id.slice(0, dot) === gateway ? id.slice(dot + 1) : undefined;
}

/** A name as one token of a subject or a key. */
export function encode(name: string): string {
  return name.replace(/[^A-Za-z0-9-]/g, (character) => `_${Buffer.from(character).toString("hex")}`);
}
