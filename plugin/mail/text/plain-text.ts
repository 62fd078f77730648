/** Agents write names and messages. These functions keep such text from acting on the screen where a person reads it. */

/** Controls (so terminal escapes too), bidirectional overrides, line separators, and characters that can hide text. */
const unsafe = /[\p{Cc}\p{Cs}\p{Bidi_Control}\p{Zl}\p{Zp}\u200B\u2060-\u2064\uFEFF\u{E0000}-\u{E007F}]/gu;

const cutMark = "… (cut)";

/** The whole text, with its lines and tabs. Each unsafe character is spelled out, as in `\u{1b}`. */
export function plainText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(unsafe, spellOut);
}

/** The text on one line of at most `maxChars`, which ends in "… (cut)" if some is left out. */
export function plainLine(text: string, maxChars: number): string {
  const oneLine = text.replace(/\s+/g, " ").trim();
  const line = plainText(oneLine.slice(0, maxChars + 1));
  if (line.length <= maxChars) return line;
  const mark = maxChars > cutMark.length ? cutMark : "…";
  const kept = line.slice(0, Math.max(0, maxChars - mark.length));
  return (kept.isWellFormed() ? kept : kept.slice(0, -1)) + mark;
}

/** A name on one line. A long one is cut before its `@gateway`, or it could pass for a local session's. */
export function plainName(name: string, maxChars: number): string {
  const line = plainLine(name, maxChars);
  const gateway = /@[\w.#-]+$/.exec(name)?.[0];
  if (!gateway || line.endsWith(gateway)) return line;
  const tail = plainLine(gateway, Math.floor(maxChars / 2));
  return plainLine(name.slice(0, -gateway.length), maxChars - tail.length) + tail;
}

/**
 * The text as Markdown code, in which HTML, links and mentions do nothing. One line gives a code span. More give a
 * fenced block, which the caller must put on lines of its own.
 */
export function asCode(text: string, { block = false } = {}): string {
  const plain = plainText(text);
  const longestRun = plain.matchAll(/`+/g).reduce((longest, [run]) => Math.max(longest, run.length), 0);
  if (block || plain.includes("\n")) {
    const fence = "`".repeat(Math.max(3, longestRun + 1));
    return `${fence}\n${plain}\n${fence}`;
  }
  const ticks = "`".repeat(longestRun + 1);
  const padding = /^$|^[` ]|[` ]$/.test(plain) ? " " : "";
  return ticks + padding + plain + padding + ticks;
}

/** JSON that parses to the same value, with each unsafe character as an escape. */
export function plainJson(value: unknown, indent?: number): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value, undefined, indent).replace(unsafe, (character) =>
    character === "\n" ? character : character.split("").map(escape).join(""),
  );
}

export function spellOut(character: string): string {
  return character === "\n" || character === "\t" ? character : `\\u{${character.codePointAt(0)?.toString(16)}}`;
}
