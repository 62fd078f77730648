/** `openclaw-peers paths --against`: the routes that a draft opens and closes. */
import { count } from "../operator/layout.ts";
import { exitWith, print, printDiagnostics, printJson, printTable } from "./output.ts";
import { printRoute } from "./route-text.ts";
import { compare } from "./survey/compare.ts";
import type { SurveyOptions } from "./survey/survey.ts";

export function pathsAgainst(options: SurveyOptions & { json?: boolean }, old: string): void {
  const result = compare(options, old);
  const { ok, opened, closed, changed, errors } = result;
  exitWith(ok);
  if (options.json) return printJson(result);

  printDiagnostics({ errors });
  if (opened.length > 0)
    print(`The draft opens ${count(opened.length, "route")} to an agent that runs commands:`, "red");
  else if (ok) print("The draft opens no route to an agent that runs commands.", "green");
  opened.forEach(printRoute);
  if (closed.length > 0) {
    print();
    print(`It closes ${count(closed.length, "route")}:`);
    closed.forEach(printRoute);
  }
  if (changed.length > 0) {
    print();
    printTable([
      ["SENDER", "RECEIVER", "WAS", "NOW"],
      ...changed.map(({ from, to, was, now }) => [from, to, was, now]),
    ]);
  }
}
