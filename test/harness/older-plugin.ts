/** The last plugin of wire version 1 and store format 1, from this checkout's history. */
import { execFileSync, spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import path from "node:path";
import type { FleetGateway } from "./fleet.ts";
import { checkout } from "./packed-plugin.ts";
import { throwawayFolder } from "./throwaway.ts";

export const OLD_COMMIT = "3486bec";

/** For a test's options. */
export const noHistory =
  spawnSync("git", ["cat-file", "-e", OLD_COMMIT], { cwd: checkout }).status !== 0 &&
  `this checkout lacks commit ${OLD_COMMIT}`;

/** Gives a folder that a real gateway can load. */
export function olderPlugin(): string {
  return extract("package.json", "openclaw.plugin.json", "dist", "policies", "schemas");
}

/** That commit's gateway on its own simulated host. */
export async function olderFleetGateway(): Promise<typeof FleetGateway> {
  const folder = extract("package.json", "plugin", "policies", "schemas", "test/harness");
  for (const shared of ["node_modules", ".cache"]) symlinkSync(path.join(checkout, shared), path.join(folder, shared));
  return (await import(path.join(folder, "test/harness/fleet.ts"))).FleetGateway;
}

function extract(...paths: string[]): string {
  const folder = throwawayFolder();
  const archive = execFileSync("git", ["archive", OLD_COMMIT, ...paths], { cwd: checkout, maxBuffer: 1e8 });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  return folder;
}
