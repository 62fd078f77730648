/** What "Always allow" releases beside the message that it is chosen for. */
import { granteeOf } from "../mail/decision/grants.ts";
import { isHeld, type Message } from "../mail/message.ts";

/** A grant lifts the class holds of messages. For a confined call, the same choice allows its powers for the task. */
export function offersAlways({ reason, call }: Message): boolean {
  return call ? call.confined?.offer !== undefined : reason === "class";
}

export function taskGrantLabel(powers: string[]): string {
  return `Allow ${new Intl.ListFormat("en-GB").format(powers)} for this task`;
}

/** What that choice does for a call, to follow its label. `sessions` are the names of those that it covers. */
export function alwaysAllowsCalls(powers: string[], sessions: string[]): string {
  const who = new Intl.ListFormat("en-GB").format([...new Set(sessions)]);
  return `also lets ${who} use ${powersInWords(powers)} unasked until this task ends, for an hour at most.`;
}

export const REMEMBER_LABELS = { call: "Remember this call", tool: "Remember this tool" };

/** What remembering covers, to follow the word "Remember". The agents' names are made safe by the caller. */
export function rememberDoes(kinds: ("call" | "tool")[], from: string[], to: string): string {
  const what = kinds.map((kind) => (kind === "call" ? "this very call" : "any call of this tool")).join(", or ");
  return `allows ${what}${kinds.length > 1 ? "," : ""} from ${from.join(" and ")} to ${to} for 30 days.`;
}

export function powersInWords(powers: string[]): string {
  return `the power${powers.length > 1 ? "s" : ""} ${new Intl.ListFormat("en-GB").format(powers)}`;
}

/** A button for that choice. It covers no more other holds, or further sessions, than the text beside it says. */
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
