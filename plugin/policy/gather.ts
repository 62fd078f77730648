/** Reads the documents of one layer, following `extends`. */
import { readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import definition from "../../schemas/policy.schema.json" with { type: "json" };
import { show, suggest, type Diagnostic } from "./document/diagnostic.ts";
import {
  inlineDocument,
  readDocument,
  textDocument,
  TRUSTED_LIMITS,
  UNTRUSTED_LIMITS,
  type Document,
} from "./document/read.ts";
import { Schema } from "./document/schema.ts";
import { fold, listOf } from "./pattern.ts";
import { permitted } from "./permitted.ts";
import type { LayerName } from "./policy.ts";
import type { Origin } from "./sources.ts";
import type { Watch } from "./watch.ts";

export const MAX_EXTENDS_DEPTH = 8;
export const MAX_DOCUMENTS = 256;
/** A layer may be as large as this many files of the largest size. */
const MAX_FULL_FILES = 2;

/** The path works from the bundles too, because they are as deep in the package as this file is. */
const PRESET_FOLDER = fileURLToPath(new URL("../../policies/", import.meta.url));

const policySchema = new Schema<PolicyDocument>(definition);

/** A document that fits the schema, without the keys that its layer ignores. */
export interface Part {
  file: string;
  value: PolicyDocument;
  at: Document<PolicyDocument>["at"];
}

export interface Gathered {
  /** In the order in which they are merged. */
  parts: Part[];
  files: string[];
  problems: Diagnostic[];
  warnings: Diagnostic[];
}

export function gather(layer: LayerName, origins: Origin[], watch: Watch): Gathered {
  const gathered: Gathered = { parts: [], files: [], problems: [], warnings: [] };
  const limits = layer === "project" || layer === "local" ? UNTRUSTED_LIMITS : TRUSTED_LIMITS;
  const read = new Map<string, Document<PolicyDocument>>();
  let visits = 0;
  /** The layer's size so far, counted in files of the largest allowed size. */
  let fullness = 0;

  function open(origin: Origin): Document<PolicyDocument> {
    if ("text" in origin) return textDocument(origin.name, origin.text, policySchema);
    if (!("file" in origin)) return inlineDocument(origin.name, origin.value, policySchema);
    // A file that is extended twice sets its values again, but its rules and tests are there already.
    const known = read.get(resolve(origin.file));
    if (known) return { ...known, problems: [], value: known.value && { ...known.value, rules: [], tests: [] } };
    watch.path(origin.file);
    gathered.files.push(origin.file);
    const document = readDocument(origin.file, policySchema, limits);
    read.set(resolve(origin.file), document);
    return document;
  }

  const mayVisit = (): boolean => ++visits <= MAX_DOCUMENTS && fullness <= MAX_FULL_FILES;

  function visit(origin: Origin, above: string[]): void {
    const { value: written, problems, size, at } = open(origin);
    if (size) fullness += Math.max(size.values / limits.maxValues, size.characters / limits.maxBytes);
    gathered.problems = gathered.problems.concat(problems);
    if (!written) return;
    const value = permitted(written, layer, (path, message) => gathered.warnings.push(at(path, message, "key")));
    const trail = [...above, "file" in origin ? resolve(origin.file) : origin.name];
    listOf(value.extends).forEach((name, index) => {
      if (!mayVisit()) return;
      const target = follow(name.trim(), "file" in origin ? dirname(origin.file) : origin.folder, trail);
      if ("file" in target) visit(target, trail);
      else gathered.problems.push(at(["extends", index], `${show(name)} ${target.problem}`));
    });
    gathered.parts.push({ file: "file" in origin ? origin.file : origin.name, value, at });
  }

  for (const origin of origins) if (mayVisit()) visit(origin, []);
  const refuse = (message: string) => gathered.problems.unshift({ file: gathered.files[0] ?? layer, message });
  if (fullness > MAX_FULL_FILES)
    refuse(`the layer is larger than ${MAX_FULL_FILES} files of the largest size; shorten it`);
  else if (visits > MAX_DOCUMENTS) refuse(`the layer is made of more than ${MAX_DOCUMENTS} documents; join some`);
  return gathered;
}

function follow(name: string, folder: string, trail: string[]): { file: string } | { problem: string } {
  const target = /^preset:/i.test(name) ? preset(fold(name.slice("preset:".length))) : { file: resolve(folder, name) };
  if ("problem" in target) return target;
  if (trail.includes(target.file)) return { problem: "leads back to this file; remove one extends of the cycle" };
  if (trail.length > MAX_EXTENDS_DEPTH)
    return { problem: `is more than ${MAX_EXTENDS_DEPTH} extends deep; flatten them` };
  return target;
}

/** A preset goes by its name, since the gateway runs the plugin from a copy in a temporary folder. */
export function nameOfFile(file: string): string {
  return file.startsWith(PRESET_FOLDER) ? `preset:${basename(file, ".yaml")}` : file;
}

function preset(name: string): { file: string } | { problem: string } {
  const names = readdirSync(PRESET_FOLDER).flatMap((file) => /^(.+)\.yaml$/.exec(file)?.[1] ?? []);
  return names.includes(name)
    ? { file: join(PRESET_FOLDER, `${name}.yaml`) }
    : { problem: `is not a preset; ${suggest(name, names)}` };
}
