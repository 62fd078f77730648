/** A command that runs the CLI with the gateway's own Node, since a session's shell may have another or none. */
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Returns the launcher's path. */
export function writeLauncher(folder: string, program: string[]): string {
  const [name, text] =
    process.platform === "win32"
      ? ["openclaw-peers.cmd", `@${program.map(forCmd).join(" ")} %*\r\n`]
      : ["openclaw-peers", `#!/bin/sh\nexec ${program.map(forShell).join(" ")} "$@"\n`];
  const file = join(folder, name);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // A script may be running it at this moment.
  writeFileSync(`${file}.new`, text, { mode: 0o700 });
  renameSync(`${file}.new`, file);
  return file;
}

function forShell(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}

function forCmd(word: string): string {
  return `"${word.replaceAll("%", "%%")}"`;
}
