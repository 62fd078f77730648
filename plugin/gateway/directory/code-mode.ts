/** Code Mode, in which a model's calls are nested in a script. Its `node` executor is no security boundary. */
import type { OpenClawConfig } from "openclaw/plugin-sdk/config-contracts";
import { sdk } from "../sdk/sdk.ts";
import type { Model } from "./models.ts";

export function scriptsRunOnNode(config: OpenClawConfig, { agent }: { agent: string }): boolean {
  const [own, shared] = settingsOf(config, agent);
  return (own?.executor ?? shared?.executor ?? "node") === "node";
}

/** With `auto`, a model uses Code Mode if its catalog prefers that. Only the config's own catalog can be read. */
export function mayRunCodeOnNode(config: OpenClawConfig, agent: string, { provider, model }: Model): boolean {
  const [own, shared] = settingsOf(config, agent);
  const name = `${provider}/${model}`;
  const enabled =
    sdk.resolveAgentConfig(config, agent)?.models?.[name]?.codeMode ??
    own?.enabled ??
    config.agents?.defaults?.models?.[name]?.codeMode ??
    shared?.enabled;
  return (
    Boolean(enabled) &&
    (enabled !== "auto" || mayPreferCode(config, { provider, model })) &&
    scriptsRunOnNode(config, { agent })
  );
}

/** A model that the config describes has no other catalog if the config replaces them all. */
function mayPreferCode({ models }: OpenClawConfig, { provider, model }: Model): boolean {
  const settings = models?.providers?.[provider];
  const described = settings?.models?.find(({ id }) => id === model);
  const tier = described?.compat?.codeMode;
  return tier ? tier === "preferred" : !described || models?.mode !== "replace";
}

function settingsOf(config: OpenClawConfig, agent: string) {
  return [sdk.resolveAgentConfig(config, agent)?.tools?.codeMode, config.tools?.codeMode ?? "auto"].map((setting) =>
    typeof setting === "object" ? setting : { enabled: setting, executor: undefined },
  );
}
