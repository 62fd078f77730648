/**
 * Proves that the gateway's turns have the plugin's hooks and trusted policies.
 *
 * Turns have a registry of their own, which the gateway rebuilds after a reload from the plugins that it had when the
 * request for that reload began. So a plugin that a request enables gets its service, tools and methods, and no hook.
 * A run's events are emitted under the run's registry, which lets a listener see what that run has.
 */
import type { OpenClawPluginApi, OpenClawPluginServiceContext } from "openclaw/plugin-sdk/plugin-entry";
import type { Mail } from "../../mail/mail.ts";
import { notCalled } from "../sdk/callbacks.ts";
import type { Connection } from "../sdk/connection.ts";
import { reportGaps, whyUnguarded } from "../sdk/gaps.ts";
import { turnHooksOf } from "../sdk/hook-permissions.ts";
import { sdk } from "../sdk/sdk.ts";
import { shared } from "../sdk/shared.ts";
import type { GatewayDirectory } from "../sessions/directory.ts";

const POLICIES = ["peers-guard", "peers-every-call"];
const NO_POLICIES = notCalled("registerTrustedToolPolicy");
const TRIAL_PREFIX = "peers-hook-check-";
const TRIAL_MS = 60_000;

const RESTART =
  "Restart the gateway. Until then mail is held, and the gateway's own session tools may be unguarded. If the error stays, upgrade openclaw-peers.";

/**
 * - `unproved`: no trial turn has run since the plugin was loaded.
 * - `stale`: the plugin was enabled in a running gateway, and turns may not have been given its hooks yet.
 * - `missing`: a trial turn lacked them.
 */
type State = "unproved" | "stale" | "missing" | "proved";

/** It outlasts a config edit, which restarts only the service. */
const proof = shared<{ state: State; wasLoaded: boolean }>("hook proof", () => ({
  state: "unproved",
  wasLoaded: false,
}));

/** A trial turn leaves no session behind, and ends before its model is called. */
export function isTrialRun(run?: string): boolean {
  return run?.startsWith(TRIAL_PREFIX) === true;
}

/** Call it as the plugin registers, when the gateway still shows the plugins that it had before. */
export function forgetProof({ id }: OpenClawPluginApi): void {
  // The SDK is bound only if the plugin has run in this process. One that was closed may have had no policies to show.
  proof.wasLoaded = "getAgentHarnessHookRunner" in sdk && (whyUnguarded() !== undefined || hasPolicies(id));
  if (proof.state !== "stale") proof.state = "unproved";
  reportGaps("hooks", []);
}

interface Ports {
  api: OpenClawPluginApi;
  context: OpenClawPluginServiceContext;
  mail: Pick<Mail, "background" | "host">;
  directory: GatewayDirectory;
  connection: Connection;
  connectionWith(scope: "operator.admin"): Promise<Connection>;
  isStopped: boolean;
  onStop(cleanup: () => unknown): void;
}

export class HookCheck {
  /** A turn has lacked the hooks, or is expected to, and the check is not over. Mail waits meanwhile. */
  isRepairing = false;
  readonly #service: Ports;
  /** By trial run, what it lacks, once an event has shown that. */
  readonly #trials = new Map<string, string[] | undefined>();
  #check?: Promise<void>;

  constructor(service: Ports) {
    this.#service = service;
  }

  /** Call it from the service's start. Only the services that start with the gateway are given its `startupTrace`. */
  start(isConfined: (key: string) => boolean): void {
    const { api, context } = this.#service;
    this.#service.onStop(api.runtime.events.onAgentEvent((event) => this.#watch(event, isConfined)));
    if (!proof.wasLoaded && !context.startupTrace) proof.state = "stale";
    proof.wasLoaded = true;
    if (proof.state === "stale" || proof.state === "missing") this.#repairSoon();
  }

  /** Runs a trial turn, unless one has run since the plugin was loaded. If the trial cannot run, this rejects. */
  async prove(agent?: string): Promise<void> {
    if (proof.state === "unproved" && !whyUnguarded()) void this.#checkOnce(agent).catch(() => undefined);
    await this.#check;
  }

  #watch(
    { stream, data, runId, sessionKey = "", sessionId, agentId }: AgentEvent,
    isConfined: (key: string) => boolean,
  ): void {
    const isTrial = isTrialRun(runId);
    if (stream !== "lifecycle" || (data.phase !== "start" && !isTrial)) return;
    this.#service.mail.background.attempt("checking a turn's hooks", () => {
      const lacks = lacksOf(this.#service.api);
      if (this.#trials.has(runId)) this.#trials.set(runId, this.#trials.get(runId) ?? lacks);
      const isBare = proof.state === "stale" && lacks.includes(NO_POLICIES);
      const mustStop = isTrial || isBare || (lacks.length > 0 && isConfined(sessionKey));
      if (mustStop && data.phase === "start") this.#abort(runId, sessionKey, sessionId);
      if (isTrial || this.#check || proof.state === "missing") return;
      // The gateway makes runs of its own with no plugins, and a run that it took before a reload has the earlier copy's
      // hooks. So only a trial shows what new turns have, unless there was no earlier copy.
      if (lacks.length > 0 && !whyUnguarded()) this.#repairSoon(agentId);
      else if (lacks.length === 0 && proof.state === "stale") conclude([]);
    });
  }

  /** At a run's first event, the gateway's own runtime has not called the model yet. */
  #abort(runId: string, sessionKey: string, sessionId = ""): void {
    const { api, connection, mail } = this.#service;
    if (!isTrialRun(runId)) api.logger.error(`peers: stopped a turn of ${sessionKey} that lacks the plugin's hooks`);
    if (!sdk.abortAgentHarnessRun(sessionId))
      mail.background.start("stopping a turn", () => connection.request("sessions.abort", { runId }));
  }

  #repairSoon(agent?: string): void {
    this.isRepairing = true;
    this.#service.mail.background.start("restoring the plugin's hooks", () =>
      this.#checkOnce(agent).finally(() => (this.isRepairing = false)),
    );
  }

  #checkOnce(agent = sdk.listAgentIds(this.#service.directory.config())[0]!): Promise<void> {
    return (this.#check ??= this.#checkAndRepair(agent).finally(() => (this.#check = undefined)));
  }

  async #checkAndRepair(agent: string): Promise<void> {
    await this.#service.connection.whenReady();
    let lacks = proof.state === "stale" ? [NO_POLICIES] : await this.#trial(agent);
    try {
      if (lacks.length === 0) return;
      // The gateway accepts a turn only once a reload is over, and a reload would overwrite an earlier rebuild.
      const waited = proof.state === "stale" && (await this.#beginTrial(agent, this.#newRun()).catch(() => undefined));
      await this.#rebuild();
      if (waited) await this.#endOf(waited);
      lacks = await this.#trial(agent);
    } finally {
      if (!this.#service.isStopped) conclude(lacks);
    }
  }

  /** Of the requests that rebuild the registry of turns, this one changes no config and replaces no plugin. */
  async #rebuild(): Promise<void> {
    const { mail } = this.#service;
    await mail.background.attemptAsync("having the gateway rebuild its turns' plugins", async () =>
      (await this.#service.connectionWith("operator.admin")).request("secrets.reload", {}),
    );
  }

  /** Gives what a new turn of this agent lacks. */
  async #trial(agent: string): Promise<string[]> {
    const run = this.#newRun();
    this.#trials.set(run, undefined);
    try {
      const { error } = await this.#endOf(await this.#beginTrial(agent, run));
      const lacks = this.#trials.get(run);
      if (!lacks) throw new Error(`a trial turn did not begin: ${error ?? "it timed out"}`);
      return lacks;
    } finally {
      this.#trials.delete(run);
    }
  }

  async #beginTrial(agentId: string, run: string): Promise<string> {
    await this.#service.connection.request("agent", {
      agentId,
      sessionKey: `agent:${agentId}:peers-hook-check`,
      message: "This turn only checks a plugin. Do nothing, and answer NO_REPLY.",
      idempotencyKey: run,
      sessionEffects: "internal",
      suppressPromptPersistence: true,
      deliver: false,
      lane: "nested:peers-hook-check",
    });
    return run;
  }

  #endOf(runId: string): Promise<{ error?: string }> {
    return this.#service.connection.request("agent.wait", { runId, timeoutMs: TRIAL_MS }, { timeoutMs: 2 * TRIAL_MS });
  }

  #newRun(): string {
    return TRIAL_PREFIX + this.#service.mail.host.newId();
  }
}

type AgentEvent = Parameters<Parameters<OpenClawPluginApi["runtime"]["events"]["onAgentEvent"]>[0]>[0];

function conclude(lacks: string[]): void {
  if (lacks.length === 0) proof.state = "proved";
  else if (proof.state !== "stale") proof.state = "missing";
  reportGaps(
    "hooks",
    lacks.map((text) => ({ text, closes: true, fix: RESTART })),
  );
}

/** What the registry of the calling run lacks. */
function lacksOf(api: OpenClawPluginApi): string[] {
  const hooks = turnHooksOf(api).filter((hook) => !sdk.getAgentHarnessHookRunner()?.hasHooks(hook));
  return [...(hasPolicies(api.id) ? [] : [NO_POLICIES]), ...hooks.map(notCalled)];
}

function hasPolicies(plugin: string): boolean {
  const { trustedToolPolicies } = sdk.getBeforeToolCallPolicyDiagnosticState();
  return POLICIES.every((policy) =>
    trustedToolPolicies.some(({ id, pluginId }) => id === policy && pluginId === plugin),
  );
}
