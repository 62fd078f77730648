/** Decides which refusals are stored one by one. The rest of a flood is counted in memory, and the count is logged. */
import { LRUCache } from "lru-cache";
import { backoffMs } from "../backoff.ts";
import type { Host } from "../host.ts";
import type { AuditEntry } from "./audit-table.ts";

/** One sender may have this many refusals of one kind stored at once, and then one more in each `REFILL_MS`. */
export const STORED_REFUSALS = 100;
export const REFILL_MS = 6 * 60_000;

/** The pauses between the counts of one flood. */
const COUNT_PAUSE = { firstMs: 1000, maxMs: 60_000 };
const MAX_ALLOWANCES = 10_000;

export type Refusal = Pick<AuditEntry, "event" | "from" | "reason">;

interface Allowance {
  left: number;
  at: number;
  /** How many counts have been logged since the allowance was last full. */
  counts: number;
}

interface Flood {
  refusal: Refusal;
  count: number;
  since: number;
  pause: number;
}

export class Refusals {
  readonly #host: Pick<Host, "now">;
  readonly #allowances = new LRUCache<string, Allowance>({ max: MAX_ALLOWANCES });
  readonly #floods = new Map<string, Flood>();

  constructor(host: Pick<Host, "now">) {
    this.#host = host;
  }

  /**
   * Says whether to store the refusal, and counts it if not. Each reason has its own allowance, so that a flood of one
   * reason does not hide the others.
   */
  shouldStore({ event, from, reason }: Refusal, sender = from?.id): boolean {
    const key = JSON.stringify([sender, event, reason]);
    const now = this.#host.now();
    const allowance = this.#allowances.get(key) ?? { left: STORED_REFUSALS, at: now, counts: 0 };
    this.#allowances.set(key, allowance);
    allowance.left = Math.min(STORED_REFUSALS, allowance.left + Math.max(0, now - allowance.at) / REFILL_MS);
    allowance.at = now;
    if (allowance.left === STORED_REFUSALS) allowance.counts = 0;
    if (allowance.left >= 1) {
      allowance.left--;
      return true;
    }
    const flood = this.#floods.get(key);
    if (flood) {
      flood.count++;
    } else {
      const pause = backoffMs(++allowance.counts, COUNT_PAUSE);
      this.#floods.set(key, { refusal: { event, from, reason }, count: 1, since: now, pause });
    }
    return false;
  }

  /** Logs the counts that are due, or all of them. If `log` throws, the count is kept for the next call. */
  logCounts(log: (entry: Omit<AuditEntry, "revision">) => void, { all = false } = {}): void {
    for (const [key, { refusal, count, since, pause }] of this.#floods) {
      if (!all && Math.abs(this.#host.now() - since) < pause) continue;
      const detail = `${count} more like it (${refusal.event}) counted and not stored since ${new Date(since).toISOString()}`;
      log({ ...refusal, event: "flood", status: "refused", count, detail });
      this.#floods.delete(key);
    }
  }
}
