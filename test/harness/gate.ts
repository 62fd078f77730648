/** The real guard, directory, mail and policy, over session entries and a config that live in memory. */
import { randomUUID } from "node:crypto";
import { GatewayDirectory } from "../../plugin/gateway/sessions/directory.ts";
import { idOf } from "../../plugin/gateway/sessions/keys.ts";
import { passCall } from "../../plugin/gateway/guard/every-call.ts";
import { guardCall } from "../../plugin/gateway/guard/guard.ts";
import { bindSdk } from "../../plugin/gateway/sdk/sdk.ts";
import { SimulatedHost } from "../../plugin/simulator/host.ts";
import { Simulation } from "../../plugin/simulator/simulation.ts";

// The directory asks the gateway's own functions how to read keys, arguments and tool policies.
await bindSdk();

/**
 * @example
 * using gate = new Gate({ agents: { ops: {} }, policy: { reach: "all" } });
 * const [web, ops] = [gate.session({ mode: "read-only" }), gate.session({ agent: "ops", mode: "full" })];
 * const { status } = await gate.call(web, "sessions_send", { sessionKey: ops.key, message: "hi", timeoutSeconds: 0 });
 */
export class Gate {
  /** The stored sessions, by id. */
  readonly entries = new Map<string, { agent: string; key: string; entry }>();
  /** The stored jobs, by id. */
  readonly jobs = new Map<string, Record<string, unknown>>();
  /** Assign a new object to change either of these. */
  config;
  policy;
  /** The managed layer, and every folder's project layer. */
  managed;
  project;
  /** Awaited after each session has been read, and before the answer is given. */
  afterRead?: (key: string) => unknown;
  /** Those who listen for the gateway's reports of changed sessions. A test makes the reports. */
  readonly listeners = new Set<(change: { sessionKey: string }) => void>();
  /** How often an agent's whole store has been read. */
  listings = 0;
  readonly pluginId = "peers";
  stateDir = "/state";
  approvals = { version: 1 };
  readonly directory: GatewayDirectory;
  readonly simulation: Simulation;

  constructor({ agents = {}, config = {}, policy = {} } = {}) {
    const defaults = { model: { primary: "script/m" }, systemAgent: { agentId: "main" } };
    const models = { mode: "replace", providers: { script: { models: [{ id: "m" }] } } };
    this.config = { agents: { defaults, ownership: "explicit", entries: { main: {}, ...agents } }, models, ...config };
    this.policy = policy;
    const directory = (this.directory = new GatewayDirectory(this.#source()));
    const hasTool = (session, tool) => directory.passesTool(session, tool);
    this.simulation = new Simulation({
      policy: { gateway: () => this.policy, managed: () => this.managed, folder: () => ({ project: this.project }) },
      hostSettings: () => directory.hostSettings(),
      host: (wiring) =>
        Object.assign(new SimulatedHost(wiring), { directory, hasTool, peerNow() {}, ...this.#sideSessions() }),
    });
  }

  get mail() {
    return this.simulation.mail;
  }

  /** Anything but `agent`, `key`, `name` and `mode` goes into the stored entry as it is. */
  session({
    agent = "main",
    name = `s${randomUUID().slice(0, 8)}`,
    key = `agent:${agent}:${name}`,
    mode,
    ...more
  } = {}) {
    const entry = { sessionId: randomUUID(), label: name, permissionMode: mode, ...more };
    this.entries.set(idOf({ agent, key }), { agent, key, entry });
    return { agent, key, name, sessionId: entry.sessionId };
  }

  /** The turn of `parent` spawns a sub-agent, whose own turn begins. */
  spawn(parent, { agent = parent.agent, key = `agent:${agent}:subagent:${randomUUID()}` } = {}) {
    const { host } = this.simulation;
    const mode = agent === parent.agent ? "full" : undefined;
    const child = this.session({ agent, key, mode, spawnedBy: parent.key, spawnDepth: 1 });
    const [from, to] = [parent, child].map((one) => ({ id: one.key, key: one.key, name: one.key }));
    host.inTurn(parent.key, (turn) => {
      this.mail.confine.bonds.noteSpawn(parent.key, child.key, this.mail.provenance.placeOf(turn)?.task);
      this.mail.tasks.noteSpawn(from, to);
    });
    host.beginTurn(child.key, undefined, { follow: (turn) => this.mail.provenance.noteTask(turn) });
    return child;
  }

  patch(session, changes): void {
    Object.assign(this.entries.get(idOf(session))!.entry, changes);
    this.directory.noteChange();
  }

  /**
   * A call of one of the gateway's session tools. It gives the reason of a block; else the status `asks` with its
   * question, or `passes` with any changed arguments. A call that is held waits only if it is given a signal.
   */
  async call({ key, agent }, tool: string, params = {}, runId?: string, abortSignal = AbortSignal.abort()) {
    return this.#read(await guardCall(this, tool, params, { sessionKey: key, agentId: agent, runId, abortSignal }));
  }

  /** The same for what every call meets. */
  async use({ key, agent }, toolName: string, params = {}, { abortSignal = AbortSignal.abort(), ...event } = {}) {
    const context = { sessionKey: key, agentId: agent, runId: this.mail.provenance.current(key)?.id, abortSignal };
    return this.#read(await passCall(this, { toolName, params, ...event }, context));
  }

  #read(outcome) {
    if (outcome?.requireApproval) return { status: "asks", question: outcome.requireApproval.description };
    if (!outcome?.block) return { status: "passes", params: outcome?.params };
    const result = JSON.parse(outcome.blockReason);
    const isCall = result.status === "held" && result.actionId;
    return isCall
      ? { ...result, id: result.actionId, status: "asks", question: this.mail.messages.text(result.actionId) }
      : result;
  }

  /** With this and the members above, a gate is all that the guard needs of the service. */
  async storedJob(id: string) {
    return this.jobs.get(id);
  }

  #sideSessions() {
    return {
      openSide: async ({ agent, key: sessionKey, powers }, { key, copy }) => {
        const forkSource = copy ? { sessionKey } : undefined;
        this.session({ agent, key, mode: powers.mode, forkSource, createdAt: this.simulation.clock.now() });
      },
      endSide: async ({ id }) => void this.entries.delete(id),
    };
  }

  [Symbol.dispose](): void {
    this.simulation[Symbol.dispose]();
  }

  #source() {
    return {
      config: () => this.config,
      entry: async (address) => {
        const entry = structuredClone(this.entries.get(idOf(address))?.entry);
        await this.afterRead?.(address.key);
        return entry;
      },
      entries: async (wanted) => {
        this.listings++;
        return [...this.entries.values()].flatMap(({ agent, key, entry }) =>
          agent === wanted ? { sessionKey: key, entry: structuredClone(entry) } : [],
        );
      },
      onChange: (listener) => (this.listeners.add(listener), () => this.listeners.delete(listener)),
      transcript: async () => [],
      places: () => ({ stateDir: this.stateDir, configFile: `${this.stateDir}/openclaw.json` }),
      markedTitles: () => this.mail.marks.titles.reader(),
      approvals: async () => structuredClone(this.approvals),
      workspace: (agent) => this.config.agents.entries[agent]?.workspace ?? `/workspaces/${agent}`,
      isSandboxed: ({ agent, key }) =>
        this.config.agents.entries[agent]?.sandbox?.mode !== "non-main" || key !== `agent:${agent}:main`,
      receiverOfSide: (id) => this.mail.confine.sides.get(id)?.receiver.id,
    };
  }
}
