/** What an agent's sessions may run, going by the config alone. */
import type { Kind, Powers } from "../../policy/session.ts";
import type { Agent, GatewayConfig, Tools } from "./config.ts";
import { hasTool } from "./host-settings.ts";

/** Returns the likeliest powers first. There are two results when the config does not settle the matter. */
export function powersOf(config: GatewayConfig, agent: Agent, kind: Kind, mode?: string): Powers[] {
  const sandbox = agent.sandbox?.mode ?? config.agents?.defaults?.sandbox?.mode;
  const sandboxed = sandbox === "all" || (sandbox === "non-main" && kind !== "main");
  const layers = [config.tools ?? {}, agent.tools ?? {}];
  const powers = { mode, execMode: execModeOf(layers), sandboxed, exec: hasTool(config, agent, sandboxed, "exec") };

  if (agent.runtime?.type === "acp") return [{ ...powers, opaque: "it runs on ACP, which has a shell of its own" }];
  const byExec = withExec(powers, layers);
  if (!mayUseHarness(config, agent)) return byExec;
  return [...byExec, { ...powers, opaque: "its model may run on a harness with a shell of its own" }];
}

function withExec(powers: Powers, layers: Tools[]): Powers[] {
  if (!powers.exec || (powers.mode ?? powers.execMode) !== "full") return [powers];
  const set = layers.findLast(({ exec }) => exec?.host)?.exec?.host ?? "auto";
  const host = set === "auto" && powers.sandboxed ? "sandbox" : set;
  if (host === "sandbox" && !mayElevate(layers)) return [{ ...powers, exec: powers.sandboxed }];
  if (host === "sandbox" || host === "node" || powers.sandboxed) {
    return [{ ...powers, opaque: "its commands can run outside its sandbox, or on a node" }];
  }
  const varies = layers.some(({ byProvider, toolsBySender }) => byProvider ?? toolsBySender);
  return varies ? [powers, { ...powers, exec: false }] : [powers];
}

/** `mode` is the gateway's short form of `security` and `ask`, and an agent's setting overlays the shared one. */
function execModeOf(layers: Tools[]): string {
  let [security, ask] = ["full", "off"];
  for (const { exec = {} } of layers) {
    [security, ask] = exec.mode ? [exec.mode, "off"] : [exec.security ?? security, exec.ask ?? ask];
  }
  return security === "full" && ask === "always" ? "ask" : security;
}

function mayElevate(layers: Tools[]): boolean {
  const someoneAllowed = Object.values(layers[0]?.elevated?.allowFrom ?? {}).some((senders) => senders.length > 0);
  return someoneAllowed && layers.every(({ elevated }) => elevated?.enabled !== false);
}

function mayUseHarness({ agents, models }: GatewayConfig, agent: Agent): boolean {
  const model = agent.model ?? agents?.defaults?.model ?? {};
  const names = typeof model === "string" ? [model] : [model.primary ?? "", ...(model.fallbacks ?? [])];
  const settings = JSON.stringify([agent.models, agents?.defaults?.models, models]);
  return (
    names.some((name) => /^([^/]*(-cli|codex)|openai)\//i.test(name)) ||
    /"agentRuntime":\{"id":"(?!openclaw")/.test(settings)
  );
}
