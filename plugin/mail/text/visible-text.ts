/**
 * Shows a peer's text in a chat, so that a person sees all that the receiver's model would be given.
 * Code keeps Markdown from hiding any of it. The gateway removes its own markers even from code, so a backslash breaks each.
 */
import { asCode, plainText, spellOut } from "./plain-text.ts";

/** Each pattern ends where the backslash goes. */
const MARKERS = new RegExp(
  [
    /<(?=<<(?:begin|end)_)/,
    /<(?=\s*(?:\/\s*)?(?:system-reminder|previous_response|prompt-data|untrusted-text|active_memory))/,
    /⟦(?=openclaw)/,
    /runtime(?=-generated)/,
    /heartbeat(?=_ok)/,
    /delivery(?=: (?:to send a|final assistant|no visible))/,
    // A fence is longer than any run of backticks in it, and a chat cuts a message that grows too long.
    /`{8}(?=`)/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "gi",
);

/** Private characters, which the gateway takes for citation marks, and more invisible ones in a row than an emoji has. */
const UNSEEN = /\p{Co}|\p{Default_Ignorable_Code_Point}{3,}/gu;

/** When a chat splits a long message, it repairs a code block but not a code span. */
const MAX_SPAN_CHARS = 200;

/** For the page and the terminal, where nothing removes the gateway's markers. */
export function spelledOut(text: string): string {
  return plainText(text).replace(UNSEEN, (run) => Array.from(run, spellOut).join(""));
}

/** For a caller that cuts the text into pages. To apply it twice changes nothing more. */
export function visibleText(text: string): string {
  return spelledOut(text).replace(MARKERS, "$&\\");
}

/**
 * The whole text as Markdown code. It may be a block, so the caller must put it on lines of its own.
 * Only the plugin's own commands start with `/peers` in a span.
 */
export function visibleCode(text: string): string {
  const visible = visibleText(text);
  return asCode(visible, { block: visible.length > MAX_SPAN_CHARS || visible.startsWith("/peers") });
}

export interface Preview {
  /** Ready for `visibleCode`, or for a screen that shows plain text. */
  text: string;
  /** How many characters of the whole text come after it. The caller must say so, unless it is 0. */
  omitted: number;
}

/** The beginning of a text, after its blank lines, in at most `maxChars` characters and `maxLines` lines. */
export function previewOf(whole: string, maxChars: number, maxLines = maxChars, show = visibleText): Preview {
  const rest = whole.trim();
  let kept = rest.slice(0, maxChars).split("\n", maxLines).join("\n");
  for (;;) {
    if (kept.length < rest.length && /[\uD800-\uDBFF]$/.test(kept)) kept = kept.slice(0, -1);
    const text = show(kept);
    if (text.length <= maxChars) return { text, omitted: rest.length - kept.length };
    kept = kept.slice(0, Math.floor((kept.length * maxChars) / text.length));
  }
}
