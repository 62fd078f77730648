/**
 * How a tool call is shown to the person who decides it, on every surface. Each argument is `name: value`, and the value
 * stands as the tool will get it, with no quoting. Brackets after the name say what is needed to read it back exactly.
 */
import { previewOf } from "./visible-text.ts";

export interface ShownCall {
  /** All that says what the call acts on and how. A surface that cannot show this unaltered must not offer Approve. */
  essentials: string;
  /** The essentials, and then the text that the call puts into files. */
  text: string;
}

export interface Excerpt {
  /** Ready for `visibleCode`. */
  text: string;
  /** How many characters come after it. */
  omitted: number;
  isMasked: boolean;
  /** For a call, it has the essentials whole and unaltered, and masks nothing. */
  mayApprove: boolean;
}

export type Mask = (text: string, maxChars?: number) => string;

type Argument = [name: string, value: string];

/** By tool, the arguments that are only the text of a file. Every other argument is essential, even an unknown one. */
const FILE_TEXT = new Map([
  ["write", /^content$/],
  ["edit", /^(?:edits\[\d+\]\.)?(?:oldText|newText|old_string|new_string)$/],
  ["apply_patch", /^(?:input|command)$/],
]);

/** These come first. */
const TARGET = /^(?:command|code|url)|path|file/i;
const PATCH_HEADER = /^\*\*\* (Add File|Delete File|Update File|Move to): (.*)$/s;

/** Each part of a list or an object repeats its name, so one with a longer name is shown as JSON. */
const MAX_PREFIX_CHARS = 60;

/** Characters that show as nothing, pass for a space or a line break, or reorder the text around them. */
const INVISIBLE = /(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
/** Nobody can see these either, and a space after a backslash changes what a shell runs. */
const EDGE_SPACE = /^[ \t]|[ \t](?=\n|$)/g;

/** A run of characters in which a shell finds no command, path or further word; or the body of a private key. */
const WORD = /(?<=PRIVATE KEY-----)[\w\n+/=…]+?(?=-----END)|[\w.+=*…@%^!#,:-]+/g;
/** Longer than any excerpt by more than a private key, so that a credential which an excerpt cuts is still recognized. */
const MASKED_CHARS = 5000;

export function showCall(tool: string, args: object): ShownCall {
  const all = Object.entries(withoutAlias(args)).flatMap(([key, value]) => flatten(nameOf("", key), value));
  const isFileText = ([name]: Argument): boolean => FILE_TEXT.get(tool)?.test(name) ?? false;
  const files = all.filter(isFileText);
  const targets = tool === "apply_patch" ? files.flatMap(([, patch]) => filesIn(patch)) : [];
  const rank = ([name, value]: Argument): number => (value.includes("\n") ? 2 : TARGET.test(name) ? 0 : 1);
  const others = all.filter((each) => !isFileText(each)).sort((a, b) => rank(a) - rank(b));
  const essentials = [...targets, ...others].map((each) => lineOf(each, [INVISIBLE, EDGE_SPACE]));
  const text = [...essentials, ...files.map((each) => lineOf(each, [INVISIBLE]))].join("\n");
  return { essentials: essentials.join("\n"), text: text || "(no arguments)" };
}

/** The same for a stored call, whose text is its arguments as JSON until that is pruned. */
export function showStoredCall(tool: string, json: string): ShownCall {
  return json ? showCall(tool, JSON.parse(json) as object) : { essentials: "", text: "" };
}

/** The beginning of a call, for a post or a card. Credentials are masked only if that hides nothing but plain words. */
export function excerptOf(call: ShownCall, room: { chars: number; lines: number }, mask: Mask): Excerpt {
  const beginning = call.text.slice(0, MASKED_CHARS);
  const masked = mask(beginning, MASKED_CHARS);
  const plain = previewOf(call.text, room.chars, room.lines);
  const shown = hidesOnlyWords(beginning, masked) ? previewOf(masked, room.chars, room.lines) : plain;
  const isMasked = shown.text !== plain.text;
  const mayApprove = !isMasked && shown.text.startsWith(call.essentials.trimEnd());
  return { text: shown.text, omitted: plain.omitted, isMasked, mayApprove };
}

/** False if masking has hidden something that a shell would act on, such as the `$(…)` in `KEY="$(…)"`. */
export function hidesOnlyWords(text: string, masked: string): boolean {
  return text.replace(WORD, "w") === masked.replace(WORD, "w");
}

/** The same for the part of a message that a post or a card can show. */
export function isFairlyMasked(text: string, mask: Mask): boolean {
  const beginning = text.trim().slice(0, MASKED_CHARS);
  return hidesOnlyWords(beginning, mask(beginning, MASKED_CHARS));
}

/** The gateway gives a Code Mode script under both names. */
function withoutAlias(args: object): object {
  const { code, command, ...rest } = args as Record<string, unknown>;
  return typeof code === "string" && code === command ? { command, ...rest, code: "(the same as command)" } : args;
}

function flatten(name: string, value: unknown): Argument[] {
  if (typeof value === "string") return [[name, value]];
  if (value === undefined) return [];
  const parts = typeof value === "object" && value && name.length <= MAX_PREFIX_CHARS ? Object.entries(value) : [];
  if (parts.length === 0) return [[name, JSON.stringify(value)]];
  return parts.flatMap(([key, part]) => flatten(Array.isArray(value) ? `${name}[${key}]` : nameOf(name, key), part));
}

function nameOf(parent: string, key: string): string {
  if (/^[\w-]+$/.test(key)) return parent ? `${parent}.${key}` : key;
  return `${parent}[${JSON.stringify(key).replace(INVISIBLE, escape)}]`;
}

/** Every line that the gateway could read as a header counts, wherever it stands in the patch. */
export function filesIn(patch: string): Argument[] {
  return patch.split("\n").flatMap((line): Argument[] => {
    const [, action, path] = PATCH_HEADER.exec(line.trim()) ?? [];
    return action ? [[action.toLowerCase(), path!]] : [];
  });
}

/** The count of lines keeps a line of a value from passing for another argument. */
function lineOf([name, value]: Argument, unseen: RegExp[]): string {
  if (value === "") return `${name} (empty)`;
  const isEscaped = unseen.some((pattern) => value.search(pattern) >= 0);
  const shown = isEscaped ? [/\\(?=u\{)/g, ...unseen].reduce((text, each) => text.replace(each, escape), value) : value;
  const lines = value.split("\n").length;
  const notes = [lines > 1 && `${lines} lines`, isEscaped && "with \\u{…} for unseen characters"].filter(Boolean);
  return `${name}${notes.length > 0 ? ` (${notes.join(", ")})` : ""}:${lines > 1 ? "\n" : " "}${shown}`;
}

function escape(character: string): string {
  return `\\u{${character.codePointAt(0)!.toString(16)}}`;
}
