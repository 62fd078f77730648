import {
  Composer,
  CST,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  YAMLParseError,
  type Document,
  type Node,
  type Pair,
  type YAMLError,
} from "yaml";
import { messageOf, type Path, type Position } from "./diagnostic.ts";
import { duplicateKey, MAX_NESTING, TOO_DEEP, tooManyValues, type Syntax, type SyntaxLimits } from "./syntax.ts";

const OPTIONS = {
  // The parser's own search for duplicate keys takes quadratic time.
  uniqueKeys: false,
  merge: true,
  resolveKnownTags: false,
  prettyErrors: false,
  logLevel: "error",
} as const;

/** The parser keeps an object for each. */
export const MAX_TOKENS = 2_000_000;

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

export function parseYaml(written: string, limits: SyntaxLimits): Syntax {
  const text = written.replace(/\r\n?/g, "\n");
  const lines = new LineCounter();
  const document = compose(text, lines);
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
  const sound = inspect(document.contents, limits, (node, message) => errors.push({ ...at(node.range?.[0]), message }));
  if (!sound) return { value: undefined, errors };
  try {
    const value: unknown = document.toJS({ maxAliasCount: limits.maxAliases + 1 });
    return { value, errors, locate: (path, part) => at(find(document.contents, path, part)?.range?.[0]) };
  } catch (error) {
    return {
      value: undefined,
      errors: [{ message: `its aliases cannot be expanded (${messageOf(error)}); write values out` }],
    };
  }
}

/** The first document, with an error if a second follows. Throws if the text is past a limit. */
function compose(text: string, lines: LineCounter): Document {
  skim(text);
  // One line can have millions of errors, and most of the cost of each is its stack trace.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    const [first, second] = new Composer(OPTIONS).compose(parse(text, lines), true, text.length);
    if (second)
      first!.errors.push(
        new YAMLParseError([second.range[0], second.range[1]], "MULTIPLE_DOCS", "a second document begins here"),
      );
    return first!;
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

/** Throws, before any tree is built, if there are too many tokens or open brackets. */
function skim(text: string): void {
  let [tokens, depth] = [0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === "]" || lexeme === "}") depth--;
    if ((lexeme === "[" || lexeme === "{") && ++depth > MAX_NESTING) throw new Error(TOO_DEEP);
    if (lexeme !== CST.SCALAR && !lexeme.startsWith(" ") && ++tokens > MAX_TOKENS)
      throw new Error(`the file has more than ${MAX_TOKENS} words, marks and lines; shorten it, or write it as JSON`);
  }
}

/** As the library's parser, but it gives up early on text that is too deep or full of errors. */
function* parse(text: string, lines: LineCounter): Generator<CST.Token> {
  const parser = new Parser(lines.addNewLine);
  lines.addNewLine(0);
  let errors = 0;
  for (const lexeme of new Lexer().lex(text)) {
    for (const token of parser.next(lexeme)) {
      yield token;
      if (token.type === "error" && ++errors === MAX_SYNTAX_ERRORS) return;
    }
    // Besides the collections, the stack holds the document and a scalar.
    if (parser.stack.length > MAX_NESTING + 2) throw new Error(TOO_DEEP);
  }
  yield* parser.end();
}

function causeOf({ pos: [start, end], message }: YAMLError, text: string): string {
  const nearby = text.slice(text.lastIndexOf("\n", start) + 1, end + 1);
  return CAUSES.find(([sign]) => sign.test(nearby))?.[1] ?? `${message}; check the indentation, quotes and brackets`;
}

/** Reports duplicate keys, and says whether the tree is safe to turn into a value. */
function inspect(
  root: unknown,
  { maxAliases, maxValues }: SyntaxLimits,
  report: (node: Node, message: string) => void,
): boolean {
  /** How many values each anchor stands for. A merge key copies them all. */
  const anchors = new Map<string, number>();
  let [aliases, values] = [0, 0];
  const fail = (node: Node, message: string) => (report(node, message), false);

  function walk(node: unknown, depth: number): boolean {
    if (!isNode(node)) return true;
    const before = values;
    if (node.anchor) anchors.set(node.anchor, 1);
    values += isAlias(node) ? (anchors.get(node.source) ?? 0) : 1;
    if (values > maxValues) return fail(node, tooManyValues(maxValues));
    const sound = walkInside(node, depth);
    if (node.anchor) anchors.set(node.anchor, values - before);
    return sound;
  }

  function walkInside(node: Node, depth: number): boolean {
    if (isAlias(node)) {
      if (!anchors.has(node.source)) return fail(node, `*${node.source} names no anchor; put a pattern in quotes`);
      return ++aliases <= maxAliases || fail(node, `the file has more than ${maxAliases} aliases; write values out`);
    }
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
