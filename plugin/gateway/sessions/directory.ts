/** The gateway's sessions, read from its store and its current config at each call. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Directory, Peer } from "../../mail/sessions/directory.ts";
import { hostSettingsOf } from "../../policy/config/host-settings.ts";
import { searchesUnseen } from "../../policy/config/models.ts";
import { whyUnseen } from "../../policy/config/runtimes.ts";
import type { ConfiguredSession } from "../../policy/config/session.ts";
import { hasTool } from "../../policy/config/tools.ts";
import type { HostSettings } from "../../policy/policy.ts";
import type { Session } from "../../policy/session.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Entry } from "./facts.ts";
import { gatewayFilesOf, type SessionFolders } from "./folders.ts";
import { addressOf, addressOfId, cronJobOf, sessionIdOf } from "./keys.ts";
import { GatewayPeer } from "./peer.ts";
import { factsOfPrediction, type Prediction } from "./predicted-session.ts";
import { Reading } from "./reading.ts";
import { SessionIndex } from "./session-index.ts";
import type { SessionSource } from "./source.ts";
import { Transcripts } from "./transcript.ts";

export class GatewayDirectory implements Directory {
  readonly transcripts: Transcripts;
  readonly index: SessionIndex;
  readonly #source: SessionSource;
  #config?: OpenClawConfig;
  #revision = 0;

  constructor(source: SessionSource) {
    this.transcripts = new Transcripts(source);
    this.index = new SessionIndex(source);
    this.#source = source;
  }

  config(): OpenClawConfig {
    return this.#source.config();
  }

  revision(): number {
    if (this.#config !== this.config()) this.noteChange();
    this.#config = this.config();
    return this.#revision;
  }

  /** The gateway has changed a session. */
  noteChange(): void {
    this.#revision++;
  }

  /** Await this before asking the gateway for a session's history, which could otherwise fail someone's turn. */
  async whenOpen(session: Peer): Promise<void> {
    if (session.sessionId) await this.#source.whenOpen?.(session);
  }

  /** The id that a key in any spelling stands for. It reads no store. */
  idOf(sessionKey: string, agentId?: string): string {
    return sessionIdOf(this.config(), sessionKey, agentId);
  }

  async get(id: string): Promise<Peer | undefined> {
    const address = addressOfId(id);
    if (!address) return undefined;
    const reading = await Reading.begin(this.#source);
    const facts = await reading.session(address);
    return facts && new GatewayPeer(reading, facts);
  }

  async all(): Promise<GatewayPeer[]> {
    const reading = await Reading.begin(this.#source);
    return (await reading.sessions()).map((facts) => new GatewayPeer(reading, facts));
  }

  indexed(): Promise<readonly Peer[]> {
    return this.index.list();
  }

  /** By a key in any spelling. `agentId` counts only where the key names no agent. */
  async find(sessionKey: string, agentId?: string): Promise<Peer | undefined> {
    if (!sessionKey.trim()) return undefined;
    const reading = await Reading.begin(this.#source);
    const { agent, key } = addressOf(reading.config, sessionKey, agentId);
    const job = cronJobOf(key);
    const facts = (await reading.session({ agent, key })) ?? (job && (await reading.session({ agent, key: job })));
    return facts ? new GatewayPeer(reading, { ...facts, key }) : undefined;
  }

  /** The session as it was when the gateway reported this entry for it. */
  async describe(sessionKey: string, entry: Entry): Promise<Peer> {
    const reading = await Reading.begin(this.#source);
    return new GatewayPeer(reading, await reading.add(addressOf(reading.config, sessionKey), entry));
  }

  /** The session that a tool call or a hook comes from. A first turn can begin before its session is stored. */
  async caller({ sessionKey, agentId }: { sessionKey?: string; agentId?: string }): Promise<Peer> {
    const caller = sessionKey ? await this.find(sessionKey, agentId) : undefined;
    if (caller) return caller;
    if (!sessionKey || !agentId) throw new Error("the call comes from no session");
    return this.predictSession({ agent: agentId, key: sessionKey });
  }

  /** A session that does not exist yet, with the powers that the gateway would give it. */
  async predictSession(wanted: Prediction): Promise<Peer> {
    const reading = await Reading.begin(this.#source);
    const parent = wanted.parent && addressOfId(wanted.parent.id);
    if (parent) await reading.session(parent);
    return new GatewayPeer(reading, factsOfPrediction(reading, wanted));
  }

  /** As `prospect`, with no wait and so with no `powers`. It serves to tell a session's tools. */
  sessionFromKey({ agent, key }: Pick<Session, "agent" | "key">): GatewayPeer {
    const reading = new Reading(this.#source);
    return new GatewayPeer(reading, factsOfPrediction(reading, { agent, key }));
  }

  hostSettings(): HostSettings {
    return hostSettingsOf(this.config(), (session) => this.#own(session).configured);
  }

  /** Whether the gateway's tool policy lets a session have a tool. */
  passesTool(session: Session, tool: string): boolean {
    return hasTool(this.#own(session).configured, tool);
  }

  /** Whether the receiver's tool policy withholds a tool that its side session's would give, as a group's own policy can. */
  lacksToolOf(receiver: Session, side: Session, tool: string): boolean {
    return this.passesTool(side, tool) && !this.passesTool(receiver, tool);
  }

  get stateDir(): string {
    return this.#source.places().stateDir;
  }

  gatewayFiles(): string[] {
    const { stateDir, configFile } = this.#source.places();
    return gatewayFilesOf(this.config(), stateDir, configFile);
  }

  workspacesOf(agent: string): string[] {
    return new Reading(this.#source).workspaces(agent);
  }

  foldersOf(session: Session): SessionFolders[] {
    return this.#own(session).folders;
  }

  searchesUnseen(session: Session, provider?: string): boolean {
    return searchesUnseen(this.#own(session).configured, provider);
  }

  configuredOf(session: Session): ConfiguredSession {
    return this.#own(session).configured;
  }

  /** The model on which a turn runs. A CLI backend can give its own name as the provider. */
  modelOfTurn(
    session: Session,
    { modelProviderId, modelId }: { modelProviderId?: string; modelId?: string },
  ): { runtime: string; isFallback: boolean; unguarded?: string } {
    const { configured } = this.#own(session);
    const served = configured.models.filter(({ provider, harness }) => [provider, harness].includes(modelProviderId!));
    const model = served.find((one) => one.model === modelId) ?? served[0] ?? configured.models[0]!;
    return {
      runtime: model.harness,
      isFallback: model !== configured.models[0],
      unguarded: whyUnseen(configured, model),
    };
  }

  /** The tools that have been switched on or off for one stored session. */
  async toolOverridesOf(id: string): Promise<Entry["toolOverrides"]> {
    return (await this.#source.entry(addressOfId(id)!))?.toolOverrides;
  }

  /** Whether a `memory_search` of this corpus looks through the transcripts of the session's agent. */
  recallsTranscripts({ agent }: Session, corpus: unknown): boolean {
    const config = this.config();
    const sources = sdk.resolveAgentConfig(config, agent)?.memory?.search?.sources ?? config.memory?.search?.sources;
    return sources?.includes("sessions") === true && corpus !== "memory" && corpus !== "wiki";
  }

  #own(session: Session): GatewayPeer {
    return session instanceof GatewayPeer ? session : this.sessionFromKey(session);
  }
}
