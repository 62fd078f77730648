import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { checkout } from "./packed-plugin.ts";
import type { Program } from "./programs.ts";

export const BUN_VERSION = "1.5.0";

/** Bun's own binary package, unpacked into .cache/. The package `bun` only fetches it, in an install script. */
export function bun(): Program {
  const folder = path.join(checkout, `.cache/bun-${BUN_VERSION}`);
  const program = path.join(folder, "bin/bun");
  try {
    if (!existsSync(program)) install(folder);
    execFileSync(program, ["--version"], { stdio: "pipe" });
    return { path: program, skip: false };
  } catch (cause) {
    const why = (cause as Error).message.trim().split("\n").slice(0, 3).join(" ");
    const skip = `Bun ${BUN_VERSION} cannot be installed or run here: ${why}`;
    if (process.env.CI === "true") throw new Error(skip, { cause });
    return { path: "", skip };
  }
}

function install(folder: string): void {
  const name = `@oven/bun-${process.platform}-${process.arch.replace("arm64", "aarch64")}@${BUN_VERSION}`;
  mkdirSync(path.dirname(folder), { recursive: true });
  const cwd = mkdtempSync(`${folder}-`);
  try {
    const tarball = execFileSync("npm", ["pack", "--loglevel=error", name], { cwd, encoding: "utf8", stdio: "pipe" });
    execFileSync("tar", ["-xzf", tarball.trim()], { cwd });
    renameSync(path.join(cwd, "package"), folder);
  } finally {
    rmSync(cwd, { recursive: true });
  }
}
