/**
 * A client of this same gateway, over loopback. A turn that is started through it has the client's scopes and nothing
 * of the caller's, whereas a call made inside the process would lend it the calling turn's owner rights.
 */
import { X509Certificate } from "node:crypto";
import { EventEmitter } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { GatewayClient } from "openclaw/plugin-sdk/gateway-runtime";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { backoffMs } from "../../mail/backoff.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { sdk } from "./sdk.ts";
import { waitFor } from "./wait.ts";

const RETRY = { firstMs: 200, maxMs: 5000 };
const READY_WAIT_MS = 30_000;

type ClientOptions = ConstructorParameters<typeof GatewayClient>[0];

export interface ConnectionOptions extends Pick<ClientOptions, "scopes" | "caps" | "onEvent"> {
  onReady?: () => void;
}

export class Connection {
  /** Why it is not connected, while it is not. */
  problem?: string = "it has not connected yet";
  readonly #api: OpenClawPluginApi;
  readonly #options: ConnectionOptions;
  readonly #events = new EventEmitter().setMaxListeners(0);
  #client?: GatewayClient;
  #retry?: NodeJS.Timeout;
  #failures = 0;
  #isClosed = false;

  constructor(api: OpenClawPluginApi, options: ConnectionOptions) {
    this.#api = api;
    this.#options = options;
    this.#connect();
  }

  async request<T>(method: string, params: object, options?: Parameters<GatewayClient["request"]>[2]): Promise<T> {
    if (!this.#client || this.problem) throw new Error(`no connection to the gateway: ${this.problem}`);
    return this.#client.request<T>(method, params, options);
  }

  /** Waits for a connection that is being made. If none comes about, the next request says why. */
  async whenReady(): Promise<this> {
    if (this.problem && !this.#isClosed) await waitFor(this.#events, "settled", READY_WAIT_MS);
    return this;
  }

  close(): void {
    this.#isClosed = true;
    this.#disconnect("the plugin has stopped");
    this.#events.emit("settled");
  }

  #disconnect(why: string): void {
    const client = this.#client;
    this.#client = undefined;
    this.problem = why;
    clearTimeout(this.#retry);
    client?.stop();
  }

  /** Each attempt has a new client, so that it takes up a changed token or password. */
  #connect(): void {
    const { scopes, caps = [], onEvent, onReady } = this.#options;
    try {
      const lost = (why: string): void => void (this.#client === client && this.#reconnect(why));
      const client: GatewayClient = new sdk.GatewayClient({
        ...endpoint(this.#api),
        clientName: "gateway-client",
        clientDisplayName: "openclaw-peers",
        mode: "backend",
        // Or the gateway would stream every session's every turn to it.
        caps: ["session-scoped-events", ...caps],
        deviceIdentity: null,
        scopes,
        onEvent,
        onHelloOk: () => {
          this.problem = undefined;
          this.#failures = 0;
          this.#events.emit("settled");
          onReady?.();
        },
        onConnectError: (error) => lost(error.message),
        onClose: (code, reason) => lost(`the gateway closed the connection (${code}) ${reason}`),
      });
      this.#client = client;
      client.start();
    } catch (error) {
      this.#reconnect(messageOf(error));
    }
  }

  #reconnect(why: string): void {
    this.#disconnect(why);
    this.#retry = setTimeout(() => this.#connect(), backoffMs(++this.#failures, RETRY)).unref();
  }
}

/** Always this process's own port: neither remote mode nor `OPENCLAW_GATEWAY_URL` can send mail elsewhere. */
function endpoint(api: OpenClawPluginApi): Pick<ClientOptions, "url" | "token" | "password" | "tlsFingerprint"> {
  const { gateway = {} } = api.runtime.config.current() as OpenClawConfig;
  // The gateway sets this variable to the port that it listens on, whichever way that was chosen.
  const port = process.env.OPENCLAW_GATEWAY_PORT ?? gateway.port;
  const { mode, token, password } = sdk.resolveGatewayAuth({
    authConfig: gateway.auth,
    tailscaleMode: gateway.tailscale?.mode,
  });
  if (mode === "trusted-proxy" && !password)
    throw new Error("trusted-proxy auth lets no local client in without a password");
  const credentials = mode === "token" ? { token } : { password };
  if (!gateway.tls?.enabled) return { url: `ws://127.0.0.1:${port}`, ...credentials };

  const certificate = gateway.tls.certPath
    ? (sdk.resolveUserPath?.(gateway.tls.certPath) ?? gateway.tls.certPath)
    : join(api.runtime.state.resolveStateDir(), "gateway", "tls", "gateway-cert.pem");
  const tlsFingerprint = new X509Certificate(readFileSync(certificate)).fingerprint256;
  return { url: `wss://127.0.0.1:${port}`, tlsFingerprint, ...credentials };
}
