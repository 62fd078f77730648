/** What the parsers of the formats have in common. */
import type { Path, Position } from "./diagnostic.ts";

export const MAX_NESTING = 32;
export const TOO_DEEP = `this is nested more than ${MAX_NESTING} levels deep; flatten it`;

/** A report that is longer than this helps nobody. */
export const MAX_MESSAGES = 100;

export interface SyntaxLimits {
  maxBytes: number;
  maxAliases: number;
  maxValues: number;
}

export interface Size {
  values: number;
  characters: number;
}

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

export function tooManyValues(maxValues: number): string {
  return `the document has more than ${maxValues} values, counting what aliases repeat; shorten it`;
}

/** Says which limit a value is past, or else how large it is. What an alias repeats counts each time. */
export function measure(root: unknown, { maxValues, maxBytes }: SyntaxLimits): Size | { excess: string } {
  const pending: [unknown, number][] = [[root, 0]];
  let characters = 0;
  for (const [value, depth] of pending) {
    if (typeof value === "string") characters += value.length;
    if (typeof value !== "object" || value === null) continue;
    if (depth === MAX_NESTING) return { excess: TOO_DEEP };
    if (!Array.isArray(value)) for (const key of Object.keys(value)) characters += key.length;
    for (const inner of Object.values(value)) pending.push([inner, depth + 1]);
    if (pending.length > maxValues) return { excess: tooManyValues(maxValues) };
  }
  return characters > maxBytes
    ? { excess: `the document has more than ${maxBytes} characters, counting what aliases repeat; shorten it` }
    : { values: pending.length, characters };
}
