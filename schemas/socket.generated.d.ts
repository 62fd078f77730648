// Generated from schemas/socket.schema.json by "npm run build". Do not edit.

/**
 * One line that a script writes to the inbox socket.
 */
export type SocketLine = AuthLine | MessageLine;

/**
 * Says which session started the script. It must be the first line.
 */
export interface AuthLine {
  type: "auth";
  /**
   * The value of OPENCLAW_PEERS_TOKEN.
   */
  token: string;
}
/**
 * A message. It is answered with its receipt.
 */
export interface MessageLine {
  type: "message";
  /**
   * A session's name or key. Without it, the token's own session.
   */
  to?: string;
  text: string;
}
