import { hash } from "node:crypto";
import { canonical } from "../../policy/confinement.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Draft, HeldCall } from "../message.ts";
import type { Chat } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";

/** A tool call, as it is put to a person. */
export interface CallRequest
  extends Pick<Draft, "from" | "to" | "sender" | "marks">, Pick<HeldCall, "confined" | "ownerOnly" | "receiver"> {
  caller: Peer;
  tool: string;
  args: object;
  /** The host's id for the call, by which its result is recognized. */
  callId?: string;
  /** Its `detail`, if it has one, is shown as the reason. */
  ruling: Ruling;
  /** Whatever else an approval is bound to. */
  terms?: string;
  /** The chat in which a person is talking to the calling turn. */
  chat?: Chat;
}

/** Equal for two calls that are the same. A model words a command's title anew each time, and that changes nothing that runs. */
export function denialOf({ tool, args }: Pick<CallRequest, "tool" | "args">): string {
  return hashOf([tool, tool === "exec" ? { ...args, title: undefined } : args]);
}

export function hashOf(parts: unknown[]): string {
  return hash("sha256", canonical(parts), "base64url");
}
