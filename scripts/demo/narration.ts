import { styleText } from "node:util";

const COLOURS = { delivered: "green", held: "yellow", refused: "red" } as const;

/** Prints a dot a second until the work is done. */
export async function waiting<T>(what: string, work: Promise<T>): Promise<T> {
  const started = performance.now();
  process.stdout.write(`${what} `);
  const dots = setInterval(() => process.stdout.write("."), 1000);
  try {
    return await work;
  } finally {
    clearInterval(dots);
    console.log(` ${Math.round((performance.now() - started) / 1000)} s`);
  }
}

export function scene(title: string): void {
  console.log(`\n${styleText("bold", title)}`);
}

export function line(text: string): void {
  console.log(`  ${text}`);
}

export function quotation(text: string): void {
  console.log(`\n${text.replace(/^/gm, `    ${styleText("yellow", "│")} `)}\n`);
}

/** A receipt as the gateway gave it: `held (class)`. */
export function verdict({ status, reason, rule }: { status: string; reason: string; rule?: string }): string {
  const colour = COLOURS[status as keyof typeof COLOURS] ?? "cyan";
  return `${styleText(colour, status)} (${rule ? `${reason} ${rule}` : reason})`;
}
