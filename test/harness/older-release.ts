import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { checkout } from "./packed-plugin.ts";
import type { Program } from "./programs.ts";

/** A published release of the gateway, installed from npm into .cache/. Its `path` is for `startGateway`'s `release`. */
export function olderRelease(version: string): Program {
  const prefix = path.join(checkout, ".cache", `openclaw-${version}`);
  try {
    if (!existsSync(prefix)) install(version, prefix);
    return { path: path.join(prefix, "node_modules/openclaw"), skip: false };
  } catch (error) {
    const reason = (error as Error).message.split("\n").find((line) => line.startsWith("npm error")) ?? String(error);
    return { path: "", skip: `openclaw ${version} could not be installed: ${reason}` };
  }
}

/** The folder gets its name only when it is complete, so that a later run never takes half an install. */
function install(version: string, prefix: string): void {
  mkdirSync(path.dirname(prefix), { recursive: true });
  const unfinished = mkdtempSync(`${prefix}-`);
  const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];
  try {
    execFileSync("npm", ["install", "--prefix", unfinished, ...flags, `openclaw@${version}`], { stdio: "pipe" });
    renameSync(unfinished, prefix);
  } finally {
    rmSync(unfinished, { recursive: true, force: true });
  }
}
