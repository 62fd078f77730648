/** `openclaw-peers paths`: who can reach whom, and where text can get to a shell with no person between. */
import { count } from "../operator/layout.ts";
import { exitWith, print, printDiagnostics, printJson, printTable } from "./output.ts";
import { mermaid } from "./survey/mermaid.ts";
import { survey, type Sender, type Survey, type SurveyOptions } from "./survey/survey.ts";

const MAX_NAMES = 6;

export function paths(
  config: string,
  options: Omit<SurveyOptions, "config"> & { json?: boolean; mermaid?: boolean },
): void {
  const result = survey({ ...options, config });
  exitWith(result.errors.length + result.routes.length === 0);
  if (options.json) return printJson({ ...result, mermaid: mermaid(result).join("\n") });
  if (options.mermaid) return mermaid(result).forEach((line) => print(line));

  if (result.senders.length > 0) {
    printReach(result);
    print();
    printRoutes(result);
    print();
    for (const note of result.notes) print(note, "dim");
  }
  printDiagnostics(result);
}

function printReach({ senders }: Survey): void {
  printTable([
    ["SENDER", "CLASS", "DELIVERED TO", "HELD FOR"],
    ...senders.map((sender) => [sender.name, sender.class, some(deliveredBy(sender)), some(sender.held)]),
  ]);
}

function deliveredBy({ delivered, answersOnly }: Sender): string[] {
  const marked = new Set(answersOnly);
  return delivered.map((name) => (marked.has(name) ? `${name} (answers only)` : name));
}

function printRoutes({ routes, errors }: Survey): void {
  if (routes.length === 0) {
    const within = errors.length > 0 ? "In what could be read, no" : "No";
    return print(`${within} prompting agent's text reaches a bypassing one without a person.`, "green");
  }
  print(`${count(routes.length, "route")} to a bypassing agent with no person between:`, "red");
  for (const hops of routes) {
    print();
    print(`  ${[hops[0]!.from, ...hops.map(({ to }) => to)].join(" -> ")}`, "bold");
    printTable(
      hops.map(({ from, to, how, answer, grounds }) => [`${from} -> ${to}`, answer ? "answer" : how, grounds]),
      "    ",
    );
  }
}

function some(names: string[]): string {
  const rest = names.length - MAX_NAMES;
  return rest > 1 ? `${names.slice(0, MAX_NAMES).join(", ")} and ${rest} more` : names.join(", ") || "-";
}
