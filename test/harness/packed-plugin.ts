import { execFileSync } from "node:child_process";
import path from "node:path";
import { throwawayFolder } from "./throwaway.ts";

export const checkout = path.join(import.meta.dirname, "../..");

/** Names the tarball, for this process and for those that it starts. */
const PACKED = "OPENCLAW_PEERS_TEST_TARBALL";

/**
 * The plugin as users get it: the tarball of `npm pack`, and the folder that it unpacks to. It is built first.
 * A gateway cannot load the checkout itself, because its own code lies in that folder's node_modules.
 * All the files of a test run share both, so change neither.
 */
export function packedPlugin(): { tarball: string; folder: string } {
  const tarball = (process.env[PACKED] ??= pack());
  return { tarball, folder: path.join(path.dirname(tarball), "package") };
}

/** For `node --test-global-setup`, which calls this before it starts any test file. */
export function globalSetup(): void {
  packedPlugin();
}

function pack(): string {
  execFileSync(process.execPath, ["scripts/build.ts"], { cwd: checkout });
  const into = throwawayFolder();
  const args = ["pack", "--silent", "--no-update-notifier", "--pack-destination", into];
  const tarball = path.join(into, execFileSync("npm", args, { cwd: checkout, encoding: "utf8" }).trim());
  execFileSync("tar", ["-xzf", tarball, "-C", into]);
  return tarball;
}
