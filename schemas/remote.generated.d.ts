// Generated from schemas/remote.schema.json by "npm run build". Do not edit.

/**
 * This interface was referenced by `RemoteConfig`'s JSON-Schema
 * via the `definition` "texts".
 */
export type Texts = string | string[];

/**
 * The value of `remote` in the plugin's config.
 */
export interface RemoteConfig {
  /**
   * What other gateways call this one. Letter case is ignored.
   */
  name: string;
  /**
   * The broker's addresses, such as nats://127.0.0.1:4222 or tls://broker.example.com:4222.
   */
  servers: Texts;
  /**
   * This gateway's Ed25519 private key, as PKCS #8 PEM.
   */
  keyFile: string;
  /**
   * How to sign in to the broker: user and password, a token, or a NATS .creds file.
   */
  credentials?: {
    user?: string;
    password?: string;
    token?: string;
    file?: string;
  };
  /**
   * Requires TLS. It can name the authority to trust, and a client certificate.
   */
  tls?:
    | boolean
    | {
        caFile?: string;
        certFile?: string;
        keyFile?: string;
      };
  /**
   * It has no effect, because mail between gateways is always encrypted.
   */
  requireEncryption?: boolean;
  /**
   * The copies of each stream and of the directory that this gateway creates. On a cluster the default is 3.
   */
  replicas?: number;
  /**
   * The sessions that other gateways may list and message. Without it, none.
   */
  publish?: PublishSelector[];
  /**
   * The gateways to exchange mail with, by name.
   */
  gateways?: {
    [k: string]: GatewayConfig;
  };
}
export interface PublishSelector {
  agent?: Texts;
  key?: Texts;
  kind?: Texts;
  channel?: Texts;
  class?: Texts;
}
export interface GatewayConfig {
  /**
   * Its public key, 32 bytes in base64url; or a list of them, while it changes keys.
   */
  publicKey: Texts;
  /**
   * Believe what it says of a sender's class, powers and marks.
   */
  trustClass?: boolean;
}
