/** What "Always allow" releases beside the message that it is chosen for. */
import { granteeOf } from "../mail/decision/grants.ts";
import { isHeld, type Message } from "../mail/message.ts";

/** A grant lifts the class holds of messages. For a confined call, the same choice allows the rest of its message's work. */
export function offersAlways({ reason, call }: Message): boolean {
  return call ? call.confined?.rest !== undefined : reason === "class";
}

/** What that choice does for a call, to follow its label. */
export function alwaysAllowsCalls(powers: string[]): string {
  return `also lets this message's work use ${powersInWords(powers)} unasked, for up to an hour.`;
}

export function powersInWords(powers: string[]): string {
  return `the power${powers.length > 1 ? "s" : ""} ${new Intl.ListFormat("en-GB").format(powers)}`;
}

/** A button for that choice. For a message, it releases no more other holds than the text beside it counts. */
export function alwaysCommand(id: string, others?: number): string {
  return `/peers approve ${id} always${others === undefined ? "" : ` --others ${others}`}`;
}

/** The other holds that a grant for this message's pair would lift. A grant lifts class holds only. */
export function alsoReleasedBy(message: Message, open: Message[]): Message[] {
  if (!isHeld(message) || message.to.gateway || message.call) return [];
  return open
    .filter((other) => other.id !== message.id && isHeld(other) && other.reason === "class" && !other.call)
    .filter((other) => other.to.id === message.to.id && granteeOf(other) === granteeOf(message));
}
