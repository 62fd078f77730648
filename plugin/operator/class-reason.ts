import type { Message } from "../mail/message.ts";

/** Why the class table holds a message from this sender, as a clause that can follow "because". */
export function whyByClass({ class: sends, doubted }: Message["sender"]): string {
  if (doubted) return "the sender claims to run commands without asking, and its gateway is not trusted to say so";
  if (sends === "bypassing") return "the sender can run commands without asking, and the receiver cannot";
  return `the receiver can run commands without asking, and the sender ${sends === "unknown" ? "is not known to" : "cannot"}`;
}
