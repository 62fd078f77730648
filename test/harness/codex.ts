/** A throwaway gateway whose agents run on the real Codex, with the scripted model and a dummy key. */
import { mergePatch, type GatewayOptions } from "./gateway-home.ts";
import type { Gateway } from "./gateway.ts";
import { startGatewayWith } from "./official-plugin.ts";
import { serveResponsesApi } from "./responses-api.ts";

const MODEL = "openai/gpt-5.5";

/** An agent's entry that puts it on Codex. */
export const ON_CODEX = { model: MODEL, models: { [MODEL]: { agentRuntime: { id: "codex" } } } };
/** Where a machine keeps settings that Codex would put before those of the throwaway HOME. */
export const MACHINE_SETTINGS = "/etc/codex";

export function startCodexGateway(options: GatewayOptions): Promise<Gateway> {
  return startGatewayWith("codex", async (model) => {
    // Codex's own setting for a proxy. The gateway's `baseUrl` would take the model off Codex.
    const settings = [`openai_base_url="${await serveResponsesApi(model.url)}/v1"`, "analytics.enabled=false"];
    const args = ["app-server", "--listen", "stdio://", ...settings.flatMap((setting) => ["-c", setting])];
    const config = {
      models: { mode: "merge" },
      plugins: { entries: { codex: { enabled: true, config: { appServer: { args } } } } },
    };
    config.plugins.allow = [...(options.config?.plugins?.allow ?? ["peers"]), "openai", "codex"];
    return mergePatch(options, { config, env: { OPENAI_API_KEY: "dummy-key" } });
  });
}
