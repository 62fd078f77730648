/** Phrases that cards and notices share. Both can be shown as Markdown. */
import type { Verdict } from "../../mail/message.ts";
import { asCode, plainName } from "../../mail/text/plain-text.ts";

const MAX_NAME_CHARS = 40;

/** The gateway spells these out on a card, and would then find the text too long. */
const invisible = /[\p{Cf}\u115F\u1160\u3164\uFFA0]/gu;

/** An agent's words as one line of code, at most four characters longer than `maxChars`. */
export function quote(text: string, maxChars = MAX_NAME_CHARS): string {
  const visible = text.replace(invisible, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  const code = asCode(plainName(visible, maxChars));
  // A run of backticks needs a longer run on either side of it.
  return code.length <= maxChars + 4 ? code : asCode(plainName(visible, Math.floor(maxChars / 3)));
}

export function whyHeld({ reason, rule, layer }: Verdict): string {
  const where = layer ? ` in the ${layer} layer` : "";
  if (reason === "class") return "the permission classes of the two sides call for approval";
  if (reason === "rule") return `rule ${quote(rule ?? "")}${where} holds it`;
  if (reason === "leaves-machine") return "it would leave this machine";
  if (reason === "policy-invalid") {
    return layer ? `the policy has an error${where}` : "the plugin cannot apply the policy; `/peers status` says why";
  }
  if (!layer) return "the gateway's communication setting asks for approval";
  return `the receiver is set to hold its mail${where}`;
}
