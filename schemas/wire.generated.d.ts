// Generated from schemas/wire.schema.json by "npm run build". Do not edit.

/**
 * Milliseconds since 1970.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "time".
 */
export type Time = number;
/**
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "line".
 */
export type Line = string;
/**
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "id".
 */
export type Id = string;
/**
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "gateway".
 */
export type GatewayName = string;

/**
 * Version 1 of what gateways send each other: the body of each type of packet.
 */
export interface Bodies {
  mail: MailBody;
  receipt: ReceiptBody;
  inquiry: InquiryBody;
  roster: RosterBody;
}
/**
 * A message.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "mail".
 */
export interface MailBody {
  at: Time;
  from: WireSession;
  to: Line;
  author?: Line;
  replyAddress?: WireSession;
  replyTo?: Id;
  repliesLeft?: number;
  converse?: boolean;
  chain: string;
  chainLength: number;
  /**
   * @maxItems 200
   */
  via: Hop[];
  after?: Predecessor;
  text: string;
}
/**
 * A session, as its own gateway describes it.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "session".
 */
export interface WireSession {
  id: Line;
  key: Line;
  agent: Line;
  kind: "main" | "group" | "cron" | "hook" | "node" | "other";
  channel?: Line;
  class: "bypassing" | "prompting" | "unknown";
  name?: Line;
  main?: boolean;
  updatedAt?: Time;
}
/**
 * The sender of an earlier message in the chain.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "hop".
 */
export interface Hop {
  id?: Line;
  key?: Line;
  agent?: Line;
  kind: "main" | "group" | "cron" | "hook" | "node" | "other" | "script";
  channel?: Line;
  class: "bypassing" | "prompting" | "unknown";
  gateway: GatewayName;
}
/**
 * The message before it, if the sender has no receipt for that yet.
 */
export interface Predecessor {
  id: Id;
  expires: Time;
}
/**
 * How the message stands at its receiver. It holds no free text, since the sender's model reads it.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "receipt".
 */
export interface ReceiptBody {
  at: Time;
  status: "held" | "queued" | "delivered" | "refused" | "denied" | "expired" | "dropped" | "failed";
  reason: string;
  layer?: "managed" | "session" | "gateway" | "project" | "local";
  rule?: string;
}
/**
 * Asks for a receipt: of a message that the receiver has taken, or of one that has expired.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "inquiry".
 */
export interface InquiryBody {
  taken: boolean;
  expires: Time;
}
/**
 * The sessions that a gateway publishes, newest first.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "roster".
 */
export interface RosterBody {
  at: Time;
  cut: boolean;
  /**
   * @maxItems 200
   */
  sessions: WireSession[];
}
/**
 * The second line of a packet. A roster is addressed to "*".
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "header".
 */
export interface Header {
  v: 1;
  type: "mail" | "receipt" | "inquiry" | "roster";
  from: GatewayName;
  to: GatewayName | "*";
  id: Id;
  expires: Time;
  /**
   * SHA-256 of the whole body, in hex.
   */
  digest: string;
  part: number;
  parts: number;
}
