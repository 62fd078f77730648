import type { PolicyDocument } from "../../schemas/policy.generated.d.ts";
import { fold } from "./pattern.ts";

const ADD_UP = ["rules", "tests", "deny", "sessions", "tools", "paths", "except"];

/** Later values win, key by key; rules, tests, deny lists and a mark's sources add up. */
export function merge<T extends object>(earlier: T, later: T): T {
  const merged = new Map<string, unknown>(Object.entries(earlier));
  for (const [key, value] of Object.entries(later) as [string, unknown][]) {
    const before = merged.get(key);
    if (ADD_UP.includes(key) && Array.isArray(before)) merged.set(key, before.concat(value ?? []));
    else if (isMapping(before) && isMapping(value)) merged.set(key, merge(before, value));
    else if (value !== undefined) merged.set(key, value);
  }
  return Object.fromEntries(merged) as T;
}

function isMapping(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** One document for a whole layer, with agent ids folded and `permissions` spelt as `tools`. */
export function mergeDocuments(documents: PolicyDocument[]): PolicyDocument {
  const merged = documents.map(withFoldedAgents).reduce(merge, {});
  const { permissions } = merged;
  for (const spent of ["$schema", "extends", "omit", "permissions"] as const) delete merged[spent];
  return permissions ? merge(merged, { tools: permissions }) : merged;
}

function withFoldedAgents(document: PolicyDocument): PolicyDocument {
  if (!document.agents) return document;
  return {
    ...document,
    agents: Object.fromEntries(Object.entries(document.agents).map(([id, agent]) => [fold(id), agent])),
  };
}
