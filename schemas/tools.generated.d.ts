// Generated from schemas/tools.schema.json by "npm run build". Do not edit.

/**
 * The arguments of each agent tool. Every turn pays for these words, so they are few.
 */
export interface ToolArguments {
  peers_send: {
    /**
     * A name or key from peers_list
     */
    to: string;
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
  };
}
