/** Whether a session's commands run unasked, and where. */
import type { Approvals } from "../sdk/modules.ts";
import { sdk } from "../sdk/sdk.ts";
import type { Facts } from "./facts.ts";

type ExecPolicy = Parameters<typeof sdk.execPolicy.resolveExecModePolicy>[0];

/** The agent's exec mode on the host, and whether a command runs all the same when nobody answers its prompt. */
export function execModeOf({ config, agent }: Facts, floor: Approvals): { mode: string; runsUnanswered: boolean } {
  const layers = [config.tools?.exec, sdk.resolveAgentConfig(config, agent)?.tools?.exec];
  const set = layers.reduce<ExecPolicy>(overlay, { security: floor.security, ask: floor.ask });
  const security = sdk.execPolicy.minSecurity(set.security, floor.security);
  const ask = sdk.execPolicy.maxAsk(set.ask, floor.ask);
  const untouched = security === set.security && ask === set.ask;
  const { mode } = sdk.execPolicy.resolveExecModePolicy(untouched ? set : { security, ask });
  return { mode, runsUnanswered: security === "full" && floor.askFallback === "full" };
}

function overlay(base: ExecPolicy, { mode, security, ask }: Partial<ExecPolicy> = {}): ExecPolicy {
  if (!mode && !security && !ask) return base;
  return sdk.execPolicy.resolveExecModePolicy({ mode, security: security ?? base.security, ask: ask ?? base.ask });
}

/** Where commands go: `sandbox`, `gateway` or `node`. */
export function execHostOf({ config, agent, entry }: Facts, sandboxed: boolean): string {
  if (entry.sandbox === "required") return "sandbox";
  const host = entry.execHost ?? sdk.resolveAgentConfig(config, agent)?.tools?.exec?.host ?? config.tools?.exec?.host;
  if (host && host !== "auto") return host;
  return sandboxed ? "sandbox" : "gateway";
}

/** Whether some person's turns may leave the sandbox. Mail can join such a turn. */
export function mayElevate({ config, agent, entry }: Facts): boolean {
  const shared = config.tools?.elevated;
  const own = sdk.resolveAgentConfig(config, agent)?.tools?.elevated;
  if (entry.sandbox === "required" || shared?.enabled === false || own?.enabled === false) return false;
  const someoneAllowed = Object.values(shared?.allowFrom ?? {}).some((senders) => senders?.length);
  return someoneAllowed || (entry.elevatedLevel ?? "off") !== "off";
}
