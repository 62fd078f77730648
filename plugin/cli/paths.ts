/** `openclaw-peers paths`: who can reach whom, and where text can get to a shell with no person between. */
import { aligned, count } from "../operator/layout.ts";
import { describeEdits } from "../policy/remedy/edit.ts";
import { exitWith, print, printDiagnostics, printJson } from "./output.ts";
import { pathsAgainst } from "./paths-against.ts";
import { printRoute } from "./route-text.ts";
import type { AgentPath, Sender } from "./survey/graph.ts";
import { mermaid } from "./survey/mermaid.ts";
import { survey, type Survey, type SurveyOptions } from "./survey/survey.ts";

const MAX_NAMES = 6;
const MAX_WIDTH = 100;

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
    const printWithRemedy = (route: AgentPath): void => {
      printRoute(route);
      const edits = result.remedies[[...result.routes, ...result.untrustedRoutes].indexOf(route)]!;
      const aim = route.at(-1)!.how === "report" ? "close it, hold the spawn" : "close it";
      print(`    To ${aim}: ${describeEdits(edits, config)}.`);
    };
    printReach(result);
    print();
    printRoutes(result, printWithRemedy);
    printUntrustedRoutes(result, printWithRemedy);
    print();
    for (const note of result.notes) print(note, "dim");
  }
  printDiagnostics(result);
}

/** A row's lists go on over several lines if the table would be too wide. */
function printReach({ senders }: Survey): void {
  const confines = senders.some(({ confined }) => confined.length > 0);
  const tableOf = (perLine: number): string[] => {
    const rows = senders.flatMap((one) => {
      const cells = [
        [one.name],
        [one.class],
        ...[deliveredBy(one), one.confined, one.held].map((names) => linesOf(names, perLine)),
      ];
      const length = Math.max(...cells.map((lines) => lines.length));
      return Array.from({ length }, (_, line) => cells.map((lines) => lines[line] ?? ""));
    });
    const table = [["SENDER", "CLASS", "DELIVERED TO", "CONFINED FOR", "HELD FOR"], ...rows];
    const lines = aligned(confines ? table : table.map((row) => row.toSpliced(3, 1)));
    return perLine === 1 || lines.every(({ length }) => length <= MAX_WIDTH) ? lines : tableOf(perLine - 1);
  };
  for (const line of tableOf(MAX_NAMES + 1)) print(line);

  const unknown = senders.filter((one) => one.class === "unknown" && !one.name.startsWith("@"));
  if (unknown.length > 0) print();
  for (const [why, some] of Map.groupBy(unknown, (one) => one.why))
    print(`The class of ${linesOf(some.map(({ name }) => name))[0]} is unknown, because ${why}.`);
  if (unknown.length > 0) print("Such an agent counts as bypassing when it receives, and never when it sends.");
}

function deliveredBy({ delivered, answersOnly }: Sender): string[] {
  const marked = new Set(answersOnly);
  return delivered.map((name) => (marked.has(name) ? `${name} (answers only)` : name));
}

function printRoutes({ routes, errors }: Survey, printOne: (route: AgentPath) => void): void {
  if (routes.length === 0) {
    const within = errors.length > 0 ? "Apart from the errors below, no" : "No";
    return print(`${within} prompting agent's text reaches a bypassing one without a person.`, "green");
  }
  print(`${count(routes.length, "route")} to an agent that runs commands, with no person between:`, "red");
  routes.forEach(printOne);
}

function printUntrustedRoutes({ untrustedRoutes: routes, ok }: Survey, printOne: (route: AgentPath) => void): void {
  if (routes.length === 0) return;
  print();
  const heading = `${count(routes.length, "route")} for a stranger's text, between agents that both run commands:`;
  print(heading, ok ? "yellow" : "red");
  routes.forEach(printOne);
}

function linesOf(names: string[], perLine = MAX_NAMES + 1): string[] {
  const rest = names.length - MAX_NAMES;
  const shown = rest > 1 ? names.slice(0, MAX_NAMES) : names;
  const lines = Map.groupBy(shown, (_, index) => Math.floor(index / perLine)).values();
  const text = [...lines].map((line) => line.join(", ")).join(",\n") || "-";
  return (rest > 1 ? `${text}${perLine > MAX_NAMES ? " " : "\n"}and ${rest} more` : text).split("\n");
}
