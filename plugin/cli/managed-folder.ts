import { managedIn, type Source } from "../policy/sources.ts";

/** A folder that is named on the command line, as one managed layer. If it holds none, the name is a mistake. */
export function managedFolder(folder: string): Source {
  return (watch) => {
    const found = managedIn(folder, watch);
    if (found.origins.length > 0) return found;
    throw new Error(`${folder} has no managed.* file, and none in managed.d; name a file`);
  };
}
