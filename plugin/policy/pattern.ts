export type Matcher = (folded: string) => boolean;

/** Names and patterns are compared in this form. */
export function fold(name: string): string {
  return name.trim().toLowerCase();
}

export function listOf<T>(value: T | T[] | undefined): T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value];
}

/** Tests folded text against any of the patterns, in which `*` is the only wildcard. */
export function matcher(patterns: readonly string[]): Matcher {
  const folded = patterns.map(fold);
  const [only] = folded;
  if (only !== undefined && folded.length === 1) return only.includes("*") ? wildcard(only) : (text) => text === only;
  const exact = new Set(folded);
  const wild = folded.filter((pattern) => pattern.includes("*")).map(wildcard);
  if (wild.length === 0) return (text) => exact.has(text);
  return (text) => exact.has(text) || wild.some((matches) => matches(text));
}

/** Taking each piece at its first occurrence never loses a match, so there is no backtracking. */
function wildcard(pattern: string): Matcher {
  const [head = "", ...middle] = pattern.split("*");
  const tail = middle.pop() ?? "";
  return (text) => {
    if (!text.startsWith(head) || !text.endsWith(tail)) return false;
    let position = head.length;
    for (const piece of middle) {
      const found = text.indexOf(piece, position);
      if (found < 0) return false;
      position = found + piece.length;
    }
    return position <= text.length - tail.length;
  };
}

/**
 * Paths are compared in this form. Some file systems ignore letter case and the Unicode form, and the gateway's `read`
 * also tries other spaces and apostrophes when it does not find a file. Windows and macOS have second names for every
 * file, which are no links.
 */
export function foldPath(path: string): string {
  return path
    .normalize("NFC")
    .toLowerCase()
    .replaceAll("\\", "/")
    .replace(/^\/\/[?.]\/unc(?=\/)/, "/")
    .replace(/^\/\/[?.]\/|^\/system\/volumes\/data(?=\/)|::\$data$/g, "")
    .replace(/\p{Zs}/gu, " ")
    .replace(/[‘’]/g, "'");
}
