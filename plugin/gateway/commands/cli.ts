/** `openclaw peers …`. The gateway's CLI loads the plugin for every such call, so the commands load only on demand. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";

const description = "See and decide messages between agent sessions";

export function registerCli(api: OpenClawPluginApi): void {
  const machineOutput = ({ argv }: { argv: readonly string[] }): boolean => argv.includes("--export");
  api.registerCli(
    async ({ program, config }) => {
      const { addCommands } = await import("./terminal.ts");
      await addCommands(program.command("peers").description(description), config);
    },
    { descriptors: [{ name: "peers", description, hasSubcommands: true, machineOutput }] },
  );
}
