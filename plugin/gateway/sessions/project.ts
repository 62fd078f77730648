import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import path from "node:path";

/** Names a folder's project: its real path, or for a linked worktree that of the repository's own checkout. */
export function projectOf(root: string): string {
  if (!existsSync(root)) return path.resolve(root);
  const folder = realpathSync(root);
  const shared = sharedGitFolder(folder);
  if (!shared) return folder;
  return path.basename(shared) === ".git" ? path.dirname(shared) : shared;
}

/** A `.git` file is believed only if the repository points back at it, since a session can write one in its own folder. */
function sharedGitFolder(folder: string): string | undefined {
  const marker = path.join(folder, ".git");
  const own = follow(marker);
  if (!own || follow(path.join(own, "gitdir")) !== marker) return undefined;
  const shared = follow(path.join(own, "commondir"));
  return shared && path.dirname(own) === path.join(shared, "worktrees") ? shared : undefined;
}

const MAX_POINTER_BYTES = 4096;

/** Reads one of git's files that hold a path. */
function follow(file: string): string | undefined {
  try {
    const stats = statSync(file);
    if (!stats.isFile() || stats.size > MAX_POINTER_BYTES) return undefined;
    const target = readFileSync(file, "utf8").replace(/^gitdir:/, "");
    return realpathSync(path.resolve(path.dirname(file), target.trim()));
  } catch {
    return undefined;
  }
}
