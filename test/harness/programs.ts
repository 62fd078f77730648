/**
 * Programs that some tests need. Each function gives a `path`, or else a reason to `skip`.
 * Under CI, the broker and the browser throw instead.
 *
 * ```ts
 * const { path, skip } = natsServer();
 * test("mail crosses the broker", { skip }, () => throwawayProcess(path, ["-js", "-a", "127.0.0.1"], {}));
 * ```
 */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import path from "node:path";
import { checkout } from "./packed-plugin.ts";

export interface Program {
  path: string;
  skip: string | false;
}

const CLAUDE_CODE_VERSION = "2.1.358";

const cache = path.join(checkout, ".cache");

export const natsServer = (): Program => debianServer("nats-server");

export const ngircd = (): Program => debianServer("ngircd", ["libident"]);

/** From PATH, else Debian's package of that name, unpacked into .cache/ with these libraries. */
function debianServer(name: string, libraries: string[] = []): Program {
  const download = `apt-get download ${[name, ...libraries].join(" ")}`;
  return findOrInstall([name], () =>
    cached(name, (into) => {
      apt(`${download} || { apt-get update && ${download}; }`, into);
      shell('for file in *.deb; do dpkg -x "$file" . && rm "$file"; done', into);
    }),
  );
}

/** From PATH, else Debian's package, which only root can install. */
export function chromium(): Program {
  return findOrInstall(["chromium", "chromium-browser", "google-chrome"], () => {
    if (process.getuid?.() !== 0) throw new Error("that takes root");
    apt("apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium");
  });
}

/** npm's Claude Code at a pinned version, in .cache/. One that is on PATH is somebody's own, and is never used. */
export function claudeCode(): Program {
  return provide("Claude Code could not be installed", () => {
    const folder = cached(`claude-code-${CLAUDE_CODE_VERSION}`, (into) =>
      shell(
        `npm install --prefix . --ignore-scripts --no-audit @anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}`,
        into,
      ),
    );
    const program = path.join(
      folder,
      `node_modules/@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
    );
    if (!existsSync(program)) throw new Error("its package has no program for this platform");
    return program;
  });
}

/** The path that `get` gives, or else `problem` and the last line of its error as the reason to skip. */
export function provide(problem: string, get: () => string): Program {
  try {
    return { path: get(), skip: false };
  } catch (cause) {
    return { path: "", skip: `${problem}: ${(cause as Error).message.trim().split("\n").at(-1)}` };
  }
}

/** A folder in .cache/, which `fill` makes once. It gets its name only when it is complete. */
export function cached(name: string, fill: (folder: string) => void): string {
  const folder = path.join(cache, name);
  if (existsSync(folder)) return folder;
  mkdirSync(cache, { recursive: true });
  const partial = mkdtempSync(`${folder}-partial-`);
  try {
    fill(partial);
    renameSync(partial, folder);
  } catch (error) {
    // Test files run side by side, and another may have made it first.
    if (!existsSync(folder)) throw error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  return folder;
}

export function shell(command: string, cwd?: string): string {
  return execFileSync("sh", ["-c", command], { cwd, stdio: "pipe", encoding: "utf8" });
}

/** apt fails while another apt is at work, so test files take turns. */
export function apt(command: string, cwd?: string): string {
  mkdirSync(cache, { recursive: true });
  return execFileSync("flock", [path.join(cache, "apt.lock"), "sh", "-c", command], {
    cwd,
    stdio: "pipe",
    encoding: "utf8",
  });
}

function findOrInstall(names: string[], install: () => void): Program {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), path.join(cache, names[0]!, "usr/sbin")];
  const find = () => folders.flatMap((folder) => names.map((name) => path.join(folder, name))).find(existsSync);
  const program = provide(`${names[0]} is not on PATH and could not be installed`, () => {
    if (!find()) install();
    const found = find();
    if (!found) throw new Error("its package does not hold it");
    return found;
  });
  if (program.skip && process.env.CI === "true") throw new Error(program.skip);
  return program;
}
