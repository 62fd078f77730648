/** Some providers search the web for the model, in place of `web_search`. No tool call shows that. */
import type { Facts } from "./facts.ts";
import { harnessOf, type Model } from "./models.ts";

/** Whether the config lets this model search so, provided that the session has `web_search`. */
export function hasHostedSearch(facts: Facts, model: Model): boolean {
  const { config, entry } = facts;
  const { enabled, provider = "", openaiCodex } = config.tools?.web?.search ?? {};
  const isPinned = !["", "auto", "openai"].includes(provider.trim().toLowerCase());
  if (enabled === false || isPinned || entry.toolOverrides?.webSearch === false) return false;
  if (harnessOf(facts, model) === "codex") return openaiCodex?.enabled !== false;

  const settings = config.models?.providers?.[model.provider];
  const own = settings?.models?.find(({ id }) => id === model.model);
  const api = own?.api ?? settings?.api;
  if (api === "openai-chatgpt-responses") return openaiCodex?.enabled === true;
  const baseUrl = own?.baseUrl ?? settings?.baseUrl;
  const isOfficial = !baseUrl || /(^|\.)api\.openai\.com$/.test(URL.parse(baseUrl)?.hostname ?? "");
  return model.provider === "openai" && isOfficial && (api ?? "openai-responses") === "openai-responses";
}
