/** A task is all the work that one request causes across sessions. */
import type { Requester } from "../../schemas/policy.generated.d.ts";
import type { LayerName } from "../policy/policy.ts";
import type { Party, Terms } from "../policy/session.ts";
import type { Mark } from "./marks/mark.ts";
import type { Address } from "./message.ts";

export type { Requester };

/** How a task began. */
export interface Origin {
  /** Whatever is in doubt is a stranger's. */
  by: Requester;
  /** What the host gave its first turn. It is stored beside the task, and pruned with the texts of messages. */
  text?: string;
  /** A person started that turn, so a stop does not abort it. */
  isPerson?: boolean;
  /** That turn had the tools that are for owners only. */
  hasOwnerTools?: boolean;
}

/** What turns have used. */
export interface Spent {
  modelCalls: number;
  /** There is no figure until the host reports one. */
  tokens?: number;
  /** By tool, the calls that were let through. */
  tools: Record<string, number>;
}

export interface Task extends Spent {
  id: string;
  at: number;
  origin: Origin & { session: Address };
  /** Every session that has had a part in it, in the order in which they joined. */
  sessions: Address[];
  /** The marks of the text that its sessions have taken in during it. */
  marks: string[];
  /** The runs that have worked for it and whose tokens the host has not reported. */
  unmetered?: string[];
  /** The tokens of the turns after its first, which count toward `maxTaskTokens`, since a person last let it go on. */
  charged?: number;
  /** The ids of the sub-agents that were spawned for it. */
  subagents?: string[];
  /** The ids of its questions to other gateways, for which no record here says that work goes on. */
  askedAbroad?: string[];
  /** By session, the confined mail that it has been given for this task. */
  bonds?: Record<string, Bond>;
  /** The digests of the calls that a person has denied. */
  denied?: string[];
  /** The ids of the messages that their senders have cancelled. */
  cancelled?: string[];
  stopped?: { at: number; by: string };
  /** Why it is waiting or has ended, if its owner has been told of that limit. */
  toldOf?: "maxTaskTokens" | "maxChain";
  /** Set while nothing of it is under way. A late message opens it again. */
  ended?: { at: number; failed: boolean };
}

export type TaskState = "working" | "waiting" | "done" | "failed" | "stopped";

/** Why a session's calls are checked during one task. */
export interface Bond {
  /** The terms that it meets in place. A side session has terms of its own. */
  terms?: Terms;
  /** The ids of the latest messages that led to it, and the agents of all that did. */
  messages: string[];
  agents: string[];
  /** The latest sender. */
  from: Address;
  sender: Party;
  marks?: Mark[];
  layer?: LayerName;
  rule?: string;
}
