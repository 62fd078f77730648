import { isDeepStrictEqual } from "node:util";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { isSideKey } from "../../mail/confine/sides.ts";
import type { Mark } from "../../mail/marks/mark.ts";
import { perConfig } from "../../policy/config/config.ts";
import type { ExecApprovals } from "../../policy/config/exec.ts";
import type { ApprovalsFile } from "../sdk/modules.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Entry, Facts } from "./facts.ts";
import { defaultWorkspaceOf } from "./folders.ts";
import { addressOf, addressOfId, idOf, isLookalike, type Address } from "./keys.ts";
import { projectOf } from "./project.ts";
import type { SessionSource } from "./source.ts";

const rememberWorkspace = perConfig<string>();
const rememberMainKey = perConfig<string>();

/**
 * One look at the gateway. It gathers each session together with those above it, so that nothing asked of a session
 * later has to wait. The sessions that it finds share what it has read; the next look reads afresh.
 */
export class Reading {
  readonly config: OpenClawConfig;
  readonly #source: SessionSource;
  /** Also holds, as undefined, the sessions that were looked for in vain. */
  readonly #sessions = new Map<string, Facts | undefined>();
  readonly #approvals = new Map<string, ExecApprovals>();
  readonly #projects = new Map<string, string>();
  #titles?: (title: string) => Mark[];
  #approvalsFile: { file: ApprovalsFile } | { fault: unknown } = { fault: new Error("exec approvals were not read") };

  constructor(source: SessionSource) {
    this.#source = source;
    this.config = source.config();
  }

  /** A fault in the exec approvals is thrown only where a session's powers are asked for. */
  static async begin(source: SessionSource): Promise<Reading> {
    const reading = new Reading(source);
    reading.#approvalsFile = await source.approvals().then(
      (file) => ({ file }),
      (fault: unknown) => ({ fault }),
    );
    return reading;
  }

  /** A session that is stored, or a configured agent's main session. */
  async session(address: Address): Promise<Facts | undefined> {
    return this.#sessions.has(idOf(address)) ? this.gathered(address) : this.read(address);
  }

  /** The same, in place of whatever was read of it before. The sessions below it see the new facts from then on. */
  async read(address: Address): Promise<Facts | undefined> {
    const { agent, key } = address;
    // An ACP session's agent is the name of its harness, which need not be configured.
    if (isLookalike(key) || !(sdk.isAcpSessionKey(key) || sdk.resolveAgentConfig(this.config, agent))) return undefined;
    const entry = await this.#source.entry(address);
    if (entry || this.isMain(address)) return this.add(address, entry ?? {});
    this.#sessions.set(idOf(address), undefined);
  }

  /** Whether both were begun under the same config and the same exec approvals. */
  hasSameSettings(other: Reading): boolean {
    return this.config === other.config && isDeepStrictEqual(this.#approvalsFile, other.#approvalsFile);
  }

  async sessions(): Promise<Facts[]> {
    const { acp } = this.config;
    const configured = sdk.listAgentIds(this.config);
    const harnesses = [acp?.defaultAgent ?? [], acp?.allowedAgents ?? []].flat().filter((name) => name !== "*");
    for (const agent of configured) this.#keep({ agent, key: this.#mainKey(agent) }, {});
    for (const agent of new Set([...configured, ...harnesses.map((name) => sdk.normalizeAgentId(name))])) {
      for (const { sessionKey: key, entry } of await this.#source.entries(agent)) {
        // Agents can share one store.
        const isOwn = key.startsWith(`agent:${agent}:`) ? !isLookalike(key) : !addressOfId(key);
        if (isOwn && (configured.includes(agent) || sdk.isAcpSessionKey(key))) this.#keep({ agent, key }, entry);
      }
    }
    const listed = [...this.#sessions.values()].filter((facts) => facts !== undefined);
    for (const facts of listed) if (facts.entry.spawnedBy) await this.#gatherOrigins(facts);
    return listed;
  }

  /** Takes in a session whose entry is at hand. */
  async add(address: Address, entry: Entry): Promise<Facts> {
    // The index keeps one reading for long, and this entry's title may have been marked since.
    this.#titles = undefined;
    const facts = this.#keep(address, entry);
    await this.#gatherOrigins(facts);
    return facts;
  }

  gathered(address: Address): Facts | undefined {
    return isLookalike(address.key) ? undefined : this.#sessions.get(idOf(address));
  }

  parentOf({ agent, entry }: Facts): Address | undefined {
    return entry.spawnedBy ? addressOf(this.config, entry.spawnedBy, agent) : undefined;
  }

  forkSourceOf({ agent, entry }: Facts): Address | undefined {
    return entry.forkSource ? addressOf(this.config, entry.forkSource.sessionKey, agent) : undefined;
  }

  /** A side session whose record cannot be read stands in for nobody, and so can do nothing. */
  receiverOf({ key }: Facts): Address | undefined {
    try {
      return isSideKey(key) ? addressOfId(this.#source.receiverOfSide?.(key) ?? "") : undefined;
    } catch {
      return undefined;
    }
  }

  /** The marks of whoever chose one of these titles. */
  marksOfTitles(titles: (string | undefined)[]): Mark[] | undefined {
    const marks = titles.flatMap((title) => (title && (this.#titles ??= this.#source.markedTitles?.())?.(title)) || []);
    return marks.length > 0 ? marks : undefined;
  }

  isMain({ agent, key }: Address): boolean {
    return key === this.#mainKey(agent);
  }

  isSandboxed({ config, agent, key, entry }: Facts): boolean {
    if (entry.sandbox === "required") return true;
    // The SDK reads the store twice to answer, which most gateways, having no sandbox, can be spared.
    const mode =
      sdk.resolveAgentConfig(config, agent)?.sandbox?.mode ?? config.agents?.defaults?.sandbox?.mode ?? "off";
    return mode !== "off" && this.#source.isSandboxed({ agent, key });
  }

  approvals(agentId: string): ExecApprovals {
    if ("fault" in this.#approvalsFile) throw this.#approvalsFile.fault;
    if (!this.#approvals.has(agentId)) {
      const query = { ...this.#approvalsFile, agentId, overrides: { security: "full", ask: "off" } } as const;
      const { agent, allowlist } = sdk.resolveExecApprovalsFromFile(query);
      this.#approvals.set(agentId, { ...agent, allowlisted: allowlist?.length === 0 ? undefined : true });
    }
    return this.#approvals.get(agentId)!;
  }

  workspace(agent: string): string {
    return rememberWorkspace(this.config, agent, () => this.#source.workspace(agent));
  }

  get stateDir(): string {
    return this.#source.places().stateDir;
  }

  workspaces(agent: string): string[] {
    const second = defaultWorkspaceOf(this.config, agent, this.stateDir);
    return second ? [this.workspace(agent), second] : [this.workspace(agent)];
  }

  project(root: string): string {
    if (!this.#projects.has(root)) this.#projects.set(root, projectOf(root));
    return this.#projects.get(root)!;
  }

  async #gatherOrigins(facts: Facts): Promise<void> {
    for (const origin of [this.parentOf(facts), this.forkSourceOf(facts), this.receiverOf(facts)])
      if (origin) await this.session(origin);
  }

  #keep(address: Address, entry: Entry): Facts {
    const facts = { agent: address.agent, key: address.key, config: this.config, entry };
    this.#sessions.set(idOf(address), facts);
    return facts;
  }

  #mainKey(agent: string): string {
    return rememberMainKey(this.config, agent, () => addressOf(this.config, "main", agent).key);
  }
}
