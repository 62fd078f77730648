/** What a card says. The gateway refuses a title of more than 80 characters, and a description of more than 512. */
import type { Message } from "../../mail/message.ts";
import { plainText } from "../../mail/text/plain-text.ts";
import { quote, whyHeld } from "./wording.ts";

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

/** `mask` hides credentials, since a card can be forwarded to a chat channel. */
export function cardFor(message: Message, text: string, mask: (text: string) => string): CardText {
  const { id, from, to, chars, reason } = message;
  const masked = mask(text);
  const preview = quote(masked, PREVIEW_CHARS);
  const isWhole = preview === `\`${text}\``;
  const readAll = `Read all ${chars} characters with /peers show ${id}`;
  const [sender, receiver] = [quote(mask(from.name)), quote(mask(to.name))];
  const title =
    reason === "leaves-machine" ? `Let a message leave for ${receiver}?` : `Deliver a message from ${sender}?`;
  const lines = [
    `From ${sender} to ${receiver}.`,
    `Held because ${whyHeld(message)}.`,
    preview,
    ...(isWhole ? [] : [`This is a preview. ${readAll}`]),
  ];
  const cut = masked.length > DETAIL_CHARS ? `… (cut)\n\n${readAll}` : "";
  const detail = isWhole ? undefined : plainText(masked.slice(0, DETAIL_CHARS)) + cut;
  return { ...bareCardFor(message), title, description: lines.join("\n"), detail };
}

/** With nothing that an agent wrote, so that no text can keep a hold from having a card. */
export function bareCardFor({ id, reason }: Message): CardText {
  return {
    title: "Let a held message through?",
    description: `A message is held. Read it with /peers show ${id}`,
    // Always-allow lifts class holds only.
    allowedDecisions: reason === "class" ? ["allow-once", "allow-always", "deny"] : ["allow-once", "deny"],
  };
}
