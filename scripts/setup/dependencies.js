import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

/** Runs `npm ci`, unless node_modules already holds what the lock file names. */
export function installDependencies(root) {
  const installed = packagesIn(path.join(root, "node_modules/.package-lock.json"));
  const locked = Object.entries(packagesIn(path.join(root, "package-lock.json")));
  const isThere = ([folder, { version, optional }]) => !folder || optional || installed[folder]?.version === version;
  if (locked.every(isThere)) return;
  console.error("Installing dependencies …");
  const ci = ["ci", "--include=dev", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  const { status } = spawnSync("npm", ci, { cwd: root, stdio: ["ignore", "ignore", "inherit"] });
  if (status !== 0) throw new Error('"npm ci" failed.');
}

function packagesIn(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).packages : {};
}
