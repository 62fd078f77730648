/**
 * Checks a value against a JSON Schema, and words each error for a person. A schema can help with two annotations:
 * `x-what` names the thing ("a scope"), and `x-fix` says what to write. The format `time-span` is a duration.
 */
import { Ajv, type ErrorObject, type Options, type ValidateFunction } from "ajv";
import { parseDuration } from "../duration.ts";
import { fold, listOf } from "../pattern.ts";
import { oneOf, show, suggest, type Path } from "./diagnostic.ts";
import { MAX_MESSAGES } from "./syntax.ts";

export interface Violation {
  path: Path;
  part: "key" | "value";
  message: string;
}

const TYPES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  integer: "a whole number",
  number: "a number",
  object: "a mapping of keys to values",
  string: "text",
};

const QUICK_TO_START: Options = { meta: false, validateSchema: false, inlineRefs: false, code: { optimize: false } };

export class Schema<T> {
  readonly #definition: object;
  #isValid?: ValidateFunction<T>;
  #findErrors?: ValidateFunction<T>;

  /** Nothing is compiled until the first check. */
  constructor(definition: object) {
    this.#definition = definition;
  }

  /** The errors in the value, up to `MAX_MESSAGES`. A choice in another letter case or with stray spaces is corrected in place. */
  check(value: unknown): Violation[] {
    this.#isValid ??= compile<T>(this.#definition, { allErrors: false });
    if (this.#isValid(value)) return [];
    const validate = (this.#findErrors ??= compile<T>(withoutRefs(this.#definition), { allErrors: true }));
    validate(value);
    const corrected = validate.errors?.filter((error) => correctChoice(value, error));
    if (corrected?.length && validate(value)) return [];
    return telling(validate.errors ?? [])
      .slice(0, MAX_MESSAGES)
      .map((error) => describe(error, pathOf(value, error)));
  }
}

function compile<T>(definition: object, { allErrors }: Options): ValidateFunction<T> {
  const formats = { "time-span": (text: string) => parseDuration(text) !== undefined };
  const options = { ...QUICK_TO_START, formats, allErrors, verbose: true, strict: false, strictNumbers: true };
  return new Ajv(options).compile<T>(definition);
}

/**
 * Ajv copies all earlier errors each time that a `$ref` adds some, which takes quadratic time. So each `$ref` is replaced
 * by its definition, which must not refer to itself. The result is slower to compile, so valid values do without it.
 */
function withoutRefs(schema: { definitions?: Record<string, unknown> }): object {
  const resolve = (_: string, part?: { $ref?: string }) =>
    part?.$ref ? schema.definitions?.[part.$ref.replace("#/definitions/", "")] : part;
  return JSON.parse(JSON.stringify(schema, resolve)) as object;
}

function pathOf(root: unknown, error: ErrorObject): Path {
  const path: (string | number)[] = [];
  let value = root;
  for (const escaped of error.instancePath.split("/").slice(1)) {
    const step = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    path.push(Array.isArray(value) ? Number(step) : step);
    value = (value as Record<string, unknown>)[step];
  }
  return path;
}

function correctChoice(root: unknown, error: ErrorObject): boolean {
  const { keyword, data, schema } = error;
  if (keyword !== "enum" || typeof data !== "string") return false;
  const meant = (schema as unknown[]).find((choice) => typeof choice === "string" && fold(choice) === fold(data));
  const path = pathOf(root, error);
  const holder = path.slice(0, -1).reduce((value, step) => Reflect.get(value, step) as object, root as object);
  return meant !== undefined && path.length > 0 && Reflect.set(holder, path.at(-1) ?? "", meant);
}

/** Of the errors from the branches of an `anyOf`, keeps those of the branch that the value was meant for. */
function telling(errors: ErrorObject[]): ErrorObject[] {
  const unions = new Set(errors.filter(isUnion).map((error) => error.instancePath));
  const isMismatch = (error: ErrorObject) =>
    unions.has(error.instancePath) &&
    (error.keyword === "type" || (error.keyword === "enum" && Array.isArray(error.data)));
  const explained = new Set<string>();
  for (const error of errors.filter((each) => !isUnion(each) && !isMismatch(each))) {
    error.instancePath.split("/").forEach((_, index, steps) => explained.add(steps.slice(0, index + 1).join("/")));
  }
  return errors.filter((error) => {
    if (error.keyword === "if") return false;
    if (!isUnion(error) && !isMismatch(error)) return true;
    return !explained.has(error.instancePath) && explained.add(error.instancePath);
  });
}

function isUnion({ keyword }: ErrorObject): boolean {
  return keyword === "anyOf" || keyword === "oneOf";
}

function describe(error: ErrorObject, path: Path): Violation {
  if (error.keyword !== "additionalProperties") return { path, part: "value", message: complaint(error, path) };
  const key = String(error.params.additionalProperty);
  const known = Object.keys((error.parentSchema?.properties ?? {}) as object).filter((name) => name !== "$schema");
  return { path: [...path, key], part: "key", message: `${show(key)} is not a known key; ${suggest(key, known)}` };
}

function complaint({ keyword, params, data, schema, parentSchema, message }: ErrorObject, path: Path): string {
  const name = path.findLast((step) => typeof step === "string") ?? "the document";
  const place = typeof path.at(-1) === "number" ? `an item of ${name}` : `a value for ${name}`;
  const { "x-what": what = path.length > 0 ? place : "a whole document", "x-fix": fix } = parentSchema as Record<
    string,
    string | undefined
  >;
  const wrong = data === null ? `${name} has no value` : `${show(data)} is not ${what}`;
  switch (keyword) {
    case "required":
      return `the key ${show(params.missingProperty)} is missing here; add it`;
    case "enum":
      return `${wrong}; use ${oneOf((schema as unknown[]).map(String))}`;
    case "type": {
      const types = listOf(schema as string | string[]).map((type) => TYPES[type] ?? type);
      return `${wrong}; ${fix ?? `use ${oneOf(types)}`}`;
    }
    case "minimum":
      return `${show(data)} is too small for ${name}; use ${String(schema)} or more`;
    case "maximum":
      return `${show(data)} is too large for ${name}; use ${String(schema)} or less`;
    case "minItems":
      return `the list for ${name} is too short; give it at least ${String(schema)}, or remove the key`;
    default:
      return `${wrong}; ${fix ?? `it ${message}`}`;
  }
}
