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
 * The sender's marks, where * stands for all.
 *
 * @maxItems 100
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "marks".
 */
export type Marks = Line[];
/**
 * The powers that the sender surely has.
 *
 * @maxItems 6
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "powers".
 */
export type Powers = ("commands" | "admin" | "write" | "read" | "web" | "send")[];
/**
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "gateway".
 */
export type GatewayName = string;
/**
 * In base64url.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "key".
 */
export type X25519Key = string;

/**
 * What gateways send each other: the body of each type of packet.
 */
export interface Bodies {
  mail: MailBody;
  receipt: ReceiptBody;
  inquiry: InquiryBody;
  roster: RosterBody;
  announcement: AnnouncementBody;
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
  marks?: Marks;
  powers?: Powers;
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
  /**
   * It changes when the session is reset.
   */
  generation?: Id;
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
  marks?: Marks;
  powers?: Powers;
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
  /**
   * It goes to a side session.
   */
  confined?: true;
  noAnswer?: NoAnswer;
}
/**
 * The receiver's turn failed, or gave no answer, or gave one that ended with this status and reason.
 */
export interface NoAnswer {
  why: "silent" | "failed";
  status?: string;
  reason?: string;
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
 * The key for which others are to encrypt. Of two announcements, the one with the later at stands.
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "announcement".
 */
export interface AnnouncementBody {
  key: X25519Key;
}
/**
 * The second line of a packet. An announcement, and a roster of version 1, is addressed to "*".
 *
 * This interface was referenced by `Bodies`'s JSON-Schema
 * via the `definition` "header".
 */
export interface Header {
  /**
   * Of version 1, only a roster is read. It has no at and no hpke.
   */
  v: 1 | 2;
  type: "mail" | "receipt" | "inquiry" | "roster" | "announcement";
  from: GatewayName;
  to: GatewayName | "*";
  id: Id;
  expires: Time;
  /**
   * When it was written.
   */
  at?: Time;
  /**
   * For all but an announcement: the receiver's key, the encapsulated key, and 16 random bytes.
   */
  hpke?: {
    key: X25519Key;
    enc: X25519Key;
    salt: string;
  };
  /**
   * SHA-256 of the whole body as it travels, in hex.
   */
  digest: string;
  part: number;
  parts: number;
}
