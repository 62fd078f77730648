import type { Address } from "../message.ts";
import type { Sources } from "../provenance/sources.ts";
import type { Chat } from "../sessions/chat-address.ts";

/** A request for one notice when `target` next has nothing to do. */
export interface Watch {
  id: string;
  asker: Address;
  target: Address;
  /** Creation times, which tell the two sessions from later sessions under the same keys. */
  createdAt?: { asker?: number; target?: number };
  /** The message that came with the request. The notice follows its turn. */
  after?: string;
  /** What led to the request. The notice joins its chain. */
  sources: Sources;
  /** The chat that the turn which the notice wakes is posted to. */
  chat?: Chat;
  deadline?: number;
}
