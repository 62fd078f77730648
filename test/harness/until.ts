import { setTimeout as sleep } from "node:timers/promises";

type Truthy<T> = Exclude<T, false | 0 | "" | null | undefined>;

/** Polls until `check` gives something truthy, and returns that. An error thrown by `check` counts as "not yet". */
export async function until<T>(
  check: () => T | Promise<T>,
  { what = String(check), timeoutMs = 60_000, everyMs = 50 } = {},
): Promise<Truthy<T>> {
  const deadline = Date.now() + timeoutMs;
  let last: unknown;
  do {
    const began = performance.now();
    try {
      last = await check();
      if (last) return last as Truthy<T>;
    } catch (error) {
      last = error;
    }
    // A slow check takes time from the server that it waits for, so it is made less often.
    await sleep(everyMs + Math.min(4 * (performance.now() - began), 400));
  } while (Date.now() < deadline);
  throw new Error(`Waited ${timeoutMs / 1000} s for: ${what}\nLast result: ${String(last)}`);
}
