// Generated from schemas/tools.schema.json by "npm run build". Do not edit.

/**
 * The arguments of each agent tool. Every turn pays for these words, so they are few.
 */
export interface ToolArguments {
  peers_list: {
    kinds?: ("main" | "group" | "cron" | "hook" | "node" | "other")[];
    label?: string;
    agentId?: string;
    /**
     * Part of a name or key
     */
    search?: string;
    activeMinutes?: number;
    /**
     * List archived sessions instead
     */
    archived?: boolean;
    includeDerivedTitles?: boolean;
    includeLastMessage?: boolean;
    /**
     * Recent messages per session, up to 20
     */
    messageLimit?: number;
    limit?: number;
    offset?: number;
  };
  peers_send: {
    /**
     * A name or key from peers_list. main is your own agent's main session. For several: a list, or a pattern such as agent:code:*
     */
    to?: string | string[];
    message?: string;
    /**
     * Wait this long for a reply
     */
    timeoutSeconds?: number;
    /**
     * Alternate replies until one side answers REPLY_SKIP
     */
    converse?: boolean;
    /**
     * The id of the message that you answer
     */
    replyTo?: string;
    /**
     * Be told once when it is next idle; message is optional
     */
    notifyWhenIdle?: boolean;
    /**
     * idle: in a turn of its own. next-turn: wakes nobody
     */
    when?: "now" | "idle" | "next-turn";
    /**
     * Instead of sending: stop the work of your message with this id
     */
    cancel?: string;
    /**
     * Needs the real session: ask a person rather than use a stand-in
     */
    direct?: boolean;
  };
  peers_history: {
    /**
     * A name or key, or current
     */
    session: string;
    limit?: number;
    /**
     * Newest messages to skip
     */
    offset?: number;
    includeTools?: boolean;
  };
  peers_status: {
    /**
     * A name or key; default current
     */
    session?: string;
    /**
     * Get this message's receipt instead
     */
    messageId?: string;
  };
}
