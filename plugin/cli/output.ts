/** Output for the commands. Control characters from a file or an argument reach the terminal only as text. */
import { styleText } from "node:util";
import { plainJson } from "../mail/text/plain-text.ts";
import { aligned } from "../operator/layout.ts";
import { formatDiagnostic, messageOf, visible, type Diagnostic } from "../policy/document/diagnostic.ts";

export const EXIT = { ok: 0, problem: 1, wrongUse: 2 } as const;

/** Arguments that make no sense together. */
export class WrongUse extends Error {
  override name = "WrongUse";
}

type Style = Parameters<typeof styleText>[0];

/** Prints one line. Node leaves the style out where the output is no terminal. */
export function print(line = "", style?: Style): void {
  console.log(style ? styleText(style, visible(line)) : visible(line));
}

export function printJson(value: unknown): void {
  console.log(plainJson(value, 2));
}

export function printError(error: unknown): void {
  console.error(`error: ${visible(messageOf(error))}`);
}

export function printDiagnostics({ errors, warnings = [] }: { errors: Diagnostic[]; warnings?: Diagnostic[] }): void {
  for (const error of errors) print(formatDiagnostic(error));
  for (const warning of warnings)
    print(formatDiagnostic({ ...warning, message: `warning: ${warning.message}` }), "yellow");
}

/** Prints rows with their columns lined up. */
export function printTable(rows: string[][], indent = ""): void {
  for (const line of aligned(rows)) print(indent + line);
}

export function exitWith(ok: boolean): void {
  process.exitCode = ok ? EXIT.ok : EXIT.problem;
}
