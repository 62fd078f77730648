/** Earlier releases of the plugin, from this checkout's history. */
import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import path from "node:path";
import type * as fleet from "./fleet.ts";
import { checkout } from "./packed-plugin.ts";
import { throwawayFolder } from "./throwaway.ts";

/** The last release of wire version 1 and store format 1. */
export const OLD_COMMIT = "3486bec";
/** The last release that wrote both wire versions. */
export const BOTH_VERSIONS_COMMIT = "fc9acbe";

/** For a test's options. */
export const noHistory =
  spawnSync("git", ["merge-base", OLD_COMMIT, BOTH_VERSIONS_COMMIT], { cwd: checkout }).status !== 0 &&
  `this checkout lacks commit ${OLD_COMMIT} or ${BOTH_VERSIONS_COMMIT}`;

/** Gives a folder that a real gateway can load. */
export function olderPlugin(commit = OLD_COMMIT): string {
  return extract(commit, "package.json", "openclaw.plugin.json", "dist", "policies", "schemas");
}

/** That commit's gateway on its own simulated host. */
export async function olderFleetGateway(commit = OLD_COMMIT): Promise<typeof fleet.FleetGateway> {
  return (await olderFleet(commit)).FleetGateway;
}

export function olderFleet(commit: string): Promise<typeof fleet> {
  const folder = extract(commit, "package.json", "plugin", "policies", "schemas", "test/harness");
  for (const shared of ["node_modules", ".cache"]) symlinkSync(path.join(checkout, shared), path.join(folder, shared));
  return import(path.join(folder, "test/harness/fleet.ts"));
}

function extract(commit: string, ...paths: string[]): string {
  const folder = throwawayFolder();
  const archive = execFileSync("git", ["archive", commit, ...paths], { cwd: checkout, maxBuffer: 1e8 });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  return folder;
}
