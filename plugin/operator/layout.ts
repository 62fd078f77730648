/** Lays results out as text, for a terminal or a chat's code block. */
import type { Verdict } from "../mail/message.ts";
import type { Requester } from "../mail/task.ts";
import { plainLine, plainName } from "../mail/text/plain-text.ts";
import { taskGrantLabel } from "./always-allow.ts";

const MAX_CELL_CHARS = 100;
const MAX_SENTENCE_CHARS = 2000;
const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000 };

export type Row = Record<string, string | number | undefined>;

/** Aligned columns under their headings. A column with nothing in it is left out. */
export function table(rows: Row[]): string[] {
  const headings = Object.keys(rows[0] ?? {}).filter((heading) => rows.some((row) => row[heading] !== undefined));
  return aligned([
    headings.map((heading) => heading.toUpperCase()),
    ...rows.map((row) => headings.map((heading) => oneLine(String(row[heading] ?? "-")))),
  ]);
}

export function aligned(lines: string[][]): string[] {
  const widths = (lines[0] ?? []).map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  return lines.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** For a name, which an agent may have written to look like several lines of output. */
export function oneLine(text: string): string {
  return plainName(text, MAX_CELL_CHARS);
}

/** The same for a sentence that may hold names. */
export function sentence(text: string): string {
  return plainLine(text, MAX_SENTENCE_CHARS);
}

/** `class`, `setting in managed`, `rule no-deploys in gateway` */
export function grounds({ reason, layer, rule, confined, inPlace }: Partial<Verdict>): string {
  return [
    confined && "confined by",
    inPlace && "confined in place by",
    reason,
    rule && oneLine(rule),
    layer && `in ${layer}`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** What the choice `always` is called for a hold. */
export function alwaysLabelOf({ powers, alsoReleases }: { powers?: string[]; alsoReleases: number }): string {
  if (powers) return taskGrantLabel(powers);
  return alsoReleases > 0 ? `Always allow, and release ${alsoReleases} more` : "Always allow";
}

export const ASKERS: Record<Requester, string> = { owner: "The owner", job: "A job", stranger: "A stranger" };

/** A length of time in its largest unit, such as `5m`. */
export function span(ms: number): string {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => ms >= size) ?? ["s", 1000];
  return `${Math.max(0, Math.round(ms / size))}${unit}`;
}

export function timestamp(at: number): string {
  return new Date(at).toISOString().replace(/\.\d+/, "");
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

/** Tokens are unknown, and not zero, where the runtime reports none. */
export function costOf(spent: { modelCalls: number; tokens?: number | null; unmetered?: unknown[] | number }): string {
  const { modelCalls, tokens, unmetered = 0 } = spent;
  const isPartial = (Array.isArray(unmetered) ? unmetered.length : unmetered) > 0;
  const used = tokens ? `${isPartial ? "at least " : ""}${tokens.toLocaleString("en")} tokens` : "tokens unknown";
  return `${count(modelCalls, "model call")}, ${used}`;
}
