/** What the parsers of the formats have in common. */
import type { Path, Position } from "./diagnostic.ts";

export const MAX_NESTING = 32;
export const TOO_DEEP = `this is nested more than ${MAX_NESTING} levels deep; flatten it`;

export interface Syntax {
  /** Undefined if the text could not be parsed, and null if it holds nothing. */
  value: unknown;
  errors: (Partial<Position> & { message: string })[];
  /** Where a value or its key stands, or else the nearest value around it. */
  locate?(path: Path, part: "key" | "value"): Position | undefined;
}

export function duplicateKey(key: string): string {
  return `the key ${JSON.stringify(key)} is given twice; keep one`;
}

/** Says which limit a value is past, or nothing. What an alias repeats counts each time. */
export function excessOf(root: unknown, maxValues: number): string | undefined {
  const pending: [unknown, number][] = [[root, 0]];
  for (const [value, depth] of pending) {
    if (typeof value !== "object" || value === null) continue;
    if (depth === MAX_NESTING) return TOO_DEEP;
    for (const inner of Object.values(value)) pending.push([inner, depth + 1]);
    if (pending.length > maxValues) return `the document has more than ${maxValues} values; shorten it`;
  }
  return undefined;
}
