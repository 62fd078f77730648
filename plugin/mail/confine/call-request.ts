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
