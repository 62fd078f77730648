/**
 * Words a post for one channel, so that its code arrives unaltered and inert. What the channel would alter is shown as
 * another character, and the post says which. The original can always be told from what is shown.
 */
import { asCode } from "../../mail/text/plain-text.ts";
import type { Traits } from "./traits.ts";

const STAND_INS: Record<string, [shown: string, name: string]> = {
  "`": ["ˋ", "a backtick"],
  "\\": ["⧵", "a backslash"],
  "\n": ["⏎", "a line break"],
  "\t": ["⇥", "a tab"],
  " ": ["·", "a space"],
  "://": ["∶//", "a colon"],
};
/** A fenced block or a span, as `asCode` makes them. */
const CODE = /^(`{3,})\n([^]*?)\n\1$|(`+)(?!`)(?: (.*?) |(.*?))\3/gm;
/** One of the plugin's own commands. Nobody else's text that starts with a slash is in a span. */
const COMMAND = /^\/peers(?= |$)/;
const MRKDWN_ESCAPES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

/** With `isExact`, every space counts, as in a command. */
export function wordedFor(traits: Traits, markdown: string, isExact = false): string {
  const { isPlain, isMrkdwn, typingNote } = traits;
  const alters = [...traits.alters, ...(isPlain && isExact ? [" "] : [])];
  const notes = new Set<string>();

  function standIn(text: string): string {
    const taken = `${alters.map((each) => STAND_INS[each]![0][0]).join("")}⟨${isPlain ? "«»" : ""}`;
    const spelled = text.replace(new RegExp(`[${taken}]`, "g"), (character) => {
      notes.add("⟨U+…⟩ is the character with that code.");
      return `⟨U+${character.charCodeAt(0).toString(16).toUpperCase()}⟩`;
    });
    return alters.reduce((result, each) => {
      const [shown, name] = STAND_INS[each]!;
      if (result.includes(each)) notes.add(`${shown[0]} is ${name}.`);
      return result.replaceAll(each, shown);
    }, spelled);
  }

  function code(text: string, isBlock: boolean): string {
    const isCommand = !isBlock && COMMAND.test(text);
    if (isCommand && typingNote) notes.add(typingNote);
    const shown = isCommand ? text.replace(COMMAND, () => traits.command) : alters.length > 0 ? standIn(text) : text;
    return isPlain ? asCode(`«${shown}»`) : asCode(shown, { block: isBlock });
  }

  const prose = (text: string): string => (isMrkdwn ? text.replaceAll("**", "*") : text);
  let [worded, end] = ["", 0];
  for (const { 0: whole, 2: block, 4: padded, 5: span, index } of markdown.matchAll(CODE)) {
    worded += prose(markdown.slice(end, index)) + code((block ?? padded ?? span)!, block !== undefined);
    end = index + whole.length;
  }
  const text = [worded + prose(markdown.slice(end)), [...notes].join(" ")].filter(Boolean).join("\n");
  return isMrkdwn ? text.replace(/[&<>]/g, (character) => MRKDWN_ESCAPES[character]!) : text;
}
