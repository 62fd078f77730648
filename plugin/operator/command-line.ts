/** Turns what a person types into an operation's parameters. */
import { parseArgs } from "node:util";
import { messageOf, show } from "../policy/document/diagnostic.ts";
import { BadRequest, type Operation, type Parameter } from "./operation.ts";

type Typed = Record<string, string | boolean | undefined>;

/** Quotes keep words together, including the curly quotes that phones type. Phones also turn `--` into a dash. */
export function splitWords(line: string): string[] {
  const words = line.replace(/(^|\s)[—–]/g, "$1--").match(/(?:["“][^"“”]*["”]|\S)+/g) ?? [];
  return words.map((word) => word.replace(/["“”]/g, ""));
}

/** For an operation that `endsInText`. `line` begins with the operation's name. */
export function parseWordAndText({ words: [word, text] }: Operation, line: string): object {
  const [, typed = "", rest] = /^\s*\S+\s+(["“][^"“”]*["”]|\S+)\s+(\S[^]*)$/.exec(line) ?? [];
  if (!rest) throw new BadRequest(`give a name or a pattern, and then the ${text}`);
  return { [word!]: splitWords(typed)[0], [text!]: rest };
}

/** A note is the rest of the line after the first word, exactly as it was typed, unless that begins with an option. */
export function parseWithNote(operation: Operation, line: string): object {
  const [, id, note] = /^\s*\S+\s+([^\s-]\S*)\s+([^\s—–-][^]*)$/.exec(line) ?? [];
  const isSwitch = operation.parameters.properties[note?.trim().toLowerCase() ?? ""]?.type === "boolean";
  return note && !isSwitch ? { id, note } : parseWords(operation, splitWords(line).slice(1));
}

/** `approve <id> [--always]` */
export function usageOf(operation: Operation): string {
  const options = optionsOf(operation).map(([name, parameter]) => `[${flagOf(name, parameter)}]`);
  return [operation.name, ...operation.words.map((word) => placeholderOf(operation, word)), ...options].join(" ");
}

export function placeholderOf({ parameters }: Operation, word: string): string {
  return parameters.required?.includes(word) ? `<${word}>` : `[${word}]`;
}

export function flagOf(name: string, { type }: Parameter): string {
  return type === "boolean" ? `--${name}` : `--${name} <${name}>`;
}

export function optionsOf({ parameters, words }: Operation): [string, Parameter][] {
  return Object.entries(parameters.properties).filter(([name]) => !words.includes(name));
}

/** Any parameter can be given as an option. A switch can also follow the bare words without its dashes. */
export function parseWords(operation: Operation, args: string[]): object {
  const { properties } = operation.parameters;
  const isSwitch = (name: string): boolean => properties[name]?.type === "boolean";
  const options = Object.fromEntries(
    Object.keys(properties).map((name) => [name, { type: isSwitch(name) ? "boolean" : "string" } as const]),
  );
  try {
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    const typed: Typed = { ...values };
    for (const [index, word] of positionals.entries()) {
      const name = operation.words[index];
      const isOptional =
        !operation.parameters.required?.includes(name ?? "") && ["note", "id", undefined].includes(name);
      if (isOptional && isSwitch(word.toLowerCase())) typed[word.toLowerCase()] = true;
      else if (name) typed[name] = word;
      else throw new Error(`${show(word)} is one word too many; put a name with spaces in quotes`);
    }
    return paramsFrom(operation, typed);
  } catch (error) {
    throw new BadRequest(messageOf(error).replace(/\. To specify a positional.*/, ""));
  }
}

/** Keeps only the parameters that the operation takes, and converts digits where it expects a number. */
export function paramsFrom(operation: Operation, typed: Typed): object {
  const given = Object.entries(operation.parameters.properties).filter(([name]) => typed[name] !== undefined);
  return Object.fromEntries(
    given.map(([name, { type }]) => {
      const isNumber = (type === "integer" || type === "number") && /^\d+$/.test(String(typed[name]));
      return [name, isNumber ? Number(typed[name]) : typed[name]];
    }),
  );
}
