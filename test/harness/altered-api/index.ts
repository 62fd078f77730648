/**
 * The real gateway and the packed plugin, with parts of the API between them taken away or replaced.
 *
 * ```ts
 * const api = alteredApi({ without: ["plugin-sdk/infra-runtime"] });
 * const gateway = await startGateway({ env: api.env });
 * api.change({ without: ["api.registerTool"] });
 * await gateway.rpc("plugins.reload", { plugins: [{ pluginId: "peers" }] });
 * ```
 */
import path from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import { replaceFile } from "../gateway-home.ts";
import { throwawayFolder } from "../throwaway.ts";
import { CHANGES_FILE, type Changes } from "./changes.ts";

export function alteredApi(changes: Changes = {}): { env: Record<string, string>; change(changes: Changes): void } {
  const folder = throwawayFolder();
  const outfile = path.join(folder, "preload.mjs");
  const entryPoints = [path.join(import.meta.dirname, "preload.ts")];
  buildSync({ entryPoints, outfile, bundle: true, format: "esm", platform: "node" });
  const change = (changes: Changes) => replaceFile(path.join(folder, CHANGES_FILE), changes);
  change(changes);
  return { env: { NODE_OPTIONS: `--import=${pathToFileURL(outfile)}` }, change };
}
