/** Memory and the store's size must level off. Each check gives the peaks that it compared. */
import type { Sample } from "./run.ts";

const HEAP_NOISE_BYTES = 1e6;

/** Compares the halves of the run's last part, in which nothing restarts. */
export function checkHeap(samples: Sample[]): string {
  const sizes = samples.filter(({ restarts }) => !restarts).map(({ heapBytes }) => heapBytes);
  return compare("memory", sizes, 1 / 2, (earlier) => earlier + HEAP_NOISE_BYTES);
}

/** The file is as large as its busiest stretch needed, so it creeps. Steady growth would triple it after the first third. */
export function checkStore(samples: Sample[]): string {
  const sizes = samples.map(({ storeBytes }) => storeBytes);
  return compare("the store", sizes, 1 / 3, (earlier) => earlier * 2);
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

function compare(what: string, sizes: number[], share: number, limit: (earlier: number) => number): string {
  const earlier = Math.max(...sizes.slice(0, sizes.length * share));
  const later = Math.max(...sizes.slice(sizes.length * share));
  const peaks = `${megabytes(earlier)}, then ${megabytes(later)}`;
  if (later > limit(earlier)) throw new Error(`${what} keeps growing: ${peaks}`);
  return peaks;
}
