import { resolve } from "node:path";
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import type { Diagnostic } from "./document/diagnostic.ts";
import { MAX_MESSAGES } from "./document/syntax.ts";
import { nameOfFile } from "./gather.ts";
import { unknownAgents } from "./lint.ts";
import { loadLayer } from "./load.ts";
import { overriddenRules } from "./overridden.ts";
import type { LayerName } from "./policy.ts";
import type { Source } from "./sources.ts";
import { Watch } from "./watch.ts";

export interface CheckResult {
  /** What would make the layer invalid, failing tests included. */
  errors: Diagnostic[];
  warnings: Diagnostic[];
  /** Every file that was read, those that it extends too. */
  files: string[];
  /** When there are no errors: the whole layer, merged. Its tests have all passed. */
  document?: PolicyDocument;
}

/** Reads a file just as the gateway would for that layer. */
export function checkPolicyFile(file: string, layer: LayerName = layerByName(file), agents?: string[]): CheckResult {
  return checkSource(() => ({ origins: [{ file }] }), layer, agents);
}

/** The same for a whole layer, such as a managed folder. `agents` are those of the gateway, if they are known. */
export function checkSource(source: Source, layer: LayerName, agents?: string[]): CheckResult {
  const { problems, warnings, parts, files, valid } = loadLayer(layer, source, new Watch());
  const overridden = valid ? overriddenRules(parts, (valid.layer.trial ?? valid.layer).rules) : [];
  const own = parts.filter(({ file }) => nameOfFile(file) === file);
  const strangers = agents ? own.flatMap((part) => unknownAgents(part, agents)) : [];
  return {
    errors: problems,
    warnings: [...warnings, ...overridden, ...strangers].slice(0, MAX_MESSAGES),
    files,
    document: valid?.document,
  };
}

/** The layer that a file of this name and place would be. */
export function layerByName(file: string): LayerName {
  const path = resolve(file).replaceAll("\\", "/");
  if (/\/\.openclaw\/peers\.local\.\w+$/i.test(path)) return "local";
  if (/\/\.openclaw\/peers\.\w+$/i.test(path)) return "project";
  return /\/managed\.(\w+|d\/[^/]+)$/i.test(path) ? "managed" : "gateway";
}
