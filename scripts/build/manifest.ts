import project from "../../package.json" with { type: "json" };
import config from "../../schemas/config.schema.json" with { type: "json" };

const messaging = ["messaging", "coding", "full"];
const toolMetadata = {
  peers_list: { profiles: messaging },
  peers_send: { profiles: messaging },
  peers_history: { profiles: messaging },
  peers_status: { profiles: ["minimal", ...messaging] },
};

/** Config that fails this schema stops the gateway, so it checks the outer keys and leaves the rest to the plugin. */
const configSchema = {
  type: "object",
  additionalProperties: false,
  properties: Object.fromEntries(
    Object.entries(config.properties).map(([key, { description }]) => [key, { description }]),
  ),
};

/** The text of openclaw.plugin.json. */
export function manifest(): string {
  const fields = {
    id: "peers",
    name: "Peers",
    description: project.description,
    version: project.version,
    activation: { onStartup: true, onCommands: ["peers"] },
    contracts: {
      tools: Object.keys(toolMetadata),
      trustedToolPolicies: ["peers-guard", "peers-every-call"],
      agentToolResultMiddleware: ["openclaw", "codex"],
    },
    toolMetadata,
    commandAliases: [
      { name: "peers", kind: "runtime-slash", cliCommand: "peers" },
      { name: "list-agents", kind: "runtime-slash", cliCommand: "peers" },
    ],
    cliCommands: [
      { name: "peers", description: "See and decide messages between agent sessions", hasSubcommands: true },
    ],
    controlUi: { entry: "dist/control-ui/index.js", styles: ["dist/control-ui/index.css"] },
    backupResources: [{ disposition: "include", scope: "state", relativePath: "peers/peers.sqlite" }],
    configSchema,
  };
  return `${JSON.stringify(fields, null, 2)}\n`;
}
