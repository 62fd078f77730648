// Generated from schemas/policy.schema.json by "npm run build". Do not edit.

/**
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "name".
 */
export type Name = string;
/**
 * Act, or only record.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "enforcement".
 */
export type Enforcement = "enforce" | "observe";
/**
 * Deliver the message, keep it for a person, or turn it away.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "inbound".
 */
export type InboundValue = "accept" | "hold" | "refuse";
/**
 * A length of time, such as 90s, 10m, 2h or 1d, or never.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "duration".
 */
export type Duration = string;
/**
 * The session itself; with all that it spawned; with its agent's sessions; or every session.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "scope".
 */
export type ScopeValue = "self" | "tree" | "agent" | "all";
/**
 * Which turns that mail starts have their final text posted to a chat: those that bring an answer to a person who asked, all, or none.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "announce".
 */
export type AnnounceValue = "answers" | "all" | "never";
/**
 * Whether thread and topic sessions can be messaged.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "threads".
 */
export type ThreadsValue = "allow" | "refuse";
/**
 * Tool names, patterns with *, group:peers, group:sessions, SendMessage or ListAgents.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "toolNames".
 */
export type ToolNames = Name[];
/**
 * Something that a session can do with no person asked.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "power".
 */
export type PowerName = "commands" | "admin" | "write" | "read" | "web" | "send";
/**
 * A pattern, or a list of which one must match. * is the only wildcard, and letter case is ignored.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "patterns".
 */
export type Patterns = Name | string[];
/**
 * A power, or a list of which any one will do.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "powerList".
 */
export type PowerList = PowerName | PowerName[];
/**
 * Who asked for a task.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "requester".
 */
export type Requester = "owner" | "job" | "stranger";
/**
 * Deliver the message, deliver it on terms, keep it for a person, or turn it away.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "result".
 */
export type ResultValue = "accept" | "confine" | "hold" | "refuse";

/**
 * A policy for openclaw-peers. Every key is optional.
 */
export interface PolicyDocument {
  /**
   * Where an editor finds this schema.
   */
  $schema?: string;
  /**
   * Presets (preset:NAME) and files to merge first, in order. Later values win; rules, tests and deny lists add up.
   */
  extends?: Name | Name[];
  /**
   * The ids of rules that extends brought, which are left out with the tests that depend on them.
   */
  omit?: Name[];
  /**
   * With observe, the layer acts as if it set nothing, and what it would have stopped is recorded.
   */
  enforcement?: Enforcement;
  /**
   * With observe, the class table holds nothing, and what it would have held is recorded.
   */
  classes?: Enforcement;
  /**
   * With carry, the plugin carries every sessions_send itself.
   */
  nativeSends?: "guard" | "carry";
  /**
   * What happens to a message that no rule matches. Unset, the permission classes decide.
   */
  crossSessionInbound?: InboundValue;
  /**
   * How long a class hold waits once a person has been asked.
   */
  dialogExpiry?: Duration;
  /**
   * Whether an agent's list of sessions leaves out those that would refuse its mail.
   */
  hideRefusing?: boolean;
  /**
   * Whether a person may have an approval remembered for 30 days. The default is true.
   */
  remember?: boolean;
  /**
   * Whether a person approves each message that leaves this gateway.
   */
  isolatePeerMachines?: boolean;
  /**
   * Whose transcript and status a session may read.
   */
  visibility?: ScopeValue;
  /**
   * Whom a session may list and message.
   */
  reach?: ScopeValue;
  announce?: AnnounceValue;
  threads?: ThreadsValue;
  tools?: ToolsDocument;
  permissions?: PermissionsDocument;
  subagents?: SubagentsDocument;
  limits?: LimitsDocument;
  /**
   * Values for one agent, by its id. They replace the top-level ones; deny lists add up.
   */
  agents?: {
    [k: string]: AgentDocument;
  };
  /**
   * The powers of tools, by name or pattern, in place of the built-in table's.
   */
  powers?: {
    [k: string]: PowerName[];
  };
  /**
   * The sources of each mark, by its name. The mark untrusted is built in.
   */
  marks?: {
    [k: string]: MarkDocument;
  };
  /**
   * Inbound values for chosen senders and receivers. The strictest matching rule wins.
   */
  rules?: RuleDocument[];
  /**
   * Decisions that this layer must give. If one fails, the layer is invalid.
   */
  tests?: TestDocument[];
}
/**
 * Which session tools a session has: the profile and alsoAllow, cut down to allow, without deny.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "tools".
 */
export interface ToolsDocument {
  /**
   * The tools to start from.
   */
  profile?: "full" | "coding" | "messaging" | "minimal";
  /**
   * Tools to add to the profile.
   */
  alsoAllow?: ToolNames;
  /**
   * If given, no other tool is kept.
   */
  allow?: ToolNames;
  /**
   * Tools to take away.
   */
  deny?: ToolNames;
}
/**
 * Another spelling of tools.deny.
 */
export interface PermissionsDocument {
  /**
   * Tools to take away.
   */
  deny?: ToolNames;
}
/**
 * What sub-agents get beyond their role.
 */
export interface SubagentsDocument {
  /**
   * Plugin tools to give every sub-agent.
   */
  alsoAllow?: ToolNames;
}
/**
 * Bounds on size, rate and waiting.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "limits".
 */
export interface LimitsDocument {
  /**
   * The longest text, measured as a JSON string.
   */
  maxMessageChars?: number;
  /**
   * Messages from one sender to one receiver within burstWindow.
   */
  maxBurst?: number;
  /**
   * The window for maxBurst.
   */
  burstWindow?: Duration;
  /**
   * How long the same text from one sender to one receiver is refused.
   */
  repeatWindow?: Duration;
  /**
   * Messages in one chain of cause and effect.
   */
  maxChain?: number;
  /**
   * Accepted messages that one receiver has not yet read.
   */
  maxQueued?: number;
  /**
   * Held messages for one receiver. One more drops the oldest.
   */
  maxHeld?: number;
  /**
   * Held messages from one sender for one receiver. One more drops that sender's oldest. Unset, only maxHeld applies.
   */
  maxHeldPerSender?: number;
  /**
   * Receivers of one send.
   */
  maxRecipients?: number;
  /**
   * Tokens of the turns that mail starts for one task. Past it, the task waits and the owner is asked. Unset, there is no limit.
   */
  maxTaskTokens?: number;
  /**
   * Tokens of all the turns that mail starts in one day, by UTC. Past it, mail waits and the owner is asked. Unset, there is no limit.
   */
  maxDailyTokens?: number;
  /**
   * Automatic reply turns.
   */
  maxPingPongTurns?: number;
  /**
   * How long an accepted message waits for its receiver.
   */
  queueExpiry?: Duration;
  /**
   * How long a request for an idle notice waits.
   */
  idleWatchExpiry?: Duration;
}
/**
 * Values for one agent's sessions.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "agent".
 */
export interface AgentDocument {
  /**
   * What happens to a message that no rule matches.
   */
  crossSessionInbound?: InboundValue;
  /**
   * Whose transcript and status its sessions may read.
   */
  visibility?: ScopeValue;
  /**
   * Whom its sessions may list and message.
   */
  reach?: ScopeValue;
  announce?: AnnounceValue;
  threads?: ThreadsValue;
  tools?: ToolsDocument;
  /**
   * The class of its sessions, whatever their mode.
   */
  class?: "bypassing" | "prompting";
  /**
   * Whether its sandboxed sessions may reach past their tree.
   */
  reachFromSandbox?: boolean;
}
/**
 * What gives a session this mark.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "mark".
 */
export interface MarkDocument {
  /**
   * The sessions that always have it.
   */
  sessions?: SelectorDocument[];
  /**
   * The tools whose calls give it.
   */
  tools?: Name[];
  /**
   * The files and folders whose reading gives it.
   */
  paths?: Name[];
  /**
   * The tools that do not give it after all.
   */
  except?: Name[];
}
/**
 * Picks sessions. Every given field must match.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "selector".
 */
export interface SelectorDocument {
  /**
   * The agent's id. Matches only this gateway's sessions unless gateway is given.
   */
  agent?: Patterns;
  /**
   * The session key. Matches only this gateway's sessions unless gateway is given.
   */
  key?: Patterns;
  /**
   * main, group, cron, hook, node, other or script.
   */
  kind?: Patterns;
  /**
   * The chat channel, such as slack.
   */
  channel?: Patterns;
  /**
   * bypassing, prompting or unknown.
   */
  class?: Patterns;
  /**
   * A power that the session has.
   */
  power?: PowerList;
  /**
   * A mark that the session has.
   */
  mark?: Patterns;
  /**
   * The name of another gateway.
   */
  gateway?: Patterns;
  /**
   * A selector, or a list. A session that matches any is left out.
   */
  not?: PlainSelector | PlainSelector[];
}
/**
 * Picks the sessions to leave out. Every given field must match.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "plainSelector".
 */
export interface PlainSelector {
  /**
   * The agent's id. Matches only this gateway's sessions unless gateway is given.
   */
  agent?: Patterns;
  /**
   * The session key. Matches only this gateway's sessions unless gateway is given.
   */
  key?: Patterns;
  /**
   * main, group, cron, hook, node, other or script.
   */
  kind?: Patterns;
  /**
   * The chat channel, such as slack.
   */
  channel?: Patterns;
  /**
   * bypassing, prompting or unknown.
   */
  class?: Patterns;
  /**
   * A power that the session has.
   */
  power?: PowerList;
  /**
   * A mark that the session has.
   */
  mark?: Patterns;
  /**
   * The name of another gateway.
   */
  gateway?: Patterns;
}
/**
 * An inbound value for the messages that match.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "rule".
 */
export interface RuleDocument {
  /**
   * Names the rule in receipts and the audit log. Unique in its layer.
   */
  id: Name;
  /**
   * The sender.
   */
  from?: SelectorDocument;
  /**
   * The receiver.
   */
  to?: SelectorDocument;
  /**
   * The sender, or the sender of any message that led to this one.
   */
  via?: SelectorDocument;
  task?: TaskSelector;
  /**
   * A power that the receiver has and the sender lacks.
   */
  gains?: PowerList;
  /**
   * Whether the two sessions must be in one project, or must not.
   */
  sameProject?: boolean;
  /**
   * Whether the message must be the answer to one that asked, or must not.
   */
  answer?: boolean;
  /**
   * What happens to a matching message.
   */
  inbound: ResultValue;
  /**
   * With confine: the tools, powers and exact calls that need no person's approval.
   */
  allow?: Name | ExactCall | (string | ExactCall)[];
  /**
   * With confine: none is a new side session, copy is a fork of the receiver, and own is the receiver's real conversation. The default is none.
   */
  context?: "none" | "copy" | "own";
  /**
   * With observe, the rule decides nothing, and what it would have changed is recorded.
   */
  enforcement?: Enforcement;
  /**
   * With accept: the rule gives way where crossSessionInbound holds or refuses.
   */
  yields?: boolean;
  /**
   * How long a hold waits. Without it, the hold does not expire.
   */
  expires?: Duration;
  /**
   * Why the rule exists.
   */
  description?: string;
}
/**
 * The task that the message belongs to.
 */
export interface TaskSelector {
  /**
   * A mark of text that some session took in during the task.
   */
  mark?: Patterns;
  /**
   * Who asked for the task.
   */
  by?: Requester | Requester[];
}
/**
 * One call, with exactly these arguments.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "exactCall".
 */
export interface ExactCall {
  /**
   * The tool's name.
   */
  tool: Name;
  /**
   * Its arguments.
   */
  args: {
    [k: string]: unknown;
  };
}
/**
 * A decision that the layer must give when it is the only one, and enforced.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "test".
 */
export interface TestDocument {
  /**
   * What the test shows.
   */
  name?: string;
  /**
   * The sender.
   */
  from?: SampleSession;
  /**
   * The receiver.
   */
  to?: SampleSession;
  /**
   * The senders of the messages that led to this one.
   */
  via?: SampleSession | SampleSession[];
  /**
   * Whether the message answers one that asked. The default is false.
   */
  answer?: boolean;
  task?: SampleTask;
  /**
   * Whether the sender needs the real conversation. The default is false.
   */
  direct?: boolean;
  /**
   * The result, or a list of results of which any will do.
   */
  expect: ResultValue | ResultValue[];
  /**
   * The id of the rule that must decide.
   */
  rule?: string;
  /**
   * If the result is confine: where the message must go.
   */
  context?: "none" | "copy" | "own";
}
/**
 * An imagined session.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "sample".
 */
export interface SampleSession {
  /**
   * Its agent. The default is main.
   */
  agent?: string;
  /**
   * Its session key.
   */
  key?: string;
  /**
   * Its kind. The default is other.
   */
  kind?: "main" | "group" | "cron" | "hook" | "node" | "other" | "script";
  /**
   * Its chat channel.
   */
  channel?: string;
  /**
   * The other gateway that it is on.
   */
  gateway?: string;
  /**
   * Its project. By default all share one.
   */
  project?: string;
  /**
   * Its permission mode. The default is guarded.
   */
  mode?:
    | "full"
    | "bypassPermissions"
    | "plan"
    | "read-only"
    | "guarded"
    | "workspace"
    | "default"
    | "auto"
    | "acceptEdits"
    | "dontAsk";
  /**
   * Its class, in place of the one that follows from its mode.
   */
  class?: "bypassing" | "prompting" | "unknown";
  /**
   * Whether it runs in a sandbox.
   */
  sandboxed?: boolean;
  /**
   * Whether it has the exec tool. The default is true.
   */
  exec?: boolean;
  /**
   * Its powers, in place of those that follow from its mode and tools.
   */
  powers?: PowerName[];
  /**
   * The marks that it has got.
   */
  marks?: Name[];
  /**
   * Whether plan mode can bypass permissions.
   */
  bypassAvailable?: boolean;
}
/**
 * An imagined task. The default is an owner's, with no mark.
 *
 * This interface was referenced by `PolicyDocument`'s JSON-Schema
 * via the `definition` "sampleTask".
 */
export interface SampleTask {
  by?: Requester;
  /**
   * A mark that it has taken in, or a list.
   */
  mark?: Patterns;
  /**
   * Another spelling of mark.
   */
  marks?: Name[];
}
