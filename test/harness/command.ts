/** Runs the built `openclaw-peers` command in a throwaway folder that holds the given files. */
import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { replaceFile } from "./gateway-home.ts";
import { checkout } from "./packed-plugin.ts";
import { throwawayFolder } from "./throwaway.ts";

export function folderWith(files: Record<string, object | string>): string {
  const folder = throwawayFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    replaceFile(path.join(folder, name), content);
  }
  return folder;
}

export function command(
  args: string[],
  files: Record<string, object | string> = {},
): Promise<{ code: number | null; stdout: string; stderr: string }> {
  const cwd = folderWith(files);
  const program = path.join(checkout, "dist/cli/openclaw-peers.js");
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [program, ...args], { cwd, env: { HOME: cwd } }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, stdout, stderr }),
    );
  });
}
