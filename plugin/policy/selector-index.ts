import type { SelectorDocument } from "../../schemas/policy.generated.d.ts";
import { fold, listOf } from "./pattern.ts";
import { fieldOf, FIELDS, type Facts, type Field } from "./selector.ts";

/** Text that a field must equal, start with or end with, for a pattern to match it. */
export interface Clue {
  field: Field;
  /** How many characters to take: from the start, from the end if negative, or all if Infinity. */
  length: number;
  text: string;
}

/**
 * Every party that the selector matches has one of these clues. The list is empty if the selector has no fixed text.
 */
export function cluesOf(selector: SelectorDocument = {}): Clue[] {
  for (const field of FIELDS) {
    const clues = listOf(selector[field]).map((pattern) => clueOf(field, fold(pattern)));
    if (clues.length > 0 && clues.every((clue) => clue.text !== "")) return clues;
  }
  return [];
}

function clueOf(field: Field, pattern: string): Clue {
  const pieces = pattern.split("*");
  const [head = "", tail = ""] = [pieces[0], pieces.at(-1)];
  if (pieces.length === 1) return { field, length: Infinity, text: pattern };
  // Every key starts with "agent:", which therefore tells nothing.
  const useHead = head.replace(/^agent:/, "").length >= tail.length;
  return useHead ? { field, length: head.length, text: head } : { field, length: -tail.length, text: tail };
}

/** Files buckets under clues, so that a party finds the few that may concern it with a few map lookups. */
export class SelectorIndex<Bucket> {
  readonly #create: () => Bucket;
  readonly #tables: { field: Field; length: number; buckets: Map<string, Bucket> }[] = [];
  #everyone?: Bucket;

  constructor(create: () => Bucket) {
    this.#create = create;
  }

  bucketsFor(clues: Clue[]): Bucket[] {
    if (clues.length === 0) return [(this.#everyone ??= this.#create())];
    return clues.map(({ field, length, text }) => {
      let table = this.#tables.find((each) => each.field === field && each.length === length);
      if (!table) this.#tables.push((table = { field, length, buckets: new Map() }));
      const bucket = table.buckets.get(text) ?? this.#create();
      table.buckets.set(text, bucket);
      return bucket;
    });
  }

  /** Adds the buckets that may concern this party to `found`. */
  collect(facts: Facts, found: Bucket[]): void {
    if (this.#everyone) found.push(this.#everyone);
    for (const { field, length, buckets } of this.#tables) {
      const value = fieldOf(facts, field);
      if (value === undefined) continue;
      const bucket = buckets.get(
        length === Infinity ? value : length < 0 ? value.slice(length) : value.slice(0, length),
      );
      if (bucket) found.push(bucket);
    }
  }
}
