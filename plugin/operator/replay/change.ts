import type { Verdict } from "../../mail/message.ts";
import type { Result } from "../../policy/policy.ts";
import type { Ends } from "../lookup.ts";

export interface Change extends Ends, Pick<Verdict, "reason" | "layer" | "rule"> {
  /** The message's id. A spawn or a job that was not held has none. */
  id?: string;
  at: number;
  was: Result;
  now: Result;
  /** Whether the draft is less strict with it. */
  opens: boolean;
  /** On a gateway: the start of its text, while that is kept. */
  preview?: string;
}

/** It is equal for the changes of one group. */
export function groupOf({ from, to, was, now, reason, layer, rule }: Change): string {
  return [from, to, was, now, reason, layer, rule].join("\n");
}
