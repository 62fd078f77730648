/** The one long-lived part of the plugin: it owns the store, the policy and delivery. */
import { dirname, join } from "node:path";
import type { OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/plugin-entry";
import type { Config } from "../../../schemas/config.generated.d.ts";
import { Mail } from "../../mail/mail.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Finding } from "../../operator/finding.ts";
import { fileSources } from "../../policy/sources.ts";
import { PolicyStack } from "../../policy/stack.ts";
import type { Listening } from "../../socket/listen.ts";
import type { Tokens } from "../../socket/tokens.ts";
import { Connection } from "../sdk/connection.ts";
import { GatewayDirectory } from "../sessions/directory.ts";
import { Offers } from "../sessions/offer.ts";
import { configPath, sessionSource } from "../sessions/runtime.ts";
import { withColdTranscripts } from "../sessions/transcript-cold.ts";
import { answerFollowUp } from "./follow-ups.ts";
import { HookCheck } from "./hook-check.ts";
import { GatewayHost } from "./host.ts";
import type { ExtraScope } from "./mail-turns.ts";
import { Posts } from "./posts.ts";

export interface RunningInbox extends Listening {
  tokens: Tokens;
  launcher?: string;
}

export class Service {
  readonly api: OpenClawPluginApi;
  readonly pluginId: string;
  readonly context: OpenClawPluginServiceContext;
  readonly config: Config;
  /** Where the plugin keeps its files. */
  readonly folder: string;
  /** The folder of the gateway's config file, from which relative paths start. */
  readonly configDir: string;
  readonly directory: GatewayDirectory;
  /** It has `operator.write` and no more. */
  readonly connection: Connection;
  readonly mail: Mail<PolicyStack>;
  readonly posts: Posts;
  /** What each part has to say in `status`. */
  readonly checks: (() => Finding[] | Promise<Finding[]>)[] = [];
  /** Each is told the words of a chat command as it begins. */
  readonly commandListeners: ((line: string) => void)[] = [];
  readonly offers: Offers = new Offers(this);
  readonly hookCheck: HookCheck = new HookCheck(this);
  isStopped = false;
  /** Set once the inbox for scripts has started, with or without a socket. */
  inbox?: RunningInbox;
  readonly #connections = new Map<string, Connection>();
  readonly #cleanups: (() => unknown)[] = [];

  constructor(api: OpenClawPluginApi, context: OpenClawPluginServiceContext) {
    this.api = api;
    this.pluginId = api.id;
    this.context = context;
    this.config = context.config.plugins?.entries?.[api.id]?.config ?? {};
    this.folder = join(context.stateDir, "peers");
    this.configDir = dirname(configPath(context.stateDir));
    const source = withColdTranscripts(sessionSource(api.runtime), ({ agent, key }) =>
      this.connection.request("chat.history", { agentId: agent, sessionKey: key, limit: 1, maxChars: 1 }),
    );
    this.directory = new GatewayDirectory({
      ...source,
      receiverOfSide: (id) => this.mail.confine.sides.get(id)?.receiver.id,
      markedTitles: () => this.mail.marks.titles.reader(),
      onChange: (listener) => context.gatewayEvents?.onSessionsChanged(listener),
    });
    this.connection = new Connection(api, { scopes: ["operator.write"] });
    const { env, platform } = process;
    const sources = fileSources({ gateway: this.config.policy, configDir: this.configDir, env, platform });
    this.mail = new Mail({
      file: join(this.folder, "peers.sqlite"),
      host: new GatewayHost(this),
      policy: (memory) => new PolicyStack({ sources, memory, host: () => this.directory.hostSettings() }),
    });
    this.posts = new Posts(this.mail, () => this.directory.config(), this.api.runtime);
  }

  /** The id of the session that a hook, event or tool call is for. It reads no store. */
  sessionId({ sessionKey, agentId }: { sessionKey?: string; agentId?: string }): string | undefined {
    return sessionKey ? this.directory.idOf(sessionKey, agentId) : undefined;
  }

  storedJob(id?: string): Promise<Record<string, unknown>> {
    return this.connection.request("cron.get", { id });
  }

  /** A connection with further scopes, which is opened when it is first needed. */
  connectionWith(...scopes: ExtraScope[]): Promise<Connection> {
    if (this.isStopped) return Promise.reject(new Error("the plugin has stopped"));
    const key = scopes.join();
    if (!this.#connections.has(key))
      this.#connections.set(key, new Connection(this.api, { scopes: ["operator.write", ...scopes] }));
    return this.#connections.get(key)!.whenReady();
  }

  answerFollowUp(caller: Peer, params: Record<string, unknown>): Promise<void> {
    return answerFollowUp(this.api, this.mail, caller, params);
  }

  onStop(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs work now and at this interval, until the service stops. A fault is logged. */
  every(ms: number, doing: string, work: () => unknown): void {
    const timer = setInterval(() => this.mail.background.singleFlight(doing, work), ms).unref();
    this.onStop(() => clearInterval(timer));
    setImmediate(() => this.mail.background.singleFlight(doing, work));
  }

  async stop(): Promise<void> {
    await Promise.allSettled(this.#cleanups.splice(0).map(async (cleanup) => await cleanup()));
    if (this.isStopped) return;
    this.isStopped = true;
    this.mail.stop();
    this.directory.index.drop();
    this.connection.close();
    for (const connection of this.#connections.values()) connection.close();
  }
}
