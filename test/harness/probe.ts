import { writeFileSync } from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { throwawayFolder } from "./throwaway.ts";

/** Bundles a source file as the plugin `probe`, and returns the folder for `plugins.load.paths`. */
export function buildProbe(
  source: string,
  contracts: object = { agentToolResultMiddleware: ["openclaw", "codex"] },
): string {
  const folder = throwawayFolder();
  const write = (name: string, json: object) => writeFileSync(path.join(folder, name), JSON.stringify(json));
  write("package.json", { name: "probe", version: "1.0.0", type: "module", openclaw: { extensions: ["./index.js"] } });
  write("openclaw.plugin.json", {
    id: "probe",
    activation: { onStartup: true },
    contracts,
    configSchema: { type: "object" },
  });
  buildSync({
    entryPoints: [source],
    outfile: path.join(folder, "index.js"),
    bundle: true,
    format: "esm",
    platform: "node",
    external: ["openclaw/*"],
  });
  return folder;
}
