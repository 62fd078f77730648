/** A throwaway gateway whose agent `claude` runs on the real Claude Code, with the scripted model and a dummy key. */
import { mkdirSync } from "node:fs";
import path from "node:path";
import { replaceFile } from "./gateway-home.ts";
import { startGateway, type Gateway } from "./gateway.ts";
import { serveMessagesApi } from "./messages-api.ts";

const MODEL = "anthropic/claude-sonnet-5";

/** Where a machine keeps settings that Claude Code would put before those of the throwaway HOME. */
export const MACHINE_SETTINGS = "/etc/claude-code";

export async function startClaudeGateway(program: string, policy: object): Promise<Gateway> {
  const gateway = await startGateway({
    agents: { claude: { model: MODEL, models: { [MODEL]: { agentRuntime: { id: "claude-cli" } } } } },
    config: { plugins: { allow: ["peers", "anthropic"] } },
    env: { PATH: [path.dirname(program), path.dirname(process.execPath), "/usr/bin", "/bin"].join(path.delimiter) },
    policy,
  });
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
