/** How a message ended undelivered, in the same words for receipts, news, notices and posts. */
import type { HeldCall, Verdict } from "../message.ts";

/** The words follow a subject, as in "The message to ops …". */
export function endingOf({ status, reason, call }: Verdict & { call?: HeldCall }): string {
  if (status === "denied") return "was denied";
  if (status === "dropped") return "was dropped, because too many were held";
  if (status === "failed") return "could not be delivered";
  if (reason === "stopped") return "was stopped";
  if (reason === "timeout") return "expired";
  if (status === "expired") return `expired, because ${call ? "it could no longer run" : "its receiver has ended"}`;
  return `was refused (${reason})`;
}
