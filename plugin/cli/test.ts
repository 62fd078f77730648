/** `openclaw-peers test`: runs fixtures. */
import { formatDiagnostic } from "../policy/document/diagnostic.ts";
import { runFixture, type CaseResult } from "../simulator/fixtures/results.ts";
import { exitWith, print, printJson } from "./output.ts";

const MAX_VALUE_CHARS = 400;

export async function test(files: string[], { json, verbose }: { json?: boolean; verbose?: boolean }): Promise<void> {
  const cases: CaseResult[] = [];
  for (const file of files) {
    for await (const result of runFixture(file)) {
      cases.push(result);
      if (json) continue;
      if (!result.passed) printFailure(result);
      else if (verbose) print(`ok    ${result.name}`, "green");
    }
  }
  const passed = cases.filter((result) => result.passed).length;
  const failed = cases.length - passed;
  if (json) printJson({ passed, failed, cases });
  else print(`${passed} passed, ${failed} failed`, failed > 0 ? "red" : "green");
  exitWith(failed === 0);
}

function printFailure({ name, problems, differences }: CaseResult): void {
  print(`FAIL  ${name}`, "red");
  for (const problem of problems) print(`      ${formatDiagnostic(problem)}`);
  for (const side of differences.length > 0 ? (["expected", "actual"] as const) : []) {
    const fields = differences.map((difference) => `${difference.field}: ${brief(difference[side])}`);
    print(`        ${side.padEnd(8)}  ${fields.join(", ")}`);
  }
  print();
}

function brief(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > MAX_VALUE_CHARS ? `${text.slice(0, MAX_VALUE_CHARS)}…` : text;
}
