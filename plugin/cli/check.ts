/** `openclaw-peers check`: reads policy files as the gateway would, and runs their tests. */
import { statSync } from "node:fs";
import { count } from "../operator/layout.ts";
import { checkPolicyFile, checkSource, layerByName } from "../policy/check.ts";
import { agentIdsOf } from "../policy/config/config.ts";
import type { LayerName } from "../policy/policy.ts";
import { managedFolder } from "./managed-folder.ts";
import { whatElse } from "./other-files.ts";
import { exitWith, print, printDiagnostics, printJson } from "./output.ts";
import { readConfig } from "./survey/config.ts";

export function check(files: string[], options: { layer?: LayerName; config?: string; json?: boolean }): void {
  const agents = options.config === undefined ? undefined : agentIdsOf(readConfig(options.config).config);
  const results = files.map((file) => {
    const isFolder = statSync(file, { throwIfNoEntry: false })?.isDirectory();
    const layer = isFolder ? "managed" : (options.layer ?? layerByName(file));
    const checked = isFolder ? checkSource(managedFolder(file), layer, agents) : checkPolicyFile(file, layer, agents);
    const other = checked.errors.length > 0 && !isFolder ? whatElse(file) : undefined;
    const { errors, warnings, document } = other ? { ...checked, errors: [other], warnings: [] } : checked;
    const [rules, tests] = [document?.rules?.length, document?.tests?.length];
    return { file, layer, valid: errors.length === 0, rules: rules ?? 0, tests: tests ?? 0, errors, warnings };
  });
  const valid = results.every((result) => result.valid);
  exitWith(valid);
  if (options.json) return printJson({ valid, files: results });

  for (const { file, layer, valid, rules, tests, errors, warnings } of results) {
    printDiagnostics({ errors, warnings });
    if (valid)
      print(`${file}: a valid ${layer} layer; ${count(rules, "rule")}, ${count(tests, "test")} passed`, "green");
    else print(`${file}: an invalid ${layer} layer; ${count(errors.length, "error")}`, "red");
  }
}
