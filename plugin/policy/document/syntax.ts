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

export function isTooDeep(value: unknown, room = MAX_NESTING): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}
