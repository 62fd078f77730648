/** Samples, and the rows of the table that they become. */

export interface Row {
  work: string;
  plugin: string;
  beside?: string;
  result?: string;
  goal?: string;
  met?: boolean;
}

/** Measures once, and gives the figure. */
export type Side = (round: number) => number | Promise<number>;

/** Each round runs every side and starts with another, so that a drift in the machine's speed meets all alike. */
export async function interleave<Name extends string>(
  sides: Record<Name, Side>,
  { rounds, warmUp = 0 }: { rounds: number; warmUp?: number },
): Promise<Record<Name, number[]>> {
  const names = Object.keys(sides) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const place of names.keys()) {
      const name = names[(round + place) % names.length]!;
      const sample = await sides[name](round);
      if (round >= warmUp) samples[name].push(sample);
    }
  }
  return samples;
}

export function millisecondsOf(work: () => unknown): number {
  const start = performance.now();
  work();
  return performance.now() - start;
}

export const median = (samples: number[]): number => quantile(samples, 0.5);

/** These two compare round by round. */
export const ratios = (a: number[], b: number[]): number[] => a.map((sample, round) => sample / b[round]!);
export const differences = (a: number[], b: number[]): number[] => a.map((sample, round) => sample - b[round]!);

/** A row for times that were taken in turns with those of another side. `goal` is the highest ratio that meets it. */
export function compared(work: string, own: number[], [name, other]: [string, number[]], goal?: number): Row {
  const cost = ratios(own, other);
  const row = { work, plugin: time(own), beside: `${name} ${time(other)}`, result: spread(cost, "×") };
  return goal === undefined ? row : { ...row, goal: `at most ${goal} ×`, met: median(cost) <= goal };
}

/** The median, and in brackets the first and third quartile. */
export function spread(samples: number[], unit: string): string {
  return `${short(median(samples))} ${unit} (${short(quantile(samples, 0.25))} to ${short(quantile(samples, 0.75))})`;
}

/** As `spread`, for milliseconds, in the unit that suits them. */
export function time(samples: number[]): string {
  const size = Math.abs(median(samples));
  const [unit, factor] = size < 0.1 ? ["µs", 1000] : size < 2000 ? ["ms", 1] : ["s", 0.001];
  return spread(
    samples.map((sample) => sample * factor),
    unit,
  );
}

export function short(value: number): string {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

/** In Markdown, with its columns lined up. */
export function table(rows: Row[]): string {
  const verdict = (met?: boolean) => (met === undefined ? "" : met ? "met" : "**missed**");
  const head = ["Work", "Plugin", "Beside", "Result", "Goal", "Verdict"];
  const body = rows.map((row) => [row.work, row.plugin, row.beside, row.result, row.goal, verdict(row.met)]);
  const widths = head.map((title, column) =>
    Math.max(title.length, ...body.map((cells) => cells[column]?.length ?? 0)),
  );
  return [head, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell = "", column) => cell.padEnd(widths[column]!)).join(" | ")} |`)
    .join("\n");
}

export function quantile(samples: number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)]!, sorted[Math.ceil(place)]!];
  return below + (above - below) * (place % 1);
}
