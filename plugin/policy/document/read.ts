/** Reads a YAML, JSON5 or JSON document against a schema, with every error at once and each at its place. */
import { extname } from "node:path";
import { formatPath, messageOf, oneOf, type Diagnostic, type Path } from "./diagnostic.ts";
import { parseJson } from "./json.ts";
import type { Schema } from "./schema.ts";
import { MAX_MESSAGES, measure, type Size, type Syntax, type SyntaxLimits } from "./syntax.ts";
import { readText, type FileLimits } from "./text-file.ts";
import { parseYaml } from "./yaml.ts";

export type ReadLimits = FileLimits & SyntaxLimits;

export const TRUSTED_LIMITS: ReadLimits = { maxBytes: 8 * 1024 * 1024, maxAliases: 1000, maxValues: 1_000_000 };
export const UNTRUSTED_LIMITS: ReadLimits = { maxBytes: 64 * 1024, maxAliases: 50, maxValues: 5000, confined: true };

export interface Document<T> {
  /** Set when there are no problems. An empty file gives `{}`. */
  value?: T;
  size?: Size;
  problems: Diagnostic[];
  /** Places a message of the caller's own at a value, or at its key. */
  at: (path: Path, message: string, part?: "key" | "value") => Diagnostic;
}

const PARSERS = new Map<string, (text: string, limits: SyntaxLimits) => Syntax>([
  [".yaml", parseYaml],
  [".yml", parseYaml],
  [".json5", parseJson],
  [".jsonc", parseJson],
  [".json", parseJson],
]);

export function isDocumentName(file: string): boolean {
  return PARSERS.has(extname(file).toLowerCase());
}

/** Never throws: a file that cannot be read is a problem like any other. */
export function readDocument<T>(file: string, schema: Schema<T>, limits = TRUSTED_LIMITS): Document<T> {
  return checked(file, parseFile(file, limits), schema, limits);
}

/** The same for a value that has no text of its own. It is left as it is. */
export function inlineDocument<T>(name: string, value: unknown, schema: Schema<T>): Document<T> {
  return checked(name, { value: structuredClone(value) ?? null, errors: [] }, schema, TRUSTED_LIMITS);
}

/** The same for a text that is in no file yet. Its name tells the format. */
export function textDocument<T>(name: string, text: string, schema: Schema<T>): Document<T> {
  return checked(name, parseFile(name, TRUSTED_LIMITS, text), schema, TRUSTED_LIMITS);
}

function parseFile(file: string, limits: ReadLimits, text?: string): Syntax {
  try {
    const parse = PARSERS.get(extname(file).toLowerCase());
    if (!parse) throw new Error(`the name does not tell the format; end it in ${oneOf([...PARSERS.keys()])}`);
    return parse(text ?? readText(file, limits), limits);
  } catch (error) {
    return { value: undefined, errors: [{ message: messageOf(error) }] };
  }
}

function checked<T>(file: string, syntax: Syntax, schema: Schema<T>, limits: ReadLimits): Document<T> {
  // To find a place takes a search, and the messages past these are never shown.
  let placed = 0;
  const at: Document<T>["at"] = (path, message, part = "value") => ({
    file,
    ...(placed++ < 3 * MAX_MESSAGES && syntax.locate?.(path, part)),
    path: formatPath(path),
    message,
  });
  const problems: Diagnostic[] = syntax.errors.slice(0, MAX_MESSAGES).map((error) => ({ file, ...error }));
  if (syntax.value === undefined) return { problems, at };
  const value = syntax.value ?? {};
  const size = measure(value, limits);
  if ("excess" in size) return { problems: [at([], size.excess)], at };
  for (const { path, message, part } of schema.check(value)) problems.push(at(path, message, part));
  problems.sort((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
  return problems.length > 0 ? { problems, size, at } : { value: value as T, problems, size, at };
}
