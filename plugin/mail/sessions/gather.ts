/**
 * Reading sessions takes time, and deciding must take none. So each change to mail first gathers its facts, and then
 * decides and commits without awaiting anything. Facts that went out of date in between are gathered again.
 */
import type { Directory, Peer } from "./directory.ts";

const MAX_RETRIES = 10;

/** Gives a session that has been gathered, or nothing if there is no such session. */
export type Sessions = (id: string) => Peer | undefined;

/** `commit` must read the store and the policy itself, since both can change while `gather` runs. */
export async function withFacts<Facts, Result>(
  directory: Directory,
  gather: () => Promise<Facts>,
  commit: (facts: Facts) => Result,
): Promise<Awaited<Result>> {
  const hasChanged = watch(directory);
  for (;;) {
    const facts = await gather();
    if (!hasChanged()) return await commit(facts);
  }
}

/** The same for sessions by id. `ids` is asked again after each read, so `commit` has every session that it names. */
export async function withSessions<Result>(
  directory: Directory,
  ids: () => string[],
  commit: (sessions: Sessions) => Result,
): Promise<Awaited<Result>> {
  const hasChanged = watch(directory);
  const gathered = new Map<string, Peer | undefined>();
  const sessions: Sessions = (id) => {
    if (!gathered.has(id)) throw new Error(`the session ${id} was not gathered`);
    return gathered.get(id);
  };
  for (;;) {
    const missing = [...new Set(ids())].filter((id) => !gathered.has(id));
    if (missing.length === 0) return await commit(sessions);
    await Promise.all(missing.map(async (id) => gathered.set(id, await directory.get(id))));
    if (hasChanged()) gathered.clear();
  }
}

/** Gives a test of whether the sessions have changed since the last test. It throws if they never come to rest. */
function watch(directory: Directory): () => boolean {
  let revision = directory.revision();
  let retries = 0;
  return () => {
    if (revision === directory.revision()) return false;
    if (++retries > MAX_RETRIES) throw new Error("the sessions kept changing while they were being read");
    revision = directory.revision();
    return true;
  };
}
