/** What a sender is told of its message, with a sentence on what to do next. */
import type { Host } from "../host.ts";
import { verdictOf, type Message, type Reason, type Status, type Verdict } from "../message.ts";
import { endingOf } from "./ending.ts";
import { asText, inertName } from "./envelope.ts";

export interface Receipt extends Omit<Verdict, "detail"> {
  id: string;
  /** The receiver's name. */
  to?: string;
  /** Why the turn that it started in its receiver failed, if that turn did. */
  failure?: string;
  next: string;
}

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
  "store-error": "Not sent. Stop, and tell your user",
  "host-error": "Not sent. Stop, and tell your user",
};

/** These refusals come before the receiver is known to be within reach, so they must not tell its name. */
const NAMELESS: Reason[] = ["tool-denied", "unreachable"];

const LATER = " If it is approved, its answer will come as a message.";
const CONFINED = " It is read in a side session of the receiver, where some actions wait for a person.";
const ONE_WAY = " It has no reply address, because this session is not published to other gateways.";

export function receiptOf(
  message: Verdict & Pick<Message, "id" | "replyAddress" | "reply" | "repliesLeft"> & { to?: Message["to"] },
): Receipt {
  const { detail, ...verdict } = verdictOf(message);
  const advice =
    verdict.status === "refused"
      ? (BY_REFUSAL[verdict.reason] ?? "The receiver's policy refuses it. Do not resend or try another route")
      : BY_STATUS[verdict.status];
  const ending = ENDED.includes(verdict.status) ? `It ${endingOf(verdict)}. ` : "";
  const oneWay = message.to?.gateway && !message.replyAddress && verdict.status !== "refused" ? ONE_WAY : "";
  const next = `${ending}${detail ? `${advice} (${asText(detail)})` : advice}.${oneWay}${verdict.confined ? CONFINED : ""}`;
  const later = verdict.status === "held" && message.repliesLeft ? LATER : "";
  const to = message.to && !NAMELESS.includes(verdict.reason) ? inertName(message.to.name) : undefined;
  if (message.reply?.state !== "failed") return { id: message.id, ...verdict, to, next: next + later };
  const failure = asText(message.reply.cause);
  const failed = `It was delivered, but the receiver's turn failed (${failure}). No answer will come. Tell your user.`;
  return { id: message.id, ...verdict, to, failure, next: failed };
}

/** Nothing was stored, so this id cannot be looked up. */
export function faultReceipt(host: Pick<Host, "newId" | "warn">, error: unknown): Receipt {
  host.warn("sending a message", error);
  const reason = (error as Error).name === "StoreError" ? "store-error" : "host-error";
  return receiptOf({ id: host.newId(), status: "refused", reason, detail: (error as Error).message });
}
