import { listAgentIds, resolveAgentConfig } from "openclaw/plugin-sdk/agent-scope-runtime";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isAcpSessionKey, normalizeAgentId } from "openclaw/plugin-sdk/routing";
import { type Approvals, readApprovals } from "./exec-mode.ts";
import { type Entry, type Facts, perConfig } from "./facts.ts";
import { type Address, addressOf, addressOfId, idOf, isLookalike } from "./keys.ts";
import { projectOf } from "./project.ts";

type Runtime = OpenClawPluginApi["runtime"];

const rememberPath = perConfig<string>();
const rememberMainKey = perConfig<string>();

/** One look at the gateway. The sessions that it finds share what it has read; the next look reads afresh. */
export class Reading {
  readonly config: OpenClawConfig;
  readonly #runtime: Runtime;
  readonly #sessions = new Map<string, Facts>();
  readonly #approvals = new Map<string, Approvals>();
  readonly #projects = new Map<string, string>();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
    this.config = runtime.config.current() as OpenClawConfig;
  }

  /** A session that is stored, or a configured agent's main session. */
  session(address: Address): Facts | undefined {
    const { agent, key } = address;
    // An ACP session's agent is the name of its harness, which need not be configured.
    if (isLookalike(key) || !(isAcpSessionKey(key) || resolveAgentConfig(this.config, agent))) return undefined;
    const known = this.#sessions.get(idOf(address));
    if (known) return known;
    const entry = this.#runtime.agent.session.getSessionEntry({ ...this.#store(agent), sessionKey: key });
    return entry || this.isMain(address) ? this.#keep(address, entry ?? {}) : undefined;
  }

  sessions(): Facts[] {
    const { acp } = this.config;
    const configured = listAgentIds(this.config);
    const harnesses = [acp?.defaultAgent ?? [], acp?.allowedAgents ?? []].flat().filter((name) => name !== "*");
    for (const agent of configured) this.#keep({ agent, key: this.#mainKey(agent) }, {});
    for (const agent of new Set([...configured, ...harnesses.map(normalizeAgentId)])) {
      const rows = this.#runtime.agent.session.listSessionEntries({ ...this.#store(agent), readOnly: true });
      for (const { sessionKey: key, entry } of rows) {
        // Agents can share one store.
        const isOwn = key.startsWith(`agent:${agent}:`) ? !isLookalike(key) : !addressOfId(key);
        if (isOwn && (configured.includes(agent) || isAcpSessionKey(key))) this.#keep({ agent, key }, entry);
      }
    }
    return [...this.#sessions.values()];
  }

  isMain({ agent, key }: Address): boolean {
    return key === this.#mainKey(agent);
  }

  isSandboxed({ config, agent, key, entry }: Facts): boolean {
    if (entry.sandbox === "required") return true;
    // The SDK reads the store twice to answer, which most gateways, having no sandbox, can be spared.
    const mode = resolveAgentConfig(config, agent)?.sandbox?.mode ?? config.agents?.defaults?.sandbox?.mode ?? "off";
    if (mode === "off") return false;
    return this.#runtime.sandbox.resolveWorkspaceAuthority({ config, agentId: agent, sessionKey: key }).sandboxed;
  }

  approvals(agent: string): Approvals {
    if (!this.#approvals.has(agent)) this.#approvals.set(agent, readApprovals(agent));
    return this.#approvals.get(agent)!;
  }

  workspace(agent: string): string {
    const { config } = this;
    return rememberPath(config, `workspace ${agent}`, () =>
      this.#runtime.agent.resolveAgentWorkspaceDir(config, agent),
    );
  }

  project(root: string): string {
    if (!this.#projects.has(root)) this.#projects.set(root, projectOf(root));
    return this.#projects.get(root)!;
  }

  #keep(address: Address, entry: Entry): Facts {
    const facts = { agent: address.agent, key: address.key, config: this.config, entry };
    this.#sessions.set(idOf(address), facts);
    return facts;
  }

  #mainKey(agent: string): string {
    return rememberMainKey(this.config, agent, () => addressOf(this.config, "main", agent).key);
  }

  #store(agentId: string) {
    const resolve = () => this.#runtime.agent.session.resolveStorePath(this.config.session?.store, { agentId });
    return { agentId, storePath: rememberPath(this.config, `store ${agentId}`, resolve) };
  }
}
