// Generated from schemas/operations.schema.json by "npm run build". Do not edit.

/**
 * The parameters of each operation: the same in chat, over RPC and in the terminal.
 */
export interface OperationParams {
  list: {
    /**
     * Only this agent's sessions
     */
    agent?: string;
    /**
     * Say what a message from this session would meet (in chat, the current one)
     */
    from?: string;
    /**
     * Only sessions with this in their name or key
     */
    search?: string;
    /**
     * At most this many, newest first (100)
     */
    limit?: number;
  };
  status: {};
  explain: {
    /**
     * The sender: a session's name or key, or script
     */
    from: string;
    /**
     * The receiver, as the sender would name it
     */
    to: string;
    /**
     * The message answers one that the receiver asked
     */
    answer?: boolean;
    /**
     * The task, as in by=stranger,marks=untrusted. The default is an owner's with no mark
     */
    task?:
      | string
      | {
          by?: "owner" | "job" | "stranger";
          mark?: string;
          marks?: string[];
        };
    /**
     * The sender needs the real conversation
     */
    direct?: boolean;
  };
  reach: {
    /**
     * Only this agent's sessions
     */
    agent?: string;
    /**
     * At most this many sessions (12)
     */
    limit?: number;
  };
  tasks: {
    /**
     * Only this task, with each of its steps. A message's id means its task
     */
    id?: string;
    /**
     * Only the tasks that are under way
     */
    open?: boolean;
    /**
     * Only tasks that began from this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    since?: number | string;
    /**
     * At most this many tasks (50)
     */
    limit?: number;
  };
  stop: {
    /**
     * The task's id, or a session's name
     */
    task?: string;
    /**
     * Stop each task that this session has a part in
     */
    session?: string;
  };
  pause: {};
  resume: {
    /**
     * Let this task go on past maxTaskTokens
     */
    task?: string;
  };
  held: {
    /**
     * Start no hold's dialogExpiry
     */
    peek?: boolean;
  };
  show: {
    /**
     * The message's id
     */
    id: string;
  };
  approve: {
    /**
     * The message's id
     */
    id: string;
    /**
     * Also let this sender past the class table to this receiver from now on. For a confined call, let the sessions that its task has reached use the same powers
     */
    always?: boolean;
    /**
     * With always, release at most this many of the pair's other holds, oldest first. For a call, also cover this many sessions that its task has reached since
     */
    others?: number;
    /**
     * Decide every held copy of the same send to several sessions
     */
    all?: boolean;
    /**
     * For a confined call: also allow this very call, or any call of its tool, between these agents for 30 days
     */
    remember?: "call" | "tool";
  };
  deny: {
    /**
     * The message's id
     */
    id: string;
    /**
     * Decide every held copy of the same send to several sessions
     */
    all?: boolean;
    /**
     * Words for the model that asked, such as what to do instead
     */
    note?: string;
  };
  pass: {
    /**
     * The id of a message that went to a side session
     */
    id: string;
  };
  send: {
    /**
     * A session's name or key, or a pattern such as agent:code:*. Over RPC, also a list of these
     */
    to: string | string[];
    /**
     * The message
     */
    text: string;
  };
  digest: {
    /**
     * From this time: a date, a duration ago such as 2h, or milliseconds since 1970 (1d)
     */
    since?: number | string;
    /**
     * At most this many exchanges (100)
     */
    limit?: number;
  };
  log: {
    /**
     * Only from this session, by name or key
     */
    from?: string;
    /**
     * Only to this session, by name or key
     */
    to?: string;
    /**
     * Only entries with this status
     */
    status?: "held" | "queued" | "handed-off" | "delivered" | "refused" | "denied" | "expired" | "dropped" | "failed";
    /**
     * Only about this message
     */
    id?: string;
    /**
     * From this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    since?: number | string;
    /**
     * Up to this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    until?: number | string;
    /**
     * The first entries after this seq, rather than the last ones
     */
    after?: number;
    /**
     * At most this many entries (50)
     */
    limit?: number;
    /**
     * Only about this task
     */
    task?: string;
  };
  replay: {
    /**
     * The draft: preset:NAME, a file in the terminal, or a document over RPC
     */
    policy:
      | {
          [k: string]: unknown;
        }
      | string;
    /**
     * The layer whose place it takes (gateway)
     */
    layer?: "managed" | "gateway" | "project" | "local";
    /**
     * From this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    since?: number | string;
  };
  outcomes: {
    /**
     * The ids of the holds
     *
     * @maxItems 100
     */
    ids: string[];
  };
  suggest: {
    /**
     * From this time: a date, a duration ago such as 2h, or milliseconds since 1970 (30d)
     */
    since?: number | string;
    /**
     * A draft to start from, in place of the policy in force
     */
    text?: string;
  };
  activity: {
    /**
     * Only the task with this id or this message, or with an id that starts so
     */
    id?: string;
    /**
     * Only from or to a session whose name or key has this text
     */
    session?: string;
    /**
     * Only entries with this status
     */
    status?: "held" | "queued" | "handed-off" | "delivered" | "refused" | "denied" | "expired" | "dropped" | "failed";
    /**
     * From this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    since?: number | string;
    /**
     * Up to this time: a date, a duration ago such as 2h, or milliseconds since 1970
     */
    until?: number | string;
    /**
     * The cursor of the page before
     */
    before?: number;
    /**
     * At most this many exchanges (20)
     */
    limit?: number;
    /**
     * Only with a kept text that has all of these words
     */
    text?: string;
    /**
     * Give the one task of id, with all its texts
     */
    whole?: boolean;
  };
  overview: {};
  settings: {};
  policy: {};
  check: {
    /**
     * The draft
     */
    text: string;
    /**
     * A file name, whose ending tells the format (policy.yaml)
     */
    name?: string;
  };
  receipt: {
    /**
     * The message's id
     */
    id: string;
  };
  inbound: {
    /**
     * accept, hold, refuse, or unset to remove it. Without one, it is shown
     */
    value?: "accept" | "hold" | "refuse" | "unset";
    /**
     * The session, by name or key. In chat, the one you are in
     */
    session?: string;
  };
  marks: {
    /**
     * list (the default) or clear
     */
    action?: "list" | "clear";
    /**
     * The session, by name or key
     */
    session?: string;
    /**
     * With clear: only this mark
     */
    mark?: string;
  };
  trust: {
    /**
     * list (the default) or revoke
     */
    action?: "list" | "revoke";
    /**
     * The sender, by name or key
     */
    from?: string;
    /**
     * The receiver, by name or key
     */
    to?: string;
    /**
     * Only the grant that was made with this call
     */
    id?: string;
  };
}
