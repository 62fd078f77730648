/** Finds the uses of what the pinned gateway marks as deprecated. */
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { runInNewContext } from "node:vm";
import ts from "typescript";
import { checkout } from "./packed-plugin.ts";

interface CompatRecord {
  status: string;
  replacement?: string;
  surfaces: string[];
}

const gateway = path.join(checkout, "node_modules/openclaw");
const read = (file: string) => readFileSync(path.join(gateway, file), "utf8");

/** Each use in plugin/, as `file: name`. `planted` holds the texts of further files, which are not written. */
export function deprecatedUses(planted: Record<string, string>): string[] {
  const { config } = ts.readConfigFile(path.join(checkout, "tsconfig.json"), ts.sys.readFile);
  const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, checkout);
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => planted[path.relative(checkout, file)] ?? ts.sys.readFile(file);
  const files = [...fileNames, ...Object.keys(planted).map((file) => path.join(checkout, file))];
  const program = ts.createProgram(files, options, host);
  const checker = program.getTypeChecker();
  const wordsOf = (file: string) => wordsIn(program.getSourceFile(file)!);
  // What is bound late is named by a mere string, in whichever file.
  const strings = new Set([
    ...deprecatedPaths(),
    ...fileNames.flatMap(wordsOf).flatMap((word) => markedExports(word, checker)),
  ]);
  return files.flatMap((file) => {
    const uses = wordsOf(file).filter(
      (word) => (!ts.isIdentifier(word) && strings.has(word.text)) || meansMarked(word, checker),
    );
    return [...new Set(uses.map(({ text }) => `${path.relative(checkout, file)}: ${text}`))];
  });
}

/** By the gateway's table of module paths, and by its compatibility records, which it does not export. */
function deprecatedPaths(): string[] {
  const rows = read("docs/plugins/sdk-subpaths.md").matchAll(/\| `(plugin-sdk\/[\w-]+)` \| (?:[^|;]*; )?Deprecated /g);
  const source = readdirSync(path.join(gateway, "dist"))
    .filter((file) => /^installed-plugin-index-.*\.mjs$/.test(file))
    .flatMap((file) => read(`dist/${file}`).match(/^\/\/#region src\/plugins\/compat\/[^]*?^\/\/#endregion/gm) ?? []);
  const records: CompatRecord[] = runInNewContext(`${source.join("\n")}\nPLUGIN_COMPAT_RECORDS`);
  // A path that has no replacement yet cannot be avoided.
  const marked = records.filter(
    ({ status, replacement }) => status !== "active" && !replacement?.startsWith("none yet"),
  );
  const paths = marked.flatMap(({ surfaces }) => surfaces).filter((surface) => surface.startsWith("openclaw/"));
  return [...paths, ...Array.from(rows, ([, name]) => `openclaw/${name}`)];
}

/** For a word that is the path of one of the gateway's modules. */
function markedExports(word: Word, checker: ts.TypeChecker): string[] {
  const module = word.text.startsWith("openclaw/") ? checker.getSymbolAtLocation(word) : undefined;
  const exports = module ? checker.getExportsOfModule(module) : [];
  return exports.filter((symbol) => isMarked(symbol, checker)).map(({ name }) => name);
}

function meansMarked(word: Word, checker: ts.TypeChecker): boolean {
  const { parent } = word;
  const isKey = ts.isObjectLiteralExpression(parent.parent) && (parent as ts.PropertyAssignment).name === word;
  const holder = ts.isBindingElement(parent)
    ? checker.getTypeAtLocation(parent.parent)
    : isKey && checker.getContextualType(parent.parent as ts.Expression);
  const property = holder ? holder.getNonNullableType().getProperty(word.text) : undefined;
  return [property, checker.getSymbolAtLocation(word)].some((symbol) => symbol && isMarked(symbol, checker));
}

/** A re-export can bear the mark. A function that has one unmarked overload does not count. */
function isMarked(symbol: ts.Symbol, checker: ts.TypeChecker): boolean {
  const { declarations = [], flags } = symbol;
  if (declarations.length > 0 && declarations.every(bearsMark)) return true;
  const target = flags & ts.SymbolFlags.Alias ? checker.getImmediateAliasedSymbol(symbol) : undefined;
  return target !== undefined && isMarked(target, checker);
}

function bearsMark(declaration: ts.Declaration): boolean {
  const isGateways = declaration.getSourceFile().fileName.includes("/node_modules/openclaw/");
  return isGateways && ts.getJSDocDeprecatedTag(declaration) !== undefined;
}

type Word = ts.Identifier | ts.StringLiteralLike;

function wordsIn(node: ts.Node, words: Word[] = []): Word[] {
  if (ts.isIdentifier(node) || ts.isStringLiteralLike(node)) words.push(node);
  node.forEachChild((child) => void wordsIn(child, words));
  return words;
}
