import { parse, type MemberNode, type Node, type ValueNode } from "@humanwhocodes/momoa";
import { messageOf, type Path, type Position } from "./diagnostic.ts";
import { duplicateKey, MAX_NESTING, TOO_DEEP, tooManyValues, type Syntax, type SyntaxLimits } from "./syntax.ts";

/** A comment, a string, or a mark that opens, closes or parts values. */
const TOKEN = /\/\/.*|\/\*[^]*?(?:\*\/|$)|"[^"\\]*(?:\\[^][^"\\]*)*"?|'[^'\\]*(?:\\[^][^'\\]*)*'?|[[\]{},]/g;

/** JSON is read as JSON5, which allows the comments and trailing commas that people leave in it. */
export function parseJson(text: string, { maxValues }: SyntaxLimits): Syntax {
  if (text.replace(/\/\/.*|\/\*[^]*?(\*\/|$)/g, "").trim() === "") return { value: null, errors: [] };
  const errors: Syntax["errors"] = [];
  try {
    const excess = excessIn(text, maxValues);
    if (excess) return { value: undefined, errors: [{ message: excess }] };
    const { body } = parse(text, { mode: "json5" });
    return { value: valueOf(body, errors), errors, locate: (path, part) => positionOf(find(body, path, part)) };
  } catch (error) {
    if (error instanceof RangeError)
      return {
        value: undefined,
        errors: [{ message: "the file has too many comments or escapes in a row; remove some" }],
      };
    const { line, column } = error as Partial<Position>;
    const message = `${messageOf(error).replace(/\.? \(\d+:\d+\)$/, "")}; look for a missing comma, quote or bracket`;
    return { value: undefined, errors: [{ line, column, message }] };
  }
}

/** The parser builds a whole tree before anything can be counted, so the text is skimmed first. */
function excessIn(text: string, maxValues: number): string | undefined {
  let [depth, commas, collections] = [0, 0, 0];
  for (const [token] of text.matchAll(TOKEN)) {
    const opens = token === "[" || token === "{";
    if (opens && ++depth > MAX_NESTING) return TOO_DEEP;
    if ((opens && ++collections > maxValues) || (token === "," && ++commas > maxValues))
      return tooManyValues(maxValues);
    if (token === "]" || token === "}") depth--;
  }
  return undefined;
}

function valueOf(node: ValueNode, errors: Syntax["errors"]): unknown {
  if (node.type === "Array") return node.elements.map((element) => valueOf(element.value, errors));
  if (node.type === "NaN" || node.type === "Infinity") return Number(node.type);
  if (node.type !== "Object") return "value" in node ? node.value : null;
  const entries = new Map<string, unknown>();
  for (const member of node.members) {
    const key = keyOf(member);
    if (entries.has(key)) errors.push({ ...positionOf(member), message: duplicateKey(key) });
    entries.set(key, valueOf(member.value, errors));
  }
  return Object.fromEntries(entries);
}

function keyOf({ name }: MemberNode): string {
  return name.type === "String" ? name.value : name.name;
}

function positionOf({ loc }: Node): Position {
  return { line: loc.start.line, column: loc.start.column };
}

function find(node: ValueNode, [step, ...rest]: Path, part: "key" | "value"): Node {
  const element = node.type === "Array" ? node.elements[Number(step)] : undefined;
  if (element) return find(element.value, rest, part);
  const member = node.type === "Object" ? node.members.findLast((each) => keyOf(each) === step) : undefined;
  if (!member) return node;
  return rest.length === 0 && part === "key" ? member : find(member.value, rest, part);
}
