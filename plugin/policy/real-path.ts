/** Where a path really leads. Marks and the rule for files both go by this. */
import { readlinkSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

export function expandHome(path: string, home = homedir()): string {
  return path.replace(/^~(?=[\\/]|$)/, () => home);
}

/**
 * Follows every link in an absolute path, also where the file does not exist yet, because a write would create it at
 * the link's end. A path that no tool could open either comes back as it is.
 */
export function realPathOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT" || dirname(path) === path) return resolve(path);
  }
  const folder = realPathOf(dirname(path));
  const file = join(folder, basename(path));
  try {
    return realPathOf(resolve(folder, readlinkSync(file)));
  } catch {
    return file;
  }
}
