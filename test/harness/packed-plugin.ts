import { execFileSync } from "node:child_process";
import path from "node:path";
import { throwawayFolder } from "./throwaway.ts";

export const checkout = path.join(import.meta.dirname, "../..");

let packed: { tarball: string; folder: string } | undefined;

/**
 * The plugin as users get it: the tarball of `npm pack`, and the folder that it unpacks to. It is built first.
 * A gateway cannot load the checkout itself, because its own code lies in that folder's node_modules.
 */
export function packedPlugin(): { tarball: string; folder: string } {
  if (packed) return packed;
  execFileSync(process.execPath, ["scripts/build.ts"], { cwd: checkout });
  const into = throwawayFolder();
  const pack = ["pack", "--silent", "--no-update-notifier", "--pack-destination", into];
  const tarball = path.join(into, execFileSync("npm", pack, { cwd: checkout, encoding: "utf8" }).trim());
  execFileSync("tar", ["-xzf", tarball, "-C", into]);
  return (packed = { tarball, folder: path.join(into, "package") });
}
