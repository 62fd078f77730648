import type { ChatAddress } from "./sessions/chat-address.ts";
import type { Directory, Peer } from "./sessions/directory.ts";
import type { Origin } from "./task.ts";

/** One turn of a session, by the ids of both. */
export interface Run {
  readonly session: string;
  readonly id: string;
}

export interface TurnRequest {
  /** The run's id. The host starts at most one turn for it. */
  run: string;
  prompt: string;
  /** The key of the session that the turn is marked as coming from. */
  source?: string;
  /** The turn goes on with what an owner's turn began, so it needs an owner's tools. */
  asOwner?: boolean;
  /** The chat that gets the final text. The turn's tools take it for the current chat. */
  chat?: ChatAddress;
}

export interface SideRequest {
  key: string;
  title: string;
  /** It starts with a copy of its receiver's conversation. */
  copy: boolean;
}

export interface Trace {
  /** Not known for a message that the host carries. Then anything that waits for the session may be it. */
  run?: string;
  /** Text that the transcript holds if the message was given. */
  marker: string;
  /** Only a prompt counts, because a tool's result has a copy of the message that was cut. */
  promptOnly?: boolean;
  /** When the message was sent. */
  sentAt?: number;
}

/** What one tool result must hold for a message in it to be whole. */
export interface WholeCopy {
  texts: string[];
  /** For a reply, the run whose send returned it. A script that sends may keep the result from its model. */
  returnedIn?: string;
}

/**
 * - `given`: a model has answered it.
 * - `unread`: it stands in the conversation, and no model has answered since.
 * - `pending`: the host will still run the turn that has it.
 * - `interrupted`: a crash stopped a message that the host carries, and the host may yet take it up again.
 * - `lost`: it is not in the conversation.
 */
export type DeliveryEvidence = "given" | "unread" | "pending" | "interrupted" | "lost";

/** `pending` means that the host is still at work on the run, or will resume it. */
export type RunResult = { kind: "pending" } | { kind: "done"; text?: string } | { kind: "failed"; cause: string };

/** What mail needs of whatever runs the sessions. The gateway and the simulator both implement it. */
export interface Host {
  directory: Directory;
  now(): number;
  newId(): string;
  /** Whether turns can be started at all. While they cannot, mail waits and no attempt is counted. */
  ready(): boolean;
  /** Why the host cannot be guarded, if it cannot. Mail that would be accepted is then held. */
  unguarded(): string | undefined;
  busy(session: Peer): boolean;
  /** Whether the host's own tool policy leaves a session this tool. */
  hasTool(session: Peer, tool: string): boolean;
  /** Resolves once the host has taken the turn. If it rejects, only `trace` can tell whether the host did. Its progress is reported to `Mail.runs`. */
  startTurn(session: Peer, turn: TurnRequest): Promise<void>;
  /** How a run began that mail did not start. Without a run, who has called a session's tool from outside any turn. */
  originOf(session: string, run?: string): Origin;
  /** Ends a run that is under way or waits to begin. It does nothing for one that is over. */
  abort(run: Run): Promise<void>;
  /** Whether a process that a command left in the background is still there. */
  isAlive(pid: number): boolean;
  /** Why the host could not keep any side session to its terms, or this session to terms in place. */
  whyUnconfinable(session?: Peer): string | undefined;
  /** Makes a session with the receiver's agent, mode, sandbox and folder. */
  openSide(receiver: Peer, side: SideRequest): Promise<void>;
  endSide(side: Peer, options: { keepTranscript: boolean }): Promise<void>;
  /** How a run ended. It must be able to tell after a restart too. */
  resultOf(session: Peer, run: string): Promise<RunResult>;
  /** Whether a sub-agent below the session is running, or has left a report that the session has yet to read. */
  hasDelegatedWork(session: Peer): Promise<boolean>;
  /** What became of a message that was handed to a run. */
  trace(session: Peer, trace: Trace): Promise<DeliveryEvidence>;
  /** Whether the host would give a run's model this text unchanged, in a tool's result after the text `beside`. */
  fitsToolResult(run: string, text: string, beside?: string): boolean;
  /** Whether a tool's result still had the whole of a message after the host and other plugins had worked on it. */
  hasWholeCopy(session: Peer, copy: WholeCopy): Promise<boolean>;
  /**
   * The last thing that the session's model said in its latest turn, sanitized and masked. An earlier turn's words must
   * not stand in for it, because they would be judged by what the latest turn had read.
   */
  lastWords(session: Peer): Promise<string | undefined>;
  /** Reports a fault that no caller is waiting to hear of. */
  warn(doing: string, error: unknown): void;
}
