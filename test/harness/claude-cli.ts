/** A throwaway gateway whose agents can run on the real Claude Code, with the scripted model and a dummy key. */
import { mkdirSync } from "node:fs";
import path from "node:path";
import { mergePatch, replaceFile, type GatewayOptions } from "./gateway-home.ts";
import { startGateway, type Gateway } from "./gateway.ts";
import { serveMessagesApi } from "./messages-api.ts";

const MODEL = "anthropic/claude-sonnet-5";

/** An agent's entry that puts it on Claude Code. */
export const ON_CLAUDE = { model: MODEL, models: { [MODEL]: { agentRuntime: { id: "claude-cli" } } } };
/** Where a machine keeps settings that Claude Code would put before those of the throwaway HOME. */
export const MACHINE_SETTINGS = "/etc/claude-code";

export async function startClaudeGateway(program: string, options: GatewayOptions): Promise<Gateway> {
  const PATH = [path.dirname(program), path.dirname(process.execPath), "/usr/bin", "/bin"].join(path.delimiter);
  const allow = [...(options.config?.plugins?.allow ?? ["peers"]), "anthropic"];
  const gateway = await startGateway(mergePatch(options, { config: { plugins: { allow } }, env: { PATH } }));
  // As in a chat. Otherwise the gateway gives a person's turn and a mail's turn separate conversations in Claude Code.
  gateway.turnParams = { sourceReplyDeliveryMode: "automatic" };
  const folder = path.join(gateway.home.dir, ".claude");
  mkdirSync(folder, { recursive: true });
  replaceFile(path.join(folder, "settings.json"), {
    apiKeyHelper: "echo dummy-key",
    env: {
      ANTHROPIC_BASE_URL: await serveMessagesApi(gateway.model.url),
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    },
  });
  return gateway;
}
