/** What a sender is told of its message, with a sentence on what to do next. */
import type { Host } from "../host.ts";
import { verdictOf, type Message, type Reason, type Status, type Verdict } from "../message.ts";
import type { Brake } from "../tasks/brakes.ts";
import { endingOf } from "./ending.ts";
import { asText, inertName } from "./envelope.ts";

export interface Receipt extends Omit<Verdict, "detail"> {
  id: string;
  /** The receiver's name. */
  to?: string;
  /** Why the turn that it started in its receiver failed, if that turn did. */
  failure?: string;
  task?: string;
  progress?: Standing["progress"];
  next: string;
}

/** How far the work on a message has come. If it waits for a person and is not held itself, `waitsFor` says why. */
export interface Standing {
  progress: "queued" | "working" | "waiting-for-person" | "answered" | "ended" | "stopped";
  waitsFor?: Brake | "answer" | "step";
}

const WAITS_FOR: Record<NonNullable<Standing["waitsFor"]>, string> = {
  pause: "It is stored, and waits because a person has paused all mail",
  maxTaskTokens: "It is stored, and waits for a person because this task has used up its tokens",
  maxDailyTokens: "It is stored, and waits for a person because today's tokens are used up",
  answer: "It was answered, and the answer waits for a person's approval",
  step: "It was delivered, and a step of the work on it waits for a person's approval",
};
const STOPPED = "Its work was stopped. Do not resend, and do not try another route";

const BY_STATUS: Record<Exclude<Status, "refused">, string> = {
  queued: "Stored, and will be delivered. Do not resend",
  delivered: "The receiver's model has been given the message. Do not resend",
  "handed-off": "The gateway carries it. Do not resend",
  held: "Held until a person approves it. Carry on: do not resend or try another route",
  denied: "A person decided that. Do not resend",
  expired: "Send it again only if it still matters",
  dropped: "Do not resend",
  failed: "Tell your user if it matters",
};

const ENDED: Status[] = ["denied", "expired", "dropped", "failed"];

const BY_REFUSAL: Partial<Record<Reason, string>> = {
  "tool-denied": "This session may not send messages. Do not try another route",
  self: "That is your own session. Name another",
  unreachable: "Not sent. Call peers_list to see whom you can message",
  ambiguous: "Not sent. Send again to one name or key",
  "thread-target": "Not sent: a thread cannot be messaged",
  "watch-unsupported": "Not sent: a sub-agent or a remote session gives no idle notice. Send without notifyWhenIdle",
  empty: "Not sent. Give a message with some text",
  "too-large": "Not sent. Shorten it, or name a file that holds it",
  "policy-invalid": "Refused while the policy has an error. Stop, and tell your user",
  "chain-limit": "Refused, to end a loop. Stop messaging, and tell your user",
  repeat: "Refused as a repeat. The first one stands: do not resend",
  "rate-limit": "Refused. Wait, then batch what you have into one message",
  "queue-full": "Refused. Wait until the receiver has read its mail, then batch what you have into one message",
  "too-many-recipients": "Not sent to anyone. Name fewer sessions",
  stopped: "Not sent: this work was stopped. Do no more for it",
  "store-error": "Not sent. Stop, and tell your user",
  "host-error": "Not sent. Stop, and tell your user",
};

/** These refusals come before the receiver is known to be within reach, so they must not tell its name. */
const NAMELESS: Reason[] = ["tool-denied", "unreachable"];

const LATER = "If it is approved, its answer will come as a message.";
const CONFINED =
  "A side session reads it, and not the receiver itself. If the receiver must know, send it with direct: true, which asks a person.";
const IN_PLACE = "The receiver itself reads it, and its actions for this task may wait for a person.";
const ONE_WAY = "It has no reply address, because this session is not published to other gateways.";

type Sent = Verdict &
  Pick<Message, "id" | "replyAddress" | "reply" | "repliesLeft"> &
  Partial<Pick<Message, "to" | "task">>;

export function receiptOf(message: Sent, standing?: Standing): Receipt {
  const verdict = verdictOf(message);
  delete verdict.detail;
  const to = message.to && !NAMELESS.includes(verdict.reason) ? inertName(message.to.name) : undefined;
  const task = verdict.status === "refused" ? undefined : message.task;
  const receipt = { id: message.id, ...verdict, to, task, progress: standing?.progress };
  if (message.reply?.state !== "failed") return { ...receipt, next: adviceOn(message, standing) };
  const failure = asText(message.reply.cause);
  const next = `It was delivered, but the receiver's turn failed (${failure}). No answer will come. Tell your user.`;
  return { ...receipt, failure, next };
}

function adviceOn(message: Sent, { progress, waitsFor }: Partial<Standing> = {}): string {
  const { status, reason, detail, confined, inPlace, repliesLeft, reply } = message;
  if (waitsFor)
    return `${WAITS_FOR[waitsFor]}. Do not resend or poll${repliesLeft ? ": the reply will come as a message" : ""}.`;
  if (progress === "stopped" && status !== "refused") return `${STOPPED}.`;
  const advice =
    status === "refused"
      ? (BY_REFUSAL[reason] ?? "The receiver's policy refuses it. Do not resend or try another route")
      : BY_STATUS[status];
  const isAsked = status === "delivered" && repliesLeft;
  return [
    ENDED.includes(status) && `It ${endingOf(message)}.`,
    `${detail ? `${advice} (${asText(detail)})` : advice}.`,
    message.to?.gateway && !message.replyAddress && status !== "refused" && ONE_WAY,
    confined && CONFINED,
    inPlace && IN_PLACE,
    status === "held" && repliesLeft && LATER,
    isAsked && progress === "working" && "The receiver is at work, and its answer will come as a message.",
    isAsked && progress === "answered" && "It has been answered.",
    isAsked && progress === "ended" && `No answer will come${reply?.state === "silent" ? `: ${reply.why}` : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Nothing was stored, so this id cannot be looked up. */
export function faultReceipt(host: Pick<Host, "newId" | "warn">, error: unknown): Receipt {
  host.warn("sending a message", error);
  const reason = (error as Error).name === "StoreError" ? "store-error" : "host-error";
  return receiptOf({ id: host.newId(), status: "refused", reason, detail: (error as Error).message });
}
