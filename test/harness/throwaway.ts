/** Folders, ports and processes that do not outlive this process, on Ctrl-C either. */
import { spawn, type ChildProcess, type SpawnOptions } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { constants, tmpdir } from "node:os";
import path from "node:path";

const folders = new Set<string>();
const children = new Set<ChildProcess>();

process.on("exit", () => {
  for (const child of children) signalGroup(child, "SIGKILL");
  for (const folder of folders) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => process.exit(128 + constants.signals[signal]));
}

export function throwawayFolder(): string {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), "peers-")));
  folders.add(folder);
  return folder;
}

/** Starts a program in a process group of its own, so that its children end with it. */
export function throwawayProcess(program: string, args: string[], options: SpawnOptions): ChildProcess {
  const child = spawn(program, args, { ...options, detached: true });
  children.add(child);
  child.on("exit", () => {
    signalGroup(child, "SIGKILL");
    children.delete(child);
  });
  return child;
}

/** Signals a throwaway process and waits for its end; one that takes 10 s is killed. */
export async function endProcess(child: ChildProcess, signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
  if (!children.has(child)) return;
  const timer = setTimeout(() => signalGroup(child, "SIGKILL"), 10_000);
  child.kill(signal);
  await once(child, "exit");
  clearTimeout(timer);
}

/** It lies below the ports that the system hands out, so that no connection takes it while its server is down. */
export async function freePort(): Promise<number> {
  const port = randomInt(20_000, 32_000);
  const server = createServer().listen(port, "127.0.0.1");
  try {
    await once(server, "listening");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EADDRINUSE") return freePort();
    throw error;
  }
  await once(server.close(), "close");
  return port;
}

function signalGroup({ pid }: ChildProcess, signal: NodeJS.Signals): void {
  try {
    if (pid) process.kill(-pid, signal);
  } catch {
    // The whole group has ended already.
  }
}
