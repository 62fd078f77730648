/** Takes a model's scaffolding out of its text: reasoning, recalled memories, written-out tool calls, control tokens. */

interface Scaffold {
  start: RegExp;
  /** Where the scaffold ends, given its start and the position after that. Left out if the start is all of it. */
  end?: (text: string, from: number, start: string) => number;
}

const blockNames = [
  "(?:antml:)?(?:think|thinking|thought|antthinking|reasoning)",
  "relevant[-_]memories",
  "(?:minimax:)?tool_calls?",
  "function_calls?",
].join("|");

/** No pattern can run past the start of its own next match, which keeps the work linear. */
const scaffolds: Scaffold[] = [
  { start: new RegExp(`</(?:${blockNames}|invoke)\\s*>`) },
  { start: new RegExp(`<(?:${blockNames}|invoke)(?:\\s[^<>]*)?/>`) },
  { start: new RegExp(`<(?:${blockNames})(?=[\\s>]|$)`), end: endOfBlock },
  { start: /<invoke(?=[\s>]|$)[^<>]*>?/ },
  { start: /<[|｜][^<>\n]*[|｜]>/ },
  { start: /\[(?:Tool Call:|Tool Result\b|Historical context\b)/, end: endOfNote },
];

const anyStart = scaffolds.map(({ start }) => `(${start.source})`).join("|");

/** The text without scaffolding, in time linear in its length. */
export function sanitize(text: string): string {
  const cleaned = replaceScaffolds(text, "");
  // Removal can join the halves of a new tag, as in `<thi<|x|>nk>`. Such tags are replaced by a mark that no tag can
  // span.
  return replaceScaffolds(cleaned, "<…>").trim();
}

function replaceScaffolds(text: string, mark: string): string {
  const starts = new RegExp(anyStart, "gi");
  const kept: string[] = [];
  let position = 0;
  for (let match = starts.exec(text); match; match = starts.exec(text)) {
    kept.push(text.slice(position, match.index));
    const scaffold = scaffolds[match.indexOf(match[0], 1) - 1];
    position = starts.lastIndex = scaffold?.end?.(text, starts.lastIndex, match[0]) ?? starts.lastIndex;
  }
  return [...kept, text.slice(position)].join(mark);
}

/** After the tag that closes the block, counting blocks of the same name within it. A cut-off block takes the rest. */
function endOfBlock(text: string, from: number, start: string): number {
  const name = start.slice(1).replace(/[-_]/, "[-_]");
  return endOfNesting(text, from, new RegExp(`(<${name}>)|</${name}\\s*>`, "gi"));
}

/** After the bracket that closes the note. */
function endOfNote(text: string, from: number): number {
  return endOfNesting(text, from, /(\[)|\]/g);
}

/** `delimiters` captures an opening one, and matches a closing one too. */
function endOfNesting(text: string, from: number, delimiters: RegExp): number {
  delimiters.lastIndex = from;
  for (let depth = 1; depth > 0;) {
    const match = delimiters.exec(text);
    if (!match) return text.length;
    depth += match[1] ? 1 : -1;
  }
  return delimiters.lastIndex;
}
