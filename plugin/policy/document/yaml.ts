import { isAlias, isCollection, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from "yaml";
import type { Node, Pair, YAMLError } from "yaml";
import { messageOf, type Path, type Position } from "./diagnostic.ts";
import { duplicateKey, MAX_NESTING, TOO_DEEP, type Syntax } from "./syntax.ts";

const OPTIONS = {
  // The parser's own search for duplicate keys takes quadratic time.
  uniqueKeys: false,
  merge: true,
  resolveKnownTags: false,
  prettyErrors: false,
  logLevel: "error",
} as const;

/** Past this many, syntax errors only echo the first ones. */
const MAX_SYNTAX_ERRORS = 20;

/** The usual causes of a syntax error, which the parser's own words hide. */
const CAUSES: [RegExp, string][] = [
  [/^ *\t/m, "YAML does not allow a tab as indentation; use spaces"],
  [/\u00a0/, "there is a no-break space here; use a plain space"],
  [/^`/m, "a Markdown fence is not YAML; remove it"],
  [/[:,[-] *\*/, "a value that starts with * needs quotes in YAML"],
  [/^---/, "the file holds more than one document; remove this ---"],
];

export function parseYaml(written: string, maxAliases: number): Syntax {
  const text = written.replace(/\r\n?/g, "\n");
  const lines = new LineCounter();
  const document = parseDocument(text, { ...OPTIONS, lineCounter: lines });
  const at = (offset = 0): Position => ({ line: lines.linePos(offset).line, column: lines.linePos(offset).col });

  const faults = [...document.errors, ...document.warnings].slice(0, MAX_SYNTAX_ERRORS);
  if (faults.length > 0) {
    const byLine = Map.groupBy(faults, ({ pos }) => at(pos[0]).line);
    const firsts = [...byLine.values()].flatMap((group) => group.slice(0, 1));
    return {
      value: undefined,
      errors: firsts.map((fault) => ({ ...at(fault.pos[0]), message: causeOf(fault, text) })),
    };
  }

  const errors: Syntax["errors"] = [];
  const sound = inspect(document.contents, maxAliases, (node, message) =>
    errors.push({ ...at(node.range?.[0]), message }),
  );
  if (!sound) return { value: undefined, errors };
  try {
    const value: unknown = document.toJS({ maxAliasCount: maxAliases + 1 });
    return { value, errors, locate: (path, part) => at(find(document.contents, path, part)?.range?.[0]) };
  } catch (error) {
    return {
      value: undefined,
      errors: [{ message: `its aliases cannot be expanded (${messageOf(error)}); write values out` }],
    };
  }
}

function causeOf({ code, pos: [start, end], message }: YAMLError, text: string): string {
  if (code === "RESOURCE_EXHAUSTION") return TOO_DEEP;
  const nearby = text.slice(text.lastIndexOf("\n", start) + 1, end + 1);
  return CAUSES.find(([sign]) => sign.test(nearby))?.[1] ?? `${message}; check the indentation, quotes and brackets`;
}

/** Reports duplicate keys, and says whether the tree is safe to turn into a value. */
function inspect(root: unknown, maxAliases: number, report: (node: Node, message: string) => void): boolean {
  const anchors = new Set<string>();
  let aliases = 0;
  const fail = (node: Node, message: string) => (report(node, message), false);

  function walk(node: unknown, depth: number): boolean {
    if (!isNode(node)) return true;
    if (isAlias(node)) {
      if (!anchors.has(node.source)) return fail(node, `*${node.source} names no anchor; put a pattern in quotes`);
      return ++aliases <= maxAliases || fail(node, `the file has more than ${maxAliases} aliases; write values out`);
    }
    if (node.anchor) anchors.add(node.anchor);
    if (!isCollection(node)) return true;
    if (depth === MAX_NESTING) return fail(node, TOO_DEEP);
    if (isSeq(node)) return node.items.every((item) => walk(item, depth + 1));
    const keys = new Set<string>();
    return node.items.every((pair) => {
      if (!isScalar(pair.key)) return fail(node, "a key must be plain text");
      if (keys.has(keyOf(pair))) report(pair.key, duplicateKey(keyOf(pair)));
      keys.add(keyOf(pair));
      return walk(pair.value, depth + 1);
    });
  }
  return walk(root, 0);
}

function keyOf(pair: Pair): string {
  return isScalar(pair.key) ? String(pair.key.value) : "";
}

function find(node: unknown, [step, ...rest]: Path, part: "key" | "value"): Node | undefined {
  if (!isNode(node)) return undefined;
  if (step === undefined) return node;
  if (isSeq(node)) return find(node.items[Number(step)], rest, part) ?? node;
  const pair = isMap(node) ? node.items.findLast((item) => keyOf(item) === step) : undefined;
  return find(rest.length === 0 && part === "key" ? pair?.key : pair?.value, rest, part) ?? node;
}
