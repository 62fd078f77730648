const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|weeks?)$/, 604_800_000],
];

/** Milliseconds for `90s`, `5 min` or `1h30m`, Infinity for `never`, and nothing for other text or a bare number. */
export function parseDuration(text: string): number | undefined {
  const clean = text.trim().toLowerCase();
  if (clean === "never") return Infinity;
  let total = 0;
  let read = 0;
  for (const [part, amount, unit = ""] of clean.matchAll(/(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy)) {
    total += Number(amount) * (UNITS.find(([names]) => names.test(unit))?.[1] ?? NaN);
    read += part.length;
  }
  return read > 0 && read === clean.length && Number.isSafeInteger(Math.round(total)) ? Math.round(total) : undefined;
}

/** The same for text that a schema has already checked. */
export function milliseconds(text: string): number {
  const parsed = parseDuration(text);
  if (parsed === undefined) throw new Error(`${JSON.stringify(text)} is not a duration`);
  return parsed;
}
