/** A call in a card's description, which is all that a card shows in a chat. */
import { excerptOf, type Mask, type ShownCall } from "../../mail/text/call-text.ts";
import { asCode } from "../../mail/text/plain-text.ts";

/** The gateway refuses a longer description. */
export const DESCRIPTION_CHARS = 512;
/** The Control UI shows about this many of a call's lines without scrolling. */
const LINES = 10;
/** For the fence around the call, which is longer if the call has backticks, and the count of what is left out. */
const RESERVED_CHARS = 60;

export interface CallDescription {
  description: string;
  mayApprove: boolean;
  isWhole: boolean;
}

/** `head` and `foot` are the lines before and after the call. */
export function describeCall(call: ShownCall, head: string[], foot: string[], mask: Mask): CallDescription {
  const chars = Math.max(0, DESCRIPTION_CHARS - RESERVED_CHARS - [...head, ...foot].join("\n").length);
  // The gateway would spell a tab out, and then find the description too long.
  const text = call.text.replaceAll("\t", "\\u{9}");
  const { omitted, ...excerpt } = excerptOf({ ...call, text }, { chars, lines: LINES }, mask);
  const rest = omitted > 0 ? [`${omitted} more characters follow.`] : [];
  const description = [...head, asCode(excerpt.text, { block: true }), ...rest, ...foot].join("\n");
  return { description, mayApprove: excerpt.mayApprove && !isMaskedOnCard(description, mask), isWhole: omitted === 0 };
}

/** The gateway masks every card by itself, and looks for credentials across line breaks too. */
function isMaskedOnCard(description: string, mask: Mask): boolean {
  return [description, description.replaceAll("\n", "")].some((text) => mask(text) !== text);
}
