/** Opens the inbox at the first place that is safe and free. */
import { once } from "node:events";
import { chmodSync, lstatSync, mkdirSync, unlinkSync } from "node:fs";
import { connect, type Server } from "node:net";
import { dirname } from "node:path";
import { checkFolder, checkLength, checkSocket, usesPipe } from "./place.ts";

export interface Listening {
  /** Missing if no place could be used. */
  path?: string;
  /** Why each earlier place was passed over. */
  problems: string[];
}

export async function listen(server: Server, places: string[], signal: AbortSignal): Promise<Listening> {
  const problems: string[] = [];
  for (const path of places) {
    try {
      await (usesPipe ? once(server.listen(path), "listening") : listenPrivately(server, path));
      signal.addEventListener("abort", () => server.close());
      return { path, problems };
    } catch (error) {
      server.close();
      problems.push(`${path} was not used: ${(error as Error).message}`);
    }
  }
  return { problems };
}

async function listenPrivately(server: Server, path: string): Promise<void> {
  checkLength(path);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  checkFolder(dirname(path));
  if (lstatSync(path, { throwIfNoEntry: false })) await removeStale(path);
  // The file is made within this call, and must not be open to others even until its mode is set.
  const umask = process.umask(0o077);
  try {
    server.listen({ path, exclusive: true });
  } finally {
    process.umask(umask);
  }
  await once(server, "listening");
  chmodSync(path, 0o600);
}

/** Only a refused connection proves that the socket was left by a crash. */
async function removeStale(path: string): Promise<void> {
  checkSocket(path);
  const probe = connect(path);
  const isStale = await once(probe, "connect").then(
    () => false,
    ({ code }: NodeJS.ErrnoException) => code === "ECONNREFUSED",
  );
  probe.destroy();
  if (!isStale) throw new Error("another process is listening there");
  unlinkSync(path);
}
