import type { Inbound } from "../../policy/policy.ts";
import type { Session } from "../../policy/session.ts";
import type { Mark } from "../marks/mark.ts";
import type { ChatAddress } from "./chat-address.ts";

/** A session as mail knows it: what policy judges, and what it answers to. */
export interface Peer extends Session {
  parent?: Peer;
  /** Its title: its label, else its topic or display name. Agents can change it, so nothing is ever decided by it. */
  name?: string;
  /** The host's display name for a session with no label. A topic answers to this as well as to its title. */
  hostName?: string;
  /** Set if a marked session chose its title or its group's. Such a title is not its `name`, though it answers to it. */
  titleMarks?: Mark[];
  /** The folders whose files the host puts into its prompts, with every link followed. */
  promptFolders?: string[];
  /** The display names that the config gives its agent. */
  agentNames?: string[];
  /** What the config says that its agent is for. */
  agentPurpose?: string;
  /** Whether its gateway has several agents. */
  amongAgents?: boolean;
  label?: string;
  /** The id of its transcript. A main session has none before its first turn. */
  sessionId?: string;
  /** When its first turn ran, or it was last reset. A reset can keep `sessionId`, so this is what tells of one. */
  startedAt?: number;
  /** Whether it is its agent's main session. */
  main?: boolean;
  /** For a thread: the key of the session to write to instead. */
  threadOf?: string;
  /** The id under which its sends are counted, if that is not its own: the runs of one cron job share their limits. */
  jobId?: string;
  /** What the host's own settings do with the messages that it sends, and with those that it is sent. */
  communication?: Record<"send" | "receive", Inbound>;
  /** The session whose conversation it began as a copy of, which may have been deleted since. */
  forkOf?: { id: string; session?: Peer };
  /** For a side session: the receiver that it stands in for, unless that has ended. */
  sideOf?: Peer;
  /** While the host resumes a turn after a crash: the chat to which it will itself post that turn's final text. */
  resumedChat?: ChatAddress;
  /** The chat that it last talked in. */
  chat?: ChatAddress;
  archived?: boolean;
  updatedAt?: number;
  /** How its last run ended. There is none while a run is under way. */
  lastRun?: LastRun;
  /** For a session on another gateway: that gateway has not been heard from lately. */
  offline?: boolean;
  /** What only a caller within `visibility` may see. */
  details?: PeerDetails;
}

export interface LastRun {
  status: "done" | "failed" | "killed" | "timeout" | "interrupted";
  endedAt?: number;
  /** The host's words for a failure, neither masked nor cut. */
  error?: string;
}

/** In tokens. */
export interface Usage {
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
  total?: number;
}

export interface PeerDetails {
  model?: string;
  runtime?: string;
  tokens?: Usage & { context?: number };
  startedAt?: number;
  pinned?: boolean;
  route?: { origin?: object; deliveryContext?: object };
}

/** The sessions that exist now. A fault rejects, so that it is never taken for a session's end. */
export interface Directory {
  /** The sessions of other gateways, when that is configured. */
  remote?: RemoteDirectory;
  /** By `Session.id`. */
  get(id: string): Promise<Peer | undefined>;
  /** Every session, archived ones too. */
  all(): Promise<Peer[]>;
  /**
   * The same, without reading each session again, so it can lag behind. Before deciding anything about one of them,
   * read it with `get`. While nothing changes, it may give the same list as before.
   */
  indexed(): Promise<readonly Peer[]>;
  /** Goes up whenever a session's settings or the host's config change, which makes earlier answers out of date. */
  revision(): number;
}

/** The sessions of other gateways, as last heard. */
export interface RemoteDirectory {
  get(id: string): Peer | undefined;
  all(): Peer[];
  /** There are more sessions than it lists. */
  readonly cut?: boolean;
  /** Whether other gateways can write to this local session. */
  publishes?(session: Peer): boolean;
}

export function newestFirst(a: Peer, b: Peer): number {
  return (b.updatedAt ?? 0) - (a.updatedAt ?? 0);
}

/** It changes with each reset. A session has none before its first turn. */
export function generationOf({ sessionId, startedAt }: Partial<Peer>): string | undefined {
  return startedAt === undefined ? undefined : `${sessionId} ${startedAt}`;
}
