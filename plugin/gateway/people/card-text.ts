/** What a card says. The gateway refuses a title of more than 80 characters, and a description of more than 512. */
import type { Message } from "../../mail/message.ts";
import { readableArguments } from "../../mail/text/call-text.ts";
import { previewOf } from "../../mail/text/visible-text.ts";
import { offersAlways } from "../../operator/always-allow.ts";
import { storyOf } from "../../operator/mark-story.ts";
import { alwaysAllowDoes, quote, whyHeld } from "./wording.ts";

const DESCRIPTION_CHARS = 512;
const PREVIEW_CHARS = 160;
const DETAIL_CHARS = 2000;
const BACKGROUND_CHARS = 600;

export type Choice = "allow-once" | "allow-always" | "deny";

export interface CardText {
  title: string;
  description: string;
  /** Shown by the gateway's own apps as plain text, and not sent to chat channels. */
  detail?: string;
  allowedDecisions: Choice[];
}

/** What else an answer to the card decides. */
export interface Reach {
  /** The other held copies of the same send. */
  copies: number;
  /** The other holds that "Always allow" would deliver. */
  others: number;
}

/** `mask` hides credentials, since a card can be forwarded to a chat channel. `ledBy` is the message that led to a call. */
export function cardFor(
  message: Message,
  reach: Reach,
  stored: string,
  mask: (text: string) => string,
  ledBy = "",
): CardText {
  const { id, from, to, chars, reason, call, marks = [] } = message;
  const text = call ? readableArguments(stored) : stored;
  const bare = bareCardFor(message, reach);
  const masked = mask(text.trim());
  const [sender, receiver] = [quote(mask(from.name)), quote(mask(to.name))];
  const title = call
    ? bare.title
    : reason === "leaves-machine"
      ? `Let a message leave for ${receiver}?`
      : `Deliver a message from ${sender}?`;
  const head = [
    `From ${sender} to ${receiver}${reach.copies > 0 ? ` and ${reach.copies} more` : ""}.`,
    `Held because ${whyHeld(message)}.`,
    ...(marks.length > 0 ? [`The sender is marked ${quote(marks.map(({ name }) => name).join(", "))}.`] : []),
    ...(bare.allowedDecisions.includes("allow-always") ? [alwaysAllowDoes(message, reach.others)] : []),
  ];
  const foot = `This is a preview. Read all ${chars} characters with /peers show ${id}`;
  const room = DESCRIPTION_CHARS - [...head, "`` ``", foot].join("\n").length;
  const preview = quote(masked, Math.min(room, PREVIEW_CHARS));
  const cut = (whole: string, room: number): string => {
    const excerpt = previewOf(whole, room);
    return excerpt.text + (excerpt.omitted > 0 ? "… (cut)" : "");
  };
  const background = [
    ...marks.map((mark) => cut(mask(`Marked ${storyOf(mark)}`), BACKGROUND_CHARS)),
    ...(ledBy ? [`The message that led to it:\n${cut(mask(ledBy), BACKGROUND_CHARS)}`] : []),
  ];
  const isWhole = preview === `\`${text}\``;
  // A call's arguments are hard to read on one line. A message is shown once, so that the buttons stay in view.
  const detail = [...(call && !isWhole ? [cut(masked, DETAIL_CHARS)] : []), ...background].join("\n\n");
  return {
    ...bare,
    title,
    description: [...head, preview, ...(isWhole ? [] : [foot])].join("\n"),
    ...(detail && { detail }),
  };
}

/** A card with no text from an agent, so that nothing an agent writes can keep a hold from getting a card. */
export function bareCardFor(message: Message, { copies, others }: Reach): CardText {
  const { id, call } = message;
  // Always-allow is for one receiver.
  const always = offersAlways(message) && copies === 0;
  const held = `A ${call ? "call" : "message"}${copies > 0 ? ` to ${copies + 1} sessions` : ""} is held. Read it with /peers show ${id}`;
  return {
    title: call ? `Allow this ${call.tool.slice(0, 60)} call?` : "Let a held message through?",
    description: always ? `${held}\n${alwaysAllowDoes(message, others)}` : held,
    allowedDecisions: always ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
  };
}
