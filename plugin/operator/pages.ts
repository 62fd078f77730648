/** Cuts a long answer into pages, and makes each page safe to show in a chat. */
import { visibleCode } from "../mail/text/visible-text.ts";

/** The gateway's clients cut a longer reply short. */
export const PAGE_CHARS = 6000;

/** A line whose first letter is of a script that runs from right to left. */
const RIGHT_TO_LEFT = /^[^\p{L}\n]*(?=\p{L})[\u0590-\u08FF\uFB1D-\uFDFF\uFE70-\uFEFC].*/gmu;

/** A page ends with a line if it can, and never inside a character or an escape. */
export function pagesOf(answer: string): string[] {
  const pages: string[] = [];
  let rest = answer;
  while (rest.length > PAGE_CHARS) {
    const most = rest.slice(0, PAGE_CHARS);
    const lineEnd = most.lastIndexOf("\n") + 1;
    const end = lineEnd > PAGE_CHARS / 2 ? lineEnd : most.search(/(?:[\uD800-\uDBFF]|\\(?:u\{?[\da-f]{0,6})?)?$/);
    pages.push(rest.slice(0, end));
    rest = rest.slice(end);
  }
  return [...pages, rest];
}

/** A chat lays code out from left to right, so each line that runs the other way is isolated. */
export function pageAsCode(page: string): string {
  const code = visibleCode(page);
  if (!code.includes("\n")) return code;
  const isolated = code.replace(RIGHT_TO_LEFT, "\u2067$&\u2069");
  // The marks must not push a page of very short lines past what a client shows.
  return isolated.length <= PAGE_CHARS * 1.25 ? isolated : code;
}

/** The length of the stretch of `page` in which `masked` differs from it. */
export function maskedChars(page: string, masked: string): number {
  let [start, end] = [0, 0];
  while (start < page.length && page[start] === masked[start]) start++;
  while (start + end < page.length && page.at(-1 - end) === masked.at(-1 - end)) end++;
  return page.length - start - end;
}
