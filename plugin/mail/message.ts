/** A message, its states, and the moves between them. */
import type { Inbound, LayerName } from "../policy/policy.ts";
import {
  replaces,
  type Party,
  type PermissionClass,
  type Power,
  type Session,
  type TaskFacts,
  type Terms,
} from "../policy/session.ts";
import { DELIVERY_MOVES, isInFlight, isRemote, type Delivery } from "./delivery/state.ts";
import type { Mark } from "./marks/mark.ts";
import type { Place } from "./provenance/place.ts";
import { REPLY_MOVES, workOn, type Reply } from "./questions/state.ts";
import { isSameRoute, type Chat } from "./sessions/chat-address.ts";

/** The gateway may carry a message that is accepted for one of these reasons. The plugin carries all others. */
const HANDED_OFF = ["class", "setting", "rule", "family", "trusted"] as const;
const ACCEPTED = [...HANDED_OFF, "own-child", "awaited", "approved", "idle-notice"] as const;

/** Every status, with the reasons that it can have. These codes are public. */
export const REASONS = {
  held: ["class", "setting", "rule", "policy-invalid", "leaves-machine", "cannot-confine"],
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
    "too-many-recipients",
    "stopped",
    "store-error",
    "host-error",
  ],
  denied: ["denied"],
  expired: ["timeout", "session-ended", "stopped"],
  dropped: ["held-overflow"],
  failed: ["host-error"],
} as const;

export type Status = keyof typeof REASONS;
export type Reason = (typeof REASONS)[Status][number];

/** Where a message can go from each status. One that is not listed here is final. */
const STATUS_MOVES: Partial<Record<Status, readonly Status[]>> = {
  held: ["held", "queued", "refused", "denied", "expired", "dropped"],
  queued: ["queued", "held", "delivered", "refused", "expired", "failed"],
  "handed-off": ["queued", "held", "delivered", "refused", "expired", "failed"],
};

export interface Verdict {
  status: Status;
  reason: Reason;
  layer?: LayerName;
  rule?: string;
  /** The particulars for a person or a model: a limit and its count, the candidates, a fault. */
  detail?: string;
  /** It goes to a side session, and not into its receiver's own conversation. */
  confined?: true;
  /** It goes into its receiver's own conversation, which then meets a rule's terms for the rest of the task. */
  inPlace?: true;
}

/** One end of a message, as it was called when the message was sent. */
export interface Address {
  id: string;
  key?: string;
  name: string;
  gateway?: string;
  /** For a sender on another gateway. It changes when that session is reset. */
  generation?: string;
}

/** A tool call that waits for a person. */
export interface HeldCall {
  tool: string;
  /** Equal for two calls that one approval covers. */
  digest: string;
  /** The run that made it, and the generation of its session. */
  run?: string;
  generation?: string;
  /** Only an owner's turn has the tool. */
  ownerOnly?: boolean;
  /** What a denial would cover: the calls with this digest, for the rest of the task. */
  denial?: string;
  /** No person is asked about it. It waits for a pause to end, or tells of a command that has ended in the background. */
  resumes?: "pause" | "background";
  /**
   * For a call that hands work over: its receiver as the person is told of it. `stored` is set if that session exists.
   * `prospect` is set if the work would run with other facts than a stored session's, as a new session's or a job's does.
   */
  receiver?: { class: PermissionClass; stored?: { createdAt?: number }; prospect?: Session };
  confined?: ConfinedCall;
}

export interface ConfinedCall {
  /** Its side session, unless it is confined in place. */
  side?: string;
  /** The ids of the messages that it is made for. */
  work: string[];
  /** The name of the sub-agent that makes it. */
  subagent?: string;
  /** Why its session is confined, in plain words. */
  why?: string;
  /** What a grant for it would cover, if one may be given. */
  offer?: Offer;
}

export interface Offer {
  powers: Power[];
  /** The session has seen private text. */
  exposed: boolean;
  /** It has seen what an approved call read. */
  informed?: boolean;
  /** The sessions that a grant for the task covers, with their sub-agents. */
  sessions: Address[];
  /** The agents between which it would be remembered, and in which ways it may be. */
  pair: { from: string[]; to: string };
  remember: ("call" | "tool")[];
}

/** What is fixed when a message is sent. Its text is stored beside it, since that can be a megabyte long. */
interface Heading extends Place {
  id: string;
  at: number;
  from: Address;
  to: Address;
  /** The sender as policy saw it at the send. */
  sender: Party;
  chars: number;
  chain: string;
  /** The senders of the messages that led to this one. */
  via: Party[];
  /** Its task as policy saw it at the send. */
  taskFacts?: TaskFacts;
  /** The marks of the session that wrote it, with where each came from. */
  marks?: Mark[];
  /** The message replies to one that had a `chat`, so the turn that it wakes is posted to that chat. */
  postTo?: Chat;
  /**
   * The id of the session that reads the message, if that is not `to`: a side session, or the session that made the
   * call.
   */
  reader?: string;
}

interface MailFields {
  /** A receiver on another gateway as policy saw it at the send. That gateway may have stopped listing it since. */
  receiver?: Party;
  /** The sub-agent that wrote it, when it goes out as its root session's. */
  author?: Address;
  /** The cron job whose run sent it. */
  jobId?: string;
  /** The id of the session that a reply goes to. A script's message has none. */
  replyAddress?: string;
  /** Creation times, which tell the two sessions from later sessions under the same keys. */
  createdAt?: { receiver?: number; replyAddress?: number };
  replyTo?: string;
  /** It is the first reply to a message that asked. In a conversation, only the receiver's turns are answers. */
  answer?: boolean;
  /** What the host's communication setting did with its author's messages at the send, if it did not accept them. */
  communication?: Inbound;
  pass?: "own-child" | "awaited";
  /** An idle notice, with the time at which its sender went idle or ended. Its text is the status line, if any. */
  notice?: { at: number; ended: boolean };
  /** How many replies may still follow it. */
  repliesLeft?: number;
  converse?: boolean;
  /** A notification: it waits for its receiver's next turn, if such a turn can take it. */
  notification?: boolean;
  /** Its sender needs the real conversation. */
  direct?: boolean;
  /** It waits for a turn of its own, and joins none that is under way. */
  ownTurn?: boolean;
  /** It came from the host without an envelope. It gets one only if the plugin delivers it. */
  withoutEnvelope?: boolean;
  /** A person wrote it. */
  fromPerson?: boolean;
  /** The chat that hears how it ends, because a person's turn there sent it. */
  chat?: Chat;
  /** The id that the copies of one send to several sessions share. */
  broadcast?: string;
}

/** Text for another session. */
export interface MailDraft extends Heading, MailFields {
  call?: undefined;
}

/** A tool call that waits for a person. Its text is the call's arguments as JSON, and its reader is its caller. */
export interface CallDraft extends Heading, Partial<Record<keyof MailFields, undefined>> {
  call: HeldCall;
  reader: string;
}

/** `call` tells the two kinds apart. */
export type Draft = MailDraft | CallDraft;

/** A person's approval, with the class that the receiver had when it was given. */
export interface Approval {
  receiverClass: PermissionClass;
}

export type Message = Draft & Progress;
export type CallMessage = CallDraft & Progress;

/** What changes after the send. */
export interface Progress extends Verdict {
  delivery: Delivery;
  reply?: Reply;
  /** When it expires, if it is still waiting by then. */
  deadline?: number;
  /** A class hold that no person could have seen yet, so `dialogExpiry` has not started. */
  unseen?: boolean;
  approval?: Approval;
  /** The message was held earlier, so it does not count toward the queue's limit. */
  released?: boolean;
  deliveredAt?: number;
  /** The turns that were started for it and failed before a model had it. */
  attempts?: number;
  retryAt?: number;
  /** The message was cut short in a tool's result, so from now on it is delivered only in a prompt. */
  cut?: boolean;
  /** For a message that is confined in place. */
  terms?: Terms;
  /** For one that went to a side session: the id of the copy that a person has passed on to the real conversation. */
  passedAs?: string;
  /** What the person who denied it wants its sender to know. */
  note?: string;
  /** Why its side session could not be made. */
  unconfinable?: string;
}

/** Of a draft, only these can change: who reads it, and what is known of its sender and its receiver. */
export type Changes = Partial<Progress & Pick<MailDraft, "reader" | "createdAt" | "sender" | "via">>;

export function verdictOf({ status, reason, layer, rule, detail, confined, inPlace }: Verdict): Verdict {
  return { status, reason, layer, rule, detail, ...(confined && { confined }), ...(inPlace && { inPlace }) };
}

export function isReasonFor(status: string, reason: string): reason is Reason {
  return Object.hasOwn(REASONS, status) && (REASONS[status as Status] as readonly string[]).includes(reason);
}

export function readerOf({ reader, to }: Pick<Draft, "reader" | "to">): string {
  return reader ?? to.id;
}

/** Who the limits count a message against. All the runs of a cron job are one sender. */
export function senderIdOf({ jobId, from }: Pick<Draft, "jobId" | "from">): string {
  return jobId ?? from.id;
}

export function isSameVerdict(a: Verdict, b: Verdict): boolean {
  return (["status", "reason", "layer", "rule", "confined", "inPlace"] as const).every(
    (field) => a[field] === b[field],
  );
}

/** Whether the text may enter its receiver's own conversation on no terms. */
export function isAccepted({ status, confined, inPlace }: Verdict): boolean {
  return status === "queued" && !confined && !inPlace;
}

export function isOpen(status: Status): boolean {
  return status in STATUS_MOVES;
}

export function endedUndelivered({ status }: Message): boolean {
  return !isOpen(status) && status !== "delivered";
}

/** Whether anything is left to do for it: a decision, its delivery, or its reply. */
export function isUnsettled(message: Message): boolean {
  return isOpen(message.status) || isInFlight(message) || workOn(message) !== undefined;
}

/** Held here, where a person can decide it, and not by another gateway. */
export function isHeld(message: Message): boolean {
  return message.status === "held" && !isRemote(message);
}

export function isCall(message: Message): message is CallMessage {
  return message.call !== undefined;
}

/** Whether it stands for a call that is held for what the caller itself would do, and involves no other session. */
export function isOwnCall({ call, from, to }: Draft): boolean {
  return call !== undefined && !call.confined && from.id === to.id;
}

/** Whether it was cut short in a tool's result, and has yet to be delivered whole. */
export function isCutShort({ cut, status }: Message): boolean {
  return cut === true && status === "queued";
}

/** Whether its sender wants an answer, and can get one. */
export function asks({ repliesLeft, replyAddress }: Draft): boolean {
  return Boolean(repliesLeft && replyAddress);
}

/**
 * Whether the reader's final text goes back as the answer. Only the asker can start a conversation, so a reply alone
 * cannot claim the asker's final text.
 */
export function claimsFinalText(message: Draft): boolean {
  return asks(message) && (!(message.answer || message.postTo) || message.converse === true);
}

/** Whether replies to a message go to this session, which has not been replaced since. */
export function isFrom({ replyAddress, createdAt }: Draft, session: Session): boolean {
  return replyAddress === session.id && !replaces(session, createdAt?.replyAddress);
}

/** Whether one answer can serve both messages: it would go to the same session, and on to the same chat. */
export function hasSameAsker(a: Draft, b: Draft): boolean {
  return a.replyAddress === b.replyAddress && isSameRoute(a.chat?.route, b.chat?.route);
}

/** Throws unless the tables of moves allow each change. */
export function checkMoves(message: Message, changes: Changes): void {
  const check = <State>(from: State, to: State, allowed: readonly State[] = []): void => {
    if (!allowed.includes(to)) throw new Error(`${message.id} cannot go from ${String(from)} to ${String(to)}`);
  };
  const { status, delivery, reply } = message;
  // Receipts can skip a step: the other gateway may have held and delivered it before this one hears of either.
  if (changes.status && !(isRemote(message) && isOpen(status))) check(status, changes.status, STATUS_MOVES[status]);
  if (changes.delivery) check(delivery.state, changes.delivery.state, DELIVERY_MOVES[delivery.state]);
  const replyState = reply?.state ?? "none";
  if ("reply" in changes) check(replyState, changes.reply?.state ?? "none", REPLY_MOVES[replyState]);
}

/** Whether this very session wrote the message. A side session's message is its own, and not its receiver's. */
export function isSenderOf({ sender, from, replyAddress, author, createdAt }: Draft, session: Session): boolean {
  if (author?.id === session.id) return true;
  return sender.confined
    ? replyAddress === session.id
    : from.id === session.id && !replaces(session, createdAt?.replyAddress);
}

/** Whether a side session wrote it. Another gateway tells that only in its receipt for the `question`. */
export function isStandIns({ sender, from, answer }: Draft, question?: Verdict): boolean {
  return sender.confined !== undefined || Boolean(from.gateway && answer && question?.confined);
}
