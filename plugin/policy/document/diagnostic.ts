import { closest, distance } from "fastest-levenshtein";

/** The keys and indexes that lead to a value in a document. */
export type Path = readonly (string | number)[];

export interface Position {
  line: number;
  column: number;
}

export interface Diagnostic extends Partial<Position> {
  file: string;
  /** Such as `rules[0].inbound`. It stands in for the position in a document that has no text. */
  path?: string;
  /** The value, what is wrong with it, and the likely fix. */
  message: string;
}

/** `ops.yaml:4:22: "reject" is not an inbound value; use accept, hold or refuse` */
export function formatDiagnostic({ file, line, column, path, message }: Diagnostic): string {
  const place = line === undefined ? [file, path].filter(Boolean).join(": ") : `${file}:${line}:${column}`;
  return visible(`${place}: ${message}`);
}

/** With control characters spelt out, so that a terminal shows them and does not obey them. */
export function visible(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, escape);
}

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

/** A value as a message shows it: short, and on one line. */
export function show(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (value === null || value === undefined) return "an empty value";
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  return typeof value === "number" || typeof value === "boolean" ? String(value) : "a mapping";
}

/** `a, b or c` */
export function oneOf(choices: readonly string[]): string {
  return choices.length > 1 ? `${choices.slice(0, -1).join(", ")} or ${choices.at(-1)}` : choices.join("");
}

/** The choice that was probably meant, or else all of them. */
export function suggest(typed: string, choices: readonly string[]): string {
  const word = typed.trim().toLowerCase().slice(0, 60);
  const lowered = choices.map((choice) => choice.toLowerCase());
  const nearest = closest(word, lowered);
  const near = nearest !== undefined && distance(word, nearest) <= Math.max(2, word.length / 4);
  return near ? `did you mean ${choices[lowered.indexOf(nearest)]}?` : `use ${oneOf(choices)}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
