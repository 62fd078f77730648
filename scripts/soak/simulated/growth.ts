/** Memory and the store's size must level off. */
import type { Sample } from "./run.ts";

/** The second half may exceed the first by a tenth, or by this much where that is more. */
const SLACK_BYTES = 512 * 1024;

/** Compares the halves of the run's last part, in which nothing restarts. Gives each half's peak. */
export function checkLevel(samples: Sample[], measure: "heapBytes" | "storeBytes"): string {
  const sizes = samples.filter(({ restarts }) => !restarts).map((sample) => sample[measure]);
  const earlier = Math.max(...sizes.slice(0, sizes.length / 2));
  const later = Math.max(...sizes.slice(sizes.length / 2));
  const peaks = `${megabytes(earlier)}, then ${megabytes(later)}`;
  if (later > earlier + Math.max(earlier / 10, SLACK_BYTES)) throw new Error(`${measure} keeps growing: ${peaks}`);
  return peaks;
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}
