/** Whether a session's commands run unasked, and where. */
import { fold } from "../pattern.ts";
import { agentOf } from "./config.ts";
import type { ConfiguredSession, Model } from "./session.ts";

/** The host's exec approvals for one agent. They tighten what the config sets. */
export interface ExecApprovals {
  security: string;
  ask: string;
  askFallback: string;
  /** Its allowlist has an entry. */
  allowlisted?: boolean;
}

export const NO_APPROVALS: ExecApprovals = { security: "full", ask: "off", askFallback: "deny" };

/** The agent's exec mode on the host, and whether a command runs all the same when nobody answers its prompt. */
export function execModeOf(
  { config, agent }: ConfiguredSession,
  floor: ExecApprovals,
): { mode: string; runsUnanswered: boolean } {
  let set: { mode?: string; security: string; ask: string } = floor;
  for (const { mode, security, ask } of [config.tools?.exec ?? {}, agentOf(config, agent).tools?.exec ?? {}]) {
    // A mode is the short form of a `security` and an `ask`.
    if (mode === "ask" || mode === "auto") set = { mode, security: "allowlist", ask: "on-miss" };
    else if (mode) set = { mode, security: mode, ask: "off" };
    else if (security || ask) set = { security: security ?? set.security, ask: ask ?? set.ask };
  }
  const security = ["deny", "allowlist"].find((one) => one === set.security || one === floor.security) ?? "full";
  const ask = ["always", "on-miss"].find((one) => one === set.ask || one === floor.ask) ?? "off";
  const asks = security === "full" ? ask === "always" : security === "allowlist" && ask !== "off";
  const written = security === set.security && ask === set.ask ? set.mode : undefined;
  return {
    mode: written ?? (asks ? "ask" : security),
    runsUnanswered: security === "full" && floor.askFallback === "full",
  };
}

/** Where commands go: `sandbox`, `gateway` or `node`. */
export function execHostOf({ config, agent, entry, sandboxed }: ConfiguredSession): string {
  if (entry.sandbox === "required") return "sandbox";
  const host = entry.execHost ?? agentOf(config, agent).tools?.exec?.host ?? config.tools?.exec?.host;
  if (host && host !== "auto") return host;
  return sandboxed ? "sandbox" : "gateway";
}

/** Whether some person's turns may leave the sandbox. Mail can join such a turn. */
export function mayElevate({ config, agent, entry }: ConfiguredSession): boolean {
  const [shared, own] = [config.tools?.elevated, agentOf(config, agent).tools?.elevated];
  if (entry.sandbox === "required" || shared?.enabled === false || own?.enabled === false) return false;
  const someoneAllowed = Object.values(shared?.allowFrom ?? {}).some((senders) => senders?.length);
  return someoneAllowed || (entry.elevatedLevel ?? "off") !== "off";
}

/**
 * Later releases let `byProvider` cap the commands of a provider's models, or of one model, whatever a session's mode.
 * They also have a last list of tools, `gatewayPolicy`, which may not be in force until a restart.
 */
export function hasExecCeiling({ config, agent }: ConfiguredSession, { provider, model }: Model): boolean {
  if (config.tools?.gatewayPolicy?.allow?.includes("exec") === false) return true;
  const names = [provider, `${provider}/${model}`].map(fold);
  return [config.tools, agentOf(config, agent).tools]
    .flatMap((tools) => Object.entries(tools?.byProvider ?? {}))
    .some(([name, { exec }]) => names.includes(fold(name)) && (exec?.mode ?? "full") !== "full");
}
