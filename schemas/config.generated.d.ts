// Generated from schemas/config.schema.json by "npm run build". Do not edit.

/**
 * The value of plugins.entries.peers.config in the gateway's config file.
 */
export interface Config {
  /**
   * The gateway layer of policy: a document, or the path of a YAML, JSON5 or JSON file.
   */
  policy?:
    | {
        [k: string]: unknown;
      }
    | string;
  /**
   * The inbox through which scripts post messages: false to turn it off, or the path of its socket.
   */
  socket?: {
    [k: string]: unknown;
  };
  /**
   * Messaging with other gateways, over NATS JetStream.
   */
  remote?: {
    [k: string]: unknown;
  };
  /**
   * How long the audit log and message texts are kept.
   */
  audit?: {
    [k: string]: unknown;
  };
}
