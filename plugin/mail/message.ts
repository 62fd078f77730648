/** A message, its states, and the moves between them. */
import type { Inbound, LayerName } from "../policy/policy.ts";
import type { Party } from "../policy/session.ts";

/** The plugin itself carries what is accepted for any other reason. */
const HANDED_OFF = ["class", "setting", "rule", "family", "trusted"] as const;
const ACCEPTED = [...HANDED_OFF, "own-child", "awaited", "approved", "idle-notice"] as const;

/** Every status, with the reasons that it can have. These codes are public. */
export const REASONS = {
  held: ["class", "setting", "rule", "policy-invalid", "leaves-machine"],
  queued: [...ACCEPTED, "forwarded"],
  "handed-off": HANDED_OFF,
  delivered: ACCEPTED,
  refused: [
    "tool-denied",
    "self",
    "unreachable",
    "ambiguous",
    "thread-target",
    "watch-unsupported",
    "empty",
    "too-large",
    "setting",
    "rule",
    "policy-invalid",
    "chain-limit",
    "repeat",
    "rate-limit",
    "queue-full",
    "store-error",
    "host-error",
  ],
  denied: ["denied"],
  expired: ["timeout", "session-ended"],
  dropped: ["held-overflow"],
  failed: ["host-error"],
} as const;

export type Status = keyof typeof REASONS;
export type Reason = (typeof REASONS)[Status][number];

/** Where a message can go from each status. One that is not listed here is final. */
const MOVES: Partial<Record<Status, readonly Status[]>> = {
  held: ["held", "queued", "refused", "denied", "expired", "dropped"],
  queued: ["queued", "held", "delivered", "refused", "expired", "failed"],
  "handed-off": ["held", "delivered", "refused", "failed"],
};

export interface Verdict {
  status: Status;
  reason: Reason;
  layer?: LayerName;
  rule?: string;
  /** The particulars for a person or a model: a limit and its count, the candidates, a fault. */
  detail?: string;
}

/** One end of a message, as it was called when the message was sent. */
export interface Address {
  id: string;
  key?: string;
  name: string;
  gateway?: string;
}

/** The text is stored beside it and read only when needed, since it can be a megabyte long. */
export interface Message extends Verdict {
  id: string;
  at: number;
  from: Address;
  to: Address;
  /** The sender as policy saw it at the send. */
  sender: Party;
  /** The sub-agent that wrote it, when it goes out as its root session's. */
  author?: Address;
  /** The id of the session that a reply goes to. A script's message has none. */
  replyAddress?: string;
  replyTo?: string;
  /** What the host's communication setting did with its author's messages at the send, if it did not accept them. */
  communication?: Inbound;
  chars: number;
  chain: string;
  /** The senders of the messages that led to this one. */
  via: Party[];
  pass?: "own-child" | "awaited";
  /** An idle notice, with the time at which its sender went idle or ended. Its text is the status line, if any. */
  notice?: { at: number; ended: boolean };
  /** How many automatic replies may still follow it. */
  repliesLeft?: number;
  converse?: boolean;
  /** It starts no turn, and comes with its receiver's next one. */
  quiet?: boolean;
  /** When it expires, if it is still held or queued by then. */
  deadline?: number;
  /** A class hold that no person could have seen yet, so `dialogExpiry` has not started. */
  unseen?: boolean;
  approved?: boolean;
  /** It was held once, so it takes no room in the queue. */
  released?: boolean;
  /** The run that it was handed to. While it is queued with one, only the transcript can tell what became of it. */
  run?: string;
  /** It was that run's prompt, and not added to a turn that someone else started. */
  opens?: boolean;
  /** The host carries it without an envelope, so no transcript can be searched for it. */
  bare?: boolean;
  deliveredAt?: number;
  attempts?: number;
  retryAt?: number;
  /** Another gateway has it, and only that gateway's receipts move it. */
  away?: boolean;
}

export function isOpen(status: Status): boolean {
  return status in MOVES;
}

export function endedUndelivered({ status }: Message): boolean {
  return !isOpen(status) && status !== "delivered";
}

export function mayMove(message: Message, to: Status): boolean {
  // Receipts can skip a step: the other gateway may have held and delivered it before this one hears of either.
  if (message.away) return isOpen(message.status);
  return MOVES[message.status]?.includes(to) ?? false;
}

/** Whether policy, people and the clock still have a say: it has not been handed to a run or another gateway. */
export function isWaiting(message: Message): boolean {
  return (message.status === "held" || message.status === "queued") && !message.run && !message.away;
}
