/** The questions that the rest of the plugin asks of policy. No answer throws, and none touches the network. */
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import type { GatewayConfig } from "./config/config.ts";
import type { Party, PermissionClass, Power, Session, TaskFacts, Terms } from "./session.ts";

export type Inbound = "accept" | "hold" | "refuse";
/** What a rule can say. A setting cannot confine. */
export type Result = Inbound | "confine";
export type Scope = "self" | "tree" | "agent" | "all";
export type Announce = "answers" | "all" | "never";
export type Threads = "allow" | "refuse";
export type LayerName = "managed" | "session" | "gateway" | "project" | "local";

/** A reason for a message to skip the class table. Rules and settings still apply. */
export type Pass = "own-child" | "trusted" | "awaited";

export interface DepartureQuery {
  sender: Party;
  receiver: Party;
  via: Party[];
  answer?: boolean;
  task?: TaskFacts;
}

export interface InboundQuery {
  from: Party;
  to: Session;
  /** The senders of the messages that led to this one. */
  via?: readonly Party[];
  pass?: Pass;
  /** The marks that the receiver has got. */
  toMarks?: readonly string[];
  /** Whether the message is the answer to one that asked. Absent means false. */
  answer?: boolean;
  /**
   * Set for work from a spawn or an automation. The class table holds it only if the receiver is `bypassing` and the
   * sender is not.
   */
  handover?: boolean;
  /** Absent means an owner's task with no mark. */
  task?: TaskFacts;
  /** The sender needs the real conversation, so the message is held where it would go to a side session. */
  direct?: boolean;
  /** Why the message cannot be confined in the way that policy wants. */
  unconfinable?: string;
}

export interface Decision {
  inbound: Result;
  reason: "class" | "setting" | "rule" | "family" | "policy-invalid" | "cannot-confine" | Pass;
  layer?: LayerName;
  rule?: string;
  /** For `confine`. */
  terms?: Terms;
  /** For `cannot-confine`: why not. */
  detail?: string;
  /** For a rule's hold: its `expires`, in milliseconds. */
  expires?: number;
  /** For a `policy-invalid` that a fault caused: what failed. The true decision may be `refuse`. */
  fault?: string;
  /**
   * What would have happened if observing parts were enforced: a stricter result from a layer or the class table, or
   * any different result from a rule.
   */
  observed?: (Omit<Decision, "observed"> & { observingRule?: string })[];
}

/** What one layer said of one message. */
export interface Excerpt {
  name: LayerName;
  /** The layer's keys that bear on the message. Its one rule is the strictest that matched, without the selectors. */
  document: PolicyDocument;
  invalid?: boolean;
  /** For each mark that it tracked, a digest of the sources. */
  marks?: Record<string, string>;
  /** The facts that its rules select, among those that another layer can change. */
  selects?: Fact[];
}

export type Fact = "class" | "power" | "mark";

export interface Excerpts {
  own: Excerpt[];
  /** For a sub-agent: the layers over its root. */
  root?: Excerpt[];
}

/** All that settles whether a session is within a sender's reach, where the gateway's own limits do not part the two. */
export interface ReachQuery {
  from: Session;
  to: Session;
  access: Access;
  /** The gateway's `tools.sessions.visibility`, which is the default reach. */
  visibility?: Scope;
  /** What the sender's layers said of its reach. */
  layers: Excerpts;
}

export interface ClassVerdict {
  sends: PermissionClass;
  receives: PermissionClass;
  /** A phrase for a person, such as "its mode is read-only". */
  why: string;
}

export interface Scopes {
  visibility: Scope;
  reach: Scope;
  /** The same for the gateway's own tools, which are narrowed only where a layer sets a scope. */
  native: { visibility?: Scope; reach?: Scope };
}

/** Durations are in milliseconds, and `never` is Infinity. */
export interface Settings {
  maxMessageChars: number;
  maxBurst: number;
  burstWindow: number;
  repeatWindow: number;
  maxChain: number;
  maxQueued: number;
  maxHeld: number;
  /** Unset, one sender may use all of `maxHeld`. */
  maxHeldPerSender?: number;
  maxRecipients: number;
  /** Unset, tokens have no limit. */
  maxTaskTokens?: number;
  maxDailyTokens?: number;
  maxPingPongTurns: number;
  queueExpiry: number;
  idleWatchExpiry: number;
  dialogExpiry: number;
  nativeSends: "guard" | "carry";
  /** Whether a person may have an approval remembered. */
  remember: boolean;
}

/** The gateway's own settings, which policy can narrow and never widen. */
export interface HostSettings {
  /** `tools.sessions.visibility`, if the config sets it. */
  visibility?: Scope;
  /** `tools.agentToAgent`: on, off, or the patterns of the agents that may cross. */
  agentToAgent: boolean | readonly string[];
  /** An agent's `tools.agentToAgent.send`: the patterns of the other agents that it may send to, if its config lists any. */
  sendList?(agent: string): readonly string[] | undefined;
  /** Whether the gateway's tool policy withholds this tool, and whether it names this tool of the plugin's. */
  withholds?(session: Session, tool: string): boolean;
  names?(session: Session, pluginTool: string): boolean;
  /** Whether the provider of the session's own model searches the web for it. */
  searchesUnseen?(session: Session): boolean;
  /** The config that all this follows from, and what would follow from another. */
  config?: GatewayConfig;
  under?(config: GatewayConfig): HostSettings;
}

/**
 * - `read`, `reach`: the plugin's tools, under `visibility` and `reach`.
 * - `native-read`, `native-reach`: the gateway's own tools.
 * - `reply`: an answer, which only the gateway's own caps bind.
 */
export type Access = "read" | "reach" | "native-read" | "native-reach" | "reply";

export interface ToolDenial {
  layer?: LayerName;
  why: string;
}

export interface Policy {
  /** Names what is in force for this receiver, or in the gateway-wide layers. It changes when a layer does. */
  revision(session?: Session): string;
  settings(): Settings;
  classOf(session: Session): ClassVerdict;
  /** In doubt, a session has a power when it receives, and lacks it when it sends. */
  powersOf(session: Session): Record<"sends" | "receives", Power[]>;
  powersOfTool(tool: string): Power[];
  /** The marks that a session has by what it is. */
  marksOf(session: Session): string[];
  /** The marks that a session has in each of its turns, however often they are cleared. */
  lastingMarksOf(session: Session): string[];
  /** The marks that a session gets by calling this tool, which reads these absolute paths. */
  marksOfCall(session: Session, tool: string, paths: string[]): string[];
  /** The files of the managed and the gateway layer, and the folders in which a new file would join them. */
  trustedPaths(): string[];
  /** Whether a rule in the gateway-wide layers rests on what is stored of a turn: a mark, or confinement in place. */
  selectsMarks(): boolean;
  /** The session as a sender. */
  partyOf(session: Session): Party;
  inbound(query: InboundQuery): Decision;
  /** What the layers over a session say of a message, for the log. After a fault it gives nothing. */
  excerpts(session?: Session, query?: InboundQuery, leaving?: DepartureQuery): Excerpts | undefined;
  /** The session's inbound value when rules are left aside, with the layer that sets it. */
  inboundSetting(session: Session): { inbound: Inbound; layer: LayerName } | undefined;
  /** Which of the session's turns that mail starts have their final text posted to a chat. */
  announce(session: Session): Announce;
  /** Whether the session can be messaged if it is a thread or a topic. The receiver's layers decide. */
  threads(session: Session): Threads;
  /** Whether the session's lists leave out the sessions that would refuse its mail. */
  hidesRefusing(session: Session): boolean;
  scopes(session: Session): Scopes;
  /** Works out the caller's scope once, and gives a test that says why a target is outside it, or nothing. */
  outOfScope(caller: Session, access: Access): (target: Session) => string | undefined;
  /** For the log. It gives nothing if no policy could bring the target into reach, or after a fault. */
  reachQuery(from: Session, access: Access, to: Session): ReachQuery | undefined;
  /** Why the session may not use the tool, or nothing. Tools that policy does not govern are never denied. */
  toolDenial(session: Session, tool: string): ToolDenial | undefined;
  /** What the sender's rules do with a message for another gateway. `from` is that sender, unless it has ended. */
  departure(query: DepartureQuery, from?: Session): Decision;
  /** The layer that makes this session's mail wait for a person before it leaves the gateway. */
  isolation(session?: Session): LayerName | undefined;
  /** For a call that was let through: each observing layer whose tools or scopes would have stopped it, and why. */
  observedStops(caller: Session, tool: string, aim?: { access: Access; target: Session }): Required<ToolDenial>[];
}
