/** Code Mode, in which a model's calls are nested in a script. Its `node` executor is no security boundary. */
import { LRUCache } from "lru-cache";
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import type { Peer } from "../mail/sessions/directory.ts";
import { sdk } from "./sdk/sdk.ts";
import { shared } from "./shared.ts";

/** By run, how the ids begin of the calls that are nested in a script which a person approved. */
const approvedScripts = shared("approved scripts", () => new LRUCache<string, string[]>({ max: 1000 }));

export function scriptsRunOnNode(config: OpenClawConfig, session: Peer): boolean {
  const [own, shared] = settingsOf(config, session);
  return (own?.executor ?? shared?.executor ?? "node") === "node";
}

/** With `auto`, only the provider's catalog knows whether a model uses Code Mode, so it is taken that it may. */
export function mayRunCodeOnNode(config: OpenClawConfig, session: Peer): boolean {
  const [own, shared] = settingsOf(config, session);
  const model = session.details?.model ?? "";
  const enabled =
    sdk.resolveAgentConfig(config, session.agent)?.models?.[model]?.codeMode ??
    own?.enabled ??
    config.agents?.defaults?.models?.[model]?.codeMode ??
    shared?.enabled;
  return Boolean(enabled) && scriptsRunOnNode(config, session);
}

/** A call that `resumes` a script counts only in a run that has an approved one. */
export function noteApprovedScript(run = "", callId = "", { resumes = false } = {}): void {
  const earlier = approvedScripts.get(run);
  if (!run || !callId || (resumes && !earlier)) return;
  const spelled = callId
    .trim()
    .replace(/[^\w.:-]+/g, "_")
    .slice(0, 120);
  approvedScripts.set(run, [...(earlier ?? []), `tool_search_code:${spelled}:`]);
}

export function isNestedInApproved(run = "", callId = ""): boolean {
  return approvedScripts.get(run)?.some((prefix) => callId.startsWith(prefix)) ?? false;
}

function settingsOf(config: OpenClawConfig, { agent }: Peer) {
  return [sdk.resolveAgentConfig(config, agent)?.tools?.codeMode, config.tools?.codeMode ?? "auto"].map((setting) =>
    typeof setting === "object" ? setting : { enabled: setting, executor: undefined },
  );
}
