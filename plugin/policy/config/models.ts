/** What a session's models can do with no tool call: run Code Mode's scripts on the host, and search the web. */
import { fold } from "../pattern.ts";
import { agentOf, type GatewayConfig, type Provider } from "./config.ts";
import { OWN_HARNESS, UNNAMED_MODEL, type ConfiguredSession, type Model } from "./session.ts";
import { hasTool } from "./tools.ts";

/** The config's settings for a model, over those for its provider. `own` is its entry, if it has one. */
export function settingsOfModel({ models }: GatewayConfig, { provider, model }: Model): Provider & { own?: Provider } {
  const shared = models?.providers?.[provider];
  const own = shared?.models?.find(({ id }) => id === model);
  return { ...shared, ...own, own };
}

/** Whether the model is served by OpenAI's own Responses API. */
export function isOnOpenAi(config: GatewayConfig, model: Model): boolean {
  const { api = "openai-responses", baseUrl } = settingsOfModel(config, model);
  const isOfficial = !baseUrl || /(^|\.)api\.openai\.com$/.test(URL.parse(baseUrl)?.hostname ?? "");
  return model.provider === "openai" && isOfficial && api === "openai-responses";
}

/** Some providers search the web for the model, in place of `web_search`. Given a provider, only its models count. */
export function searchesUnseen(session: ConfiguredSession, only?: string): boolean {
  const { config, entry, models } = session;
  const { enabled, provider = "", openaiCodex } = config.tools?.web?.search ?? {};
  const isPinned = !["", "auto", "openai"].includes(fold(provider));
  if (enabled === false || isPinned || entry.toolOverrides?.webSearch === false) return false;
  return models.some((model) => {
    if (model.provider !== (only ?? model.provider) || !hasTool(session, "web_search", model)) return false;
    if (model.harness === "codex") return openaiCodex?.enabled !== false;
    const isChatGpt = settingsOfModel(config, model).api === "openai-chatgpt-responses";
    return isChatGpt ? openaiCodex?.enabled === true : isOnOpenAi(config, model);
  });
}

/** In Code Mode a model's calls are nested in a script. Its `node` executor is no security boundary. */
export function scriptsRunOnNode(config: GatewayConfig, { agent }: { agent: string }): boolean {
  const [own, shared] = codeModesOf(config, agent);
  return (own?.executor ?? shared?.executor ?? "node") === "node";
}

export function mayRunCodeOnNode({ config, agent }: ConfiguredSession, model: Model & { harness: string }): boolean {
  if (model.harness !== OWN_HARNESS) return false;
  const [own, shared] = codeModesOf(config, agent);
  const name = `${model.provider}/${model.model}`;
  const enabled =
    agentOf(config, agent).models?.[name]?.codeMode ??
    own?.enabled ??
    config.agents?.defaults?.models?.[name]?.codeMode ??
    shared?.enabled;
  return Boolean(enabled === "auto" ? mayPreferCode(config, model) : enabled) && scriptsRunOnNode(config, { agent });
}

/**
 * With `auto`, a model uses Code Mode if its catalog prefers that. Only the config's own catalog can be read, and a
 * model that it lists has no other catalog if the config replaces them all.
 */
function mayPreferCode(config: GatewayConfig, model: Model): boolean {
  if (model === UNNAMED_MODEL) return false;
  const { compat, own } = settingsOfModel(config, model);
  return compat?.codeMode ? compat.codeMode === "preferred" : !own || config.models?.mode !== "replace";
}

function codeModesOf(config: GatewayConfig, agent: string) {
  return [agentOf(config, agent).tools?.codeMode, config.tools?.codeMode ?? "auto"].map((setting) =>
    typeof setting === "object" ? setting : { enabled: setting, executor: undefined },
  );
}
