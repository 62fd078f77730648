/** Reads a gateway's config file. */
import shape from "../../../schemas/gateway-config.schema.json" with { type: "json" };
import type { GatewayConfig } from "../../policy/config/config.ts";
import { formatDiagnostic, type Diagnostic, type Path } from "../../policy/document/diagnostic.ts";
import { readDocument } from "../../policy/document/read.ts";
import { Schema } from "../../policy/document/schema.ts";

/** Where an `$include` could hold something that is read here. */
const READ_HERE = /^(agents|tools|models|mcp|plugins(\.(entries|allow|deny))?$|plugins\.entries\.peers|$)/;

/** Throws if the file cannot be read. `hidden` lists the places where an `$include` hides part of the config. */
export function readConfig(file: string): { config: GatewayConfig; hidden: Diagnostic[] } {
  const document = readDocument(file, new Schema<GatewayConfig>({ type: "object", "x-what": "a gateway's config" }));
  const config = document.value;
  if (!config) throw new Error(formatDiagnostic(document.problems[0]!));
  const includes = takeIncludes(config, []).filter((path) => READ_HERE.test(path.join(".")));
  const [violation] = new Schema(shape).check(config);
  if (violation) throw new Error(formatDiagnostic(document.at(violation.path, violation.message, violation.part)));

  const message = "$include is not followed, so what it holds is not seen; give a file with everything in it";
  return { config, hidden: includes.map((path) => document.at([...path, "$include"], message, "key")) };
}

/** Removes each `$include`, and gives the places where they were. */
function takeIncludes(value: unknown, path: Path): Path[] {
  if (typeof value !== "object" || value === null) return [];
  const here = "$include" in value && delete value.$include ? [path] : [];
  const below = Object.entries(value).flatMap(([key, inner]) =>
    takeIncludes(inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
  return [...here, ...below];
}
