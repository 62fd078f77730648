/** What a receiver owes the sender of a message, from the moment that one of its runs is handed the message. */

/** The receiver's work on a message. */
export interface Work {
  /**
   * How an answer gets back. With `host`, the host passes on the first run's final text, and the plugin passes on a
   * later run's. With `none`, the message asks for no answer, and its sender is told only of a failure.
   */
  answerBy: "final-text" | "host" | "send" | "none";
  /** The runs that have worked on it, oldest first. */
  runs: string[];
  /** The runs that read the reports of sub-agents which were started for something else. */
  otherRuns?: string[];
  /** The runs that were cut off. Another run continued each of them, so the way they ended does not count. */
  cutOff?: string[];
  /** A first message to the asker that did not name the question. It is the answer if no other comes. */
  interim?: string;
  since: number;
}

/**
 * - `working`: a run has the message, or has just ended.
 * - `delegated`: its runs have ended, and something that they started can still wake the receiver.
 * - `answered`: the message `by` is its answer, unless the host passed that on.
 * - `silent`: the work ended with no answer, or with an `answer` that was refused or whose author has ended.
 * - `failed`: the receiver's turn failed.
 */
export type Reply =
  | ({ state: "working" | "delegated" } & Work)
  | { state: "answered"; by?: string }
  | { state: "silent"; why: string; answer?: { status: string; reason: string } }
  | { state: "failed"; cause: string };

type State = Reply["state"] | "none";

/**
 * A message that is taken back from its run returns to `none`. One that went to another gateway stays there until that
 * gateway reports the end. A late answer still counts as the answer.
 */
export const REPLY_MOVES: Record<State, readonly State[]> = {
  none: ["working", "answered", "silent", "failed"],
  working: ["none", "working", "delegated", "answered", "silent", "failed"],
  delegated: ["working", "answered", "silent", "failed"],
  silent: ["answered"],
  failed: ["answered"],
  answered: [],
};

/** The work on a message, for as long as it goes on. */
export function workOn({ reply }: { reply?: Reply }): Work | undefined {
  return reply?.state === "working" || reply?.state === "delegated" ? reply : undefined;
}

export function runsOf({ runs, otherRuns = [] }: Work): string[] {
  return [...otherRuns, ...runs];
}

export const STOPPED = {
  state: "silent",
  why: "its work was stopped",
  answer: { status: "expired", reason: "stopped" },
} as const;

export function wasStopped({ reason, reply }: { reason: string; reply?: Reply }): boolean {
  return reason === "stopped" || (reply?.state === "silent" && reply.answer?.reason === "stopped");
}
