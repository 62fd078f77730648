/**
 * Programs that some tests need. Each function gives a `path`, or else a reason to `skip`; under CI it throws instead.
 *
 * ```ts
 * const { path, skip } = natsServer();
 * test("mail crosses the broker", { skip }, () => throwawayProcess(path, ["-js", "-a", "127.0.0.1"], {}));
 * ```
 */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import path from "node:path";
import { checkout } from "./packed-plugin.ts";

export interface Program {
  path: string;
  skip: string | false;
}

const debian = path.join(checkout, ".cache/debian");

/** From PATH, else Debian's package, unpacked into .cache/. */
export function natsServer(): Program {
  return findOrInstall(["nats-server"], () => {
    mkdirSync(debian, { recursive: true });
    shell("apt-get download nats-server || { apt-get update && apt-get download nats-server; }", debian);
    shell("dpkg -x nats-server_*.deb . && rm nats-server_*.deb", debian);
  });
}

/** From PATH, else Debian's package, which only root can install. */
export function chromium(): Program {
  return findOrInstall(["chromium", "chromium-browser", "google-chrome"], () => {
    if (process.getuid?.() !== 0) throw new Error("that takes root");
    shell("apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium");
  });
}

function findOrInstall(names: string[], install: () => void): Program {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), path.join(debian, "usr/sbin")];
  const find = () => folders.flatMap((folder) => names.map((name) => path.join(folder, name))).find(existsSync);
  try {
    if (!find()) install();
    const found = find();
    if (!found) throw new Error("its package does not hold it");
    return { path: found, skip: false };
  } catch (cause) {
    const skip = `${names[0]} is not on PATH and could not be installed: ${(cause as Error).message.trim().split("\n").at(-1)}`;
    if (process.env.CI === "true") throw new Error(skip, { cause });
    return { path: "", skip };
  }
}

function shell(command: string, cwd?: string): void {
  execFileSync("sh", ["-c", command], { cwd, stdio: "pipe" });
}
