/** Memory and the data in the store must level off. Each check gives the two sizes that it compared. */
import type { Sample } from "./run.ts";

const HEAP_NOISE_BYTES = 1e6;

/** Compares the peaks of the two halves of the run's last part, in which nothing restarts. */
export function checkHeap(samples: Sample[]): string {
  const sizes = samples.filter(({ restarts }) => !restarts).map(({ heapBytes }) => heapBytes);
  const earlier = Math.max(...sizes.splice(0, sizes.length / 2));
  return compare("memory", earlier, Math.max(...sizes), earlier + HEAP_NOISE_BYTES);
}

/**
 * The store swells while the clock moves too slowly for pruning to keep up, but it must come down again. So the lowest
 * size of the last third is compared with the lower quartile of the first. Steady growth would make it seven times that.
 */
export function checkStore(samples: Sample[]): string {
  const sizes = samples.map(({ storeBytes }) => storeBytes);
  const third = Math.ceil(sizes.length / 3);
  const usual = sizes.slice(0, third).sort((a, b) => a - b)[Math.floor(third / 4)]!;
  return compare("the store", usual, Math.min(...sizes.slice(-third)), usual * 2);
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

function compare(what: string, earlier: number, later: number, limit: number): string {
  const sizes = `${megabytes(earlier)}, then ${megabytes(later)}`;
  if (later > limit) throw new Error(`${what} keeps growing: ${sizes}`);
  return sizes;
}
