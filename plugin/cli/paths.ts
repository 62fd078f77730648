/** `openclaw-peers paths`: who can reach whom, and where text can get to a shell with no person between. */
import { count } from "../operator/layout.ts";
import { exitWith, print, printDiagnostics, printJson, printTable } from "./output.ts";
import { pathsAgainst } from "./paths-against.ts";
import { printRoute } from "./route-text.ts";
import type { Sender } from "./survey/graph.ts";
import { mermaid } from "./survey/mermaid.ts";
import { survey, type Survey, type SurveyOptions } from "./survey/survey.ts";

const MAX_NAMES = 6;

export function paths(
  config: string,
  options: Omit<SurveyOptions, "config"> & { json?: boolean; mermaid?: boolean; against?: string },
): void {
  if (options.against !== undefined) return pathsAgainst({ ...options, config }, options.against);
  const result = survey({ ...options, config });
  exitWith(result.ok);
  if (options.json) return printJson({ ...result, mermaid: mermaid(result).join("\n") });
  if (options.mermaid) return mermaid(result).forEach((line) => print(line));

  if (result.senders.length > 0) {
    printReach(result);
    print();
    printRoutes(result);
    printUntrustedRoutes(result);
    print();
    for (const note of result.notes) print(note, "dim");
  }
  printDiagnostics(result);
}

function printReach({ senders }: Survey): void {
  const rows = [
    ["SENDER", "CLASS", "DELIVERED TO", "CONFINED FOR", "HELD FOR"],
    ...senders.map((one) => [one.name, one.class, some(deliveredBy(one)), some(one.confined), some(one.held)]),
  ];
  printTable(senders.some(({ confined }) => confined.length > 0) ? rows : rows.map((row) => row.toSpliced(3, 1)));
}

function deliveredBy({ delivered, answersOnly }: Sender): string[] {
  const marked = new Set(answersOnly);
  return delivered.map((name) => (marked.has(name) ? `${name} (answers only)` : name));
}

function printRoutes({ routes, errors }: Survey): void {
  if (routes.length === 0) {
    const within = errors.length > 0 ? "Apart from the errors below, no" : "No";
    return print(`${within} prompting agent's text reaches a bypassing one without a person.`, "green");
  }
  print(`${count(routes.length, "route")} to an agent that runs commands, with no person between:`, "red");
  routes.forEach(printRoute);
}

function printUntrustedRoutes({ untrustedRoutes: routes, ok }: Survey): void {
  if (routes.length === 0) return;
  print();
  const heading = `${count(routes.length, "route")} for a stranger's text, between agents that both run commands:`;
  print(heading, ok ? "yellow" : "red");
  routes.forEach(printRoute);
  print();
  print("A rule with from: { mark: untrusted } and to: { power: commands } can hold or confine such messages.");
}

function some(names: string[]): string {
  const rest = names.length - MAX_NAMES;
  return rest > 1 ? `${names.slice(0, MAX_NAMES).join(", ")} and ${rest} more` : names.join(", ") || "-";
}
