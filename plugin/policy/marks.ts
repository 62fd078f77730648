/** Which marks a session has by what it is, and gets by what it calls. The built-in sources are in policies/marks.json. */
import builtIn from "../../policies/marks.json" with { type: "json" };
import type { MarkDocument } from "../../schemas/policy.generated.d.ts";
import { fold, foldPath, matcher, type Matcher } from "./pattern.ts";
import { isListed } from "./powers.ts";
import { expandHome, realPathOf } from "./real-path.ts";
import { compileSelector, type Facts } from "./selector.ts";

/** One layer's sources of one mark. */
export interface MarkSources {
  name: string;
  isSession(facts: Facts): boolean;
  isTool: Matcher;
  isPath: Matcher;
  isExcepted: Matcher;
}

export function compileMarks(marks: Record<string, MarkDocument> = {}): MarkSources[] {
  return Object.entries(marks).map(([name, { sessions = [], tools = [], paths = [], except = [] }]) => {
    const selectors = sessions.map((selector) => compileSelector(selector));
    return {
      name: fold(name),
      isSession: (facts) => selectors.some((matches) => matches(facts)),
      isTool: matcher(tools),
      isPath: matcher(paths.flatMap(spellingsOf)),
      isExcepted: matcher(except),
    };
  });
}

/** Nothing says what an MCP server's tool or an unknown plugin's returns, so it counts as text from outside. */
const BUILT_IN = compileMarks(builtIn).map((sources) => ({
  ...sources,
  isTool: (tool: string) => sources.isTool(tool) || !isListed(tool),
}));

type MarkLayers = readonly { trusted: boolean; marks: MarkSources[] }[];

/** A session whose gateway `tellsMarks` is not untrusted merely because it is on that gateway. */
export function marksOfSession(facts: Facts, layers: MarkLayers, tellsMarks = false): string[] {
  const found: MarkSources[] = [];
  const forBuiltIn = tellsMarks ? { ...facts, gateway: undefined } : facts;
  for (const sources of BUILT_IN) if (sources.isSession(forBuiltIn)) found.push(sources);
  for (const { marks } of layers) for (const sources of marks) if (sources.isSession(facts)) found.push(sources);
  return namesOf(found);
}

/** `paths` are the absolute paths that the call reads. An `except` cannot exempt a tool that a stricter layer names. */
export function marksOfCall(tool: string, paths: string[], layers: MarkLayers): string[] {
  const name = fold(tool);
  const found = paths.flatMap((path) => sourcesIn(layers).filter(({ isPath }) => isPath(foldPath(path))));
  const excepted = new Set<string>();
  for (const { trusted, marks } of [...layers, { trusted: true, marks: BUILT_IN }]) {
    for (const sources of trusted ? marks : []) if (sources.isExcepted(name)) excepted.add(sources.name);
    found.push(...marks.filter((sources) => sources.isTool(name) && !(trusted && excepted.has(sources.name))));
  }
  return namesOf(found);
}

function sourcesIn(layers: MarkLayers): MarkSources[] {
  return [...BUILT_IN, ...layers.flatMap(({ marks }) => marks)];
}

function namesOf(sources: MarkSources[]): string[] {
  const names = sources.map(({ name }) => name);
  return names.length > 1 ? [...new Set(names)].sort() : names;
}

/**
 * A relative pattern matches in any folder, and a folder stands for all that is in it. An absolute one also matches
 * where its links lead when the policy is read.
 */
function spellingsOf(pattern: string): string[] {
  const path = expandHome(pattern.trim())
    .replaceAll("\\", "/")
    .replace(/\/\**$/, "");
  const absolute = /^(\/|\*|[a-z]:)/i.test(path) ? path : `*/${path.replace(/^\.\//, "")}`;
  const wide = absolute.replaceAll("/**/", "/*");
  const real = wide.replace(/^[^*]+(?=\/|$)/, realPathOf);
  return [...new Set([wide, real])].map(foldPath).flatMap((each) => [each, `${each}/*`]);
}
