// Generated from schemas/fixture.schema.json by "npm run build". Do not edit.

/**
 * A tool that policy governs.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "tool".
 */
export type Tool =
  | "peers_list"
  | "peers_history"
  | "peers_send"
  | "peers_status"
  | "sessions_list"
  | "sessions_search"
  | "sessions_history"
  | "sessions_send"
  | "session_status"
  | "sessions_spawn"
  | "sessions_yield"
  | "subagents";
/**
 * Its permission mode. The default is guarded.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "mode".
 */
export type Mode =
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
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "duration".
 */
export type Duration = string;
/**
 * Breaks one thing until the next fault step: the store is locked, the sessions cannot be read, the host refuses turns, or it cannot be reached.
 */
export type Fault = "store" | "directory" | "turns" | "connection" | "none";
/**
 * The message's status.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "status".
 */
export type Status =
  "queued" | "delivered" | "handed-off" | "held" | "refused" | "denied" | "expired" | "dropped" | "failed";
/**
 * The reason for that status.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "reason".
 */
export type Reason =
  | "class"
  | "setting"
  | "rule"
  | "family"
  | "own-child"
  | "trusted"
  | "awaited"
  | "approved"
  | "idle-notice"
  | "forwarded"
  | "policy-invalid"
  | "leaves-machine"
  | "cannot-confine"
  | "tool-denied"
  | "self"
  | "unreachable"
  | "ambiguous"
  | "thread-target"
  | "watch-unsupported"
  | "empty"
  | "too-large"
  | "chain-limit"
  | "repeat"
  | "rate-limit"
  | "queue-full"
  | "too-many-recipients"
  | "stopped"
  | "store-error"
  | "host-error"
  | "denied"
  | "timeout"
  | "session-ended"
  | "held-overflow";
/**
 * The layer that decided, or null for none.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "layer".
 */
export type Layer = "managed" | "session" | "gateway" | "project" | "local" | null;
/**
 * The rule that decided, or null for none.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "rule".
 */
export type Rule = string | null;

/**
 * Cases for openclaw-peers test.
 */
export interface Fixture {
  /**
   * Where an editor finds this schema.
   */
  $schema?: string;
  /**
   * Each runs on a gateway of its own.
   *
   * @minItems 1
   */
  cases: Case[];
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "case".
 */
export interface Case {
  /**
   * What the case shows.
   */
  name: string;
  /**
   * More about it, for a reader.
   */
  description?: string;
  host?: FixtureHost;
  policy?: GatewayLayers;
  /**
   * The sessions, each under its id in the case.
   */
  sessions?: {
    [k: string]: FixtureSession | null;
  };
  /**
   * Taken in order, up to the first that fails.
   *
   * @minItems 1
   */
  steps: Step[];
}
/**
 * The gateway's own settings.
 */
export interface FixtureHost {
  /**
   * The gateway's tools.sessions.visibility.
   */
  visibility?: "self" | "tree" | "agent" | "all";
  /**
   * The gateway's tools.agentToAgent: on (the default), off, or the agents that may cross.
   */
  agentToAgent?: boolean | string[];
  /**
   * The native tools that the gateway's tool policy withholds.
   */
  withholds?: Tool[];
  /**
   * The plugin's tools that the gateway's tool policy names in allow or alsoAllow.
   */
  names?: Tool[];
}
/**
 * Sets the named layers, and leaves the others.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "gatewayLayers".
 */
export interface GatewayLayers {
  /**
   * The managed layer. It may be invalid on purpose.
   */
  managed?: unknown;
  /**
   * The gateway layer. It may be invalid on purpose.
   */
  gateway?: unknown;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "session".
 */
export interface FixtureSession {
  /**
   * The default is main.
   */
  agent?: string;
  /**
   * The default is agent:<agent>:<its id in the case>.
   */
  key?: string;
  /**
   * The default is other, or main for an agent's main key.
   */
  kind?: "main" | "group" | "cron" | "hook" | "node" | "other" | "script";
  /**
   * Its chat channel.
   */
  channel?: string;
  /**
   * Sessions with the same value share a folder. By default all do.
   */
  project?: string;
  /**
   * The session that spawned it.
   */
  parent?: string;
  /**
   * The default is leaf, for a session with a parent.
   */
  role?: "leaf" | "orchestrator";
  /**
   * Its agent's exec mode. With it, the session has no mode unless one is given.
   */
  execMode?: "unset" | "full" | "deny" | "allowlist" | "ask" | "auto";
  /**
   * Its powers, in place of those that follow from its mode and tools.
   */
  powers?: ("commands" | "admin" | "write" | "read" | "web" | "send")[];
  /**
   * The marks that it has got.
   */
  marks?: string[];
  /**
   * Whether its harness has a shell of its own, so that its class cannot be told.
   */
  ownShell?: boolean;
  /**
   * Whether it is incognito.
   */
  incognito?: boolean;
  /**
   * Puts it on another gateway of this name.
   */
  gateway?: string;
  /**
   * Whether that gateway is believed about its class.
   */
  trustClass?: boolean;
  /**
   * What it answers to. The default is its id in the case.
   */
  name?: string;
  mode?: Mode;
  /**
   * Whether it runs in a sandbox. The default is false.
   */
  sandboxed?: boolean;
  /**
   * Whether it has the exec tool. The default is true.
   */
  exec?: boolean;
  /**
   * Whether plan mode can bypass permissions. The default is false.
   */
  bypassAvailable?: boolean;
  /**
   * Whether it is in a turn, and so takes no mail. The default is false.
   */
  busy?: boolean;
  /**
   * Whether it is archived.
   */
  archived?: boolean;
  /**
   * The final texts of the turns that mail starts in it, in order.
   */
  answers?: string[];
  /**
   * Whether a turn that mail starts in it lasts until a finish step.
   */
  slow?: boolean;
  policy?: SessionLayers;
}
/**
 * Sets the named layers, and leaves the others.
 *
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "sessionLayers".
 */
export interface SessionLayers {
  /**
   * The session layer. It may be invalid on purpose.
   */
  session?: unknown;
  /**
   * The project layer of its folder. It may be invalid on purpose.
   */
  project?: unknown;
  /**
   * The local layer of its folder. It may be invalid on purpose.
   */
  local?: unknown;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "step".
 */
export interface Step {
  send?: Send;
  post?: Post;
  /**
   * Looks a message up.
   */
  receipt?: string;
  reply?: Reply;
  /**
   * A person approves a message.
   */
  approve?: string;
  /**
   * A person denies a message.
   */
  deny?: string;
  /**
   * A person stops the task of a message.
   */
  stop?: string;
  /**
   * A person approves a message, and always allows that sender to that receiver.
   */
  trust?: string;
  /**
   * Moves the clock.
   */
  advance?: Duration;
  /**
   * Reopens the store.
   */
  restart?: true;
  set?: Change;
  /**
   * Deletes a session.
   */
  end?: string;
  /**
   * Resets a session.
   */
  reset?: string;
  policy?: GatewayLayers;
  /**
   * A busy session gets a tool's result, with the mail that waits.
   */
  toolCall?: string;
  finish?: Finish;
  fault?: Fault;
  /**
   * What a session's model was given.
   */
  inbox?: string;
  /**
   * What peers_list gives a session.
   */
  list?: string;
  read?: Read;
  /**
   * A session's tools.
   */
  tools?: string;
  /**
   * What the step should give. Only the given fields are compared.
   */
  expect?: {
    [k: string]: unknown;
  };
}
/**
 * A session sends a message.
 */
export interface Send {
  /**
   * The sender's id in the case.
   */
  from: string;
  /**
   * What an agent would type: a name or a key.
   */
  to: string;
  /**
   * Without it, each message has a new text.
   */
  text?: string;
  /**
   * Names the message for later steps; with times, the first.
   */
  id?: string;
  /**
   * Makes a text of this many letters.
   */
  size?: number;
  /**
   * Repeats the step, and checks expect each time.
   */
  times?: number;
  /**
   * The earlier message that caused the sender's turn.
   */
  causedBy?: string;
  /**
   * The earlier message that this one answers.
   */
  replyTo?: string;
  /**
   * How long the sender waits for a reply.
   */
  wait?: Duration;
  /**
   * Whether the two then alternate replies.
   */
  converse?: boolean;
  /**
   * Asks for an idle notice. With an empty text, it sends no message.
   */
  notifyWhenIdle?: boolean;
  /**
   * Whether the sender's turn lacks exec, as a guest's does.
   */
  guest?: boolean;
  /**
   * Whether it calls the gateway's sessions_send, and not peers_send.
   */
  native?: boolean;
  /**
   * The sender needs the real conversation.
   */
  direct?: boolean;
  /**
   * Who asked for the sender's task, if that begins with this send, and the marks that it has taken in.
   */
  task?: {
    by?: "owner" | "job" | "stranger";
    mark?: string;
    marks?: string[];
  };
}
/**
 * A script sends a message.
 */
export interface Post {
  /**
   * A name or a key.
   */
  to: string;
  /**
   * Without it, each message has a new text.
   */
  text?: string;
  /**
   * Names the message for later steps; with times, the first.
   */
  id?: string;
  /**
   * Makes a text of this many letters.
   */
  size?: number;
  /**
   * Repeats the step, and checks expect each time.
   */
  times?: number;
  /**
   * Whether the receiver itself started the script.
   */
  ownChild?: boolean;
}
/**
 * Looks up the first reply to a message.
 */
export interface Reply {
  /**
   * The message that was answered.
   */
  to: string;
  /**
   * Names the reply for later steps.
   */
  id?: string;
}
/**
 * Changes a session.
 */
export interface Change {
  /**
   * Its id in the case.
   */
  session: string;
  /**
   * What it answers to. The default is its id in the case.
   */
  name?: string;
  mode?: Mode;
  /**
   * Whether it runs in a sandbox. The default is false.
   */
  sandboxed?: boolean;
  /**
   * Whether it has the exec tool. The default is true.
   */
  exec?: boolean;
  /**
   * Whether plan mode can bypass permissions. The default is false.
   */
  bypassAvailable?: boolean;
  /**
   * Whether it is in a turn, and so takes no mail. The default is false.
   */
  busy?: boolean;
  /**
   * Whether it is archived.
   */
  archived?: boolean;
  /**
   * The final texts of the turns that mail starts in it, in order.
   */
  answers?: string[];
  /**
   * Whether a turn that mail starts in it lasts until a finish step.
   */
  slow?: boolean;
  policy?: SessionLayers;
}
/**
 * A busy session ends its turn.
 */
export interface Finish {
  /**
   * Its id in the case.
   */
  session: string;
  /**
   * Its final text.
   */
  text?: string;
}
/**
 * Whether a session may read a transcript.
 */
export interface Read {
  /**
   * The reader's id in the case.
   */
  from: string;
  /**
   * The id of the session whose transcript it is.
   */
  to: string;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedReceipt".
 */
export interface ExpectedReceipt {
  status?: Status;
  reason?: Reason;
  layer?: Layer;
  rule?: Rule;
  /**
   * True if the message goes to a side session, or null if it does not.
   */
  confined?: boolean | null;
  /**
   * Words of the sentence that tells the agent what to do next.
   */
  next?: string;
  /**
   * Whether the send still waits for its reply.
   */
  waiting?: boolean;
  /**
   * The reply in the send's result, or null for none.
   */
  reply?: string | null;
  /**
   * Whether an idle notice was promised.
   */
  watching?: boolean;
  /**
   * Whether it goes to the real conversation on a rule's terms.
   */
  inPlace?: boolean | null;
  /**
   * Whether the reply came from a side session.
   */
  standIn?: boolean | null;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedReply".
 */
export interface ExpectedReply {
  status?: Status;
  reason?: Reason;
  layer?: Layer;
  rule?: Rule;
  /**
   * Its text, or null if there is no reply.
   */
  text?: string | null;
  /**
   * Whether it goes to the real conversation on a rule's terms.
   */
  inPlace?: boolean | null;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedInbox".
 */
export interface ExpectedInbox {
  /**
   * The messages' texts, in order.
   */
  texts?: string[];
  /**
   * How many messages.
   */
  count?: number;
  /**
   * How many came together, each time that some came.
   */
  batches?: number[];
  /**
   * How many turns mail started.
   */
  turns?: number;
  /**
   * The status line of each idle notice; empty where it had none.
   */
  notices?: string[];
  /**
   * How many idle notices only its person was shown.
   */
  shownToPerson?: number;
  /**
   * Words of each line of news, in any order.
   */
  news?: string[];
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedList".
 */
export interface ExpectedList {
  /**
   * In any order, without the agent or the suffix that tells namesakes apart.
   */
  names?: string[];
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedRead".
 */
export interface ExpectedRead {
  /**
   * Whether it may.
   */
  allowed?: boolean;
}
/**
 * This interface was referenced by `Fixture`'s JSON-Schema
 * via the `definition` "expectedTools".
 */
export interface ExpectedTools {
  /**
   * Tools that it has.
   */
  has?: Tool[];
  /**
   * Tools that it lacks.
   */
  lacks?: Tool[];
}
