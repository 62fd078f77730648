export interface Backoff {
  firstMs: number;
  maxMs: number;
  factor?: number;
}

/** How long to wait before the next try, after this many failures in a row. */
export function backoffMs(failures: number, { firstMs, maxMs, factor = 2 }: Backoff): number {
  return Math.min(firstMs * factor ** (failures - 1), maxMs);
}
