/** What a card says. The gateway refuses a title of more than 80 characters, and a description of more than 512. */
import type { Message } from "../../mail/message.ts";
import { previewOf } from "../../mail/text/visible-text.ts";
import { alwaysAllowDoes, quote, whyHeld } from "./wording.ts";

const DESCRIPTION_CHARS = 512;
const PREVIEW_CHARS = 160;
const DETAIL_CHARS = 2000;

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

/** `mask` hides credentials, since a card can be forwarded to a chat channel. */
export function cardFor(message: Message, reach: Reach, text: string, mask: (text: string) => string): CardText {
  const { id, from, to, chars, reason } = message;
  const bare = bareCardFor(message, reach);
  const masked = mask(text.trim());
  const readAll = `Read all ${chars} characters with /peers show ${id}`;
  const [sender, receiver] = [quote(mask(from.name)), quote(mask(to.name))];
  const title =
    reason === "leaves-machine" ? `Let a message leave for ${receiver}?` : `Deliver a message from ${sender}?`;
  const head = [
    `From ${sender} to ${receiver}${reach.copies > 0 ? ` and ${reach.copies} more` : ""}.`,
    `Held because ${whyHeld(message)}.`,
    ...(bare.allowedDecisions.includes("allow-always") ? [alwaysAllowDoes(message, reach.others)] : []),
  ];
  const foot = `This is a preview. ${readAll}`;
  const room = DESCRIPTION_CHARS - [...head, "`` ``", foot].join("\n").length;
  const preview = quote(masked, Math.min(room, PREVIEW_CHARS));
  if (preview === `\`${text}\``) return { ...bare, title, description: [...head, preview].join("\n") };
  const excerpt = previewOf(masked, DETAIL_CHARS);
  const detail = excerpt.text + (excerpt.omitted > 0 ? `… (cut)\n\n${readAll}` : "");
  return { ...bare, title, description: [...head, preview, foot].join("\n"), detail };
}

/** With nothing that an agent wrote, so that no text can keep a hold from having a card. */
export function bareCardFor(message: Message, { copies, others }: Reach): CardText {
  // Always-allow lifts class holds only, and is for one receiver.
  const offersAlways = message.reason === "class" && copies === 0;
  const held = `A message${copies > 0 ? ` to ${copies + 1} sessions` : ""} is held. Read it with /peers show ${message.id}`;
  return {
    title: "Let a held message through?",
    description: offersAlways ? `${held}\n${alwaysAllowDoes(message, others)}` : held,
    allowedDecisions: offersAlways ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
  };
}
