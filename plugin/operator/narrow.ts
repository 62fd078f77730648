/** Lays results out for a chat on a phone. */
import { oneLine, type Row } from "./layout.ts";

const COLUMNS = 40;

/** In place of a table: each row's first cell on a line of its own, and its other cells below, with their headings. */
export function stacked(rows: Row[]): string[] {
  return rows.flatMap((row) => {
    const [title, ...cells] = Object.entries(row).filter(([, value]) => value !== undefined);
    const pairs = cells.map(([heading, value]) => `${heading}: ${oneLine(String(value))}`);
    return [oneLine(String(title?.[1])), ...fill(pairs, "  ", " · ")];
  });
}

/** Breaks a long line between words. What follows a break is indented, so that a name cannot pass for a new line. */
export function wrap(line: string): string[] {
  if (line.length <= COLUMNS) return [line];
  return fill(line.trim().split(/ +/), /^ */.exec(line)![0], " ");
}

function fill(parts: string[], indent: string, gap: string): string[] {
  const lines: string[] = [];
  for (const part of parts) {
    const last = lines.at(-1);
    if (last === undefined) lines.push(indent + part);
    else if (last.length + gap.length + part.length <= COLUMNS) lines[lines.length - 1] += gap + part;
    else lines.push((indent || "  ") + part);
  }
  return lines;
}

/** Puts each item's lines under its day, and begins the first of them with its time. */
export function byDay<T extends { at: number }>(
  items: T[],
  timeZone: string,
  linesOf: (item: T) => string[],
): string[] {
  const day = new Intl.DateTimeFormat("en-GB", { timeZone, weekday: "short", day: "numeric", month: "short" });
  const time = new Intl.DateTimeFormat("en-GB", { timeZone, timeStyle: "short" });
  return [...Map.groupBy(items, ({ at }) => day.format(at))].flatMap(([date, ofDay]) => [
    `${date} (${timeZone})`,
    ...ofDay.flatMap((item) => linesOf(item).map((line, row) => `${row === 0 ? time.format(item.at) : " "} ${line}`)),
  ]);
}

/** `1 Mar 2026, 09:00 CET` */
export function localTime(at: number, timeZone: string): string {
  const date = { day: "numeric", month: "short", year: "numeric" } as const;
  const time = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" } as const;
  return new Intl.DateTimeFormat("en-GB", { timeZone, ...date, ...time }).format(at);
}

export function fromTo({ fromName, toName }: { fromName?: string; toName?: string }): string {
  return [fromName && oneLine(fromName), toName && `→ ${oneLine(toName)}`].filter(Boolean).join(" ");
}
