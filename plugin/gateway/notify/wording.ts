/** Phrases that cards, posts and notices share. All can be shown as Markdown. */
import type { Message } from "../../mail/message.ts";
import { asCode, plainName } from "../../mail/text/plain-text.ts";
import { visibleText } from "../../mail/text/visible-text.ts";
import { alwaysAllowsCalls } from "../../operator/always-allow.ts";
import { whyByClass } from "../../operator/class-reason.ts";
import { count } from "../../operator/layout.ts";

const MAX_NAME_CHARS = 40;
const MAX_DETAIL_CHARS = 240;

/** A card would spell these characters out, and the gateway would then reject the text as too long. */
const invisible = /[\p{Cf}\u115F\u1160\u3164\uFFA0]/gu;

/** An agent's words as one line of code, at most four characters longer than `maxChars`. */
export function quote(text: string, maxChars = MAX_NAME_CHARS): string {
  const visible = visibleText(text.replace(/\s+/g, " ").slice(0, 1000)).replace(
    invisible,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  const code = asCode(plainName(visible, maxChars));
  // A run of backticks needs a longer run on either side of it.
  return code.length <= maxChars + 4 ? code : asCode(plainName(visible, Math.floor(maxChars / 3)));
}

export function whyHeld({ reason, rule, layer, sender, call, detail = "" }: Message): string {
  const where = layer ? ` in the ${layer} layer` : "";
  if (call && detail && reason !== "cannot-confine") return quote(asClause(detail), MAX_DETAIL_CHARS);
  if (call?.confined) {
    const cause = `${rule ? `rule ${quote(rule)}` : "the policy"} confines the message that led`;
    return `${cause} ${call.confined.subagent ? `the sub-agent ${quote(call.confined.subagent)} ` : ""}to this call`;
  }
  if (reason === "cannot-confine") return `it cannot be confined: ${quote(detail, 140)}`;
  if (reason === "class") return whyByClass(sender);
  if (reason === "rule") return `rule ${quote(rule ?? "")}${where} holds it`;
  if (reason === "leaves-machine") return "it would leave this machine";
  if (reason === "policy-invalid") {
    return layer ? `the policy has an error${where}` : "the plugin cannot apply the policy; `/peers status` says why";
  }
  if (!layer) return "the gateway's communication setting asks for approval";
  return `the receiver is set to hold its mail${where}`;
}

function asClause(sentence: string): string {
  return sentence.replace(/^[A-Z](?=[a-z]* )/, (letter) => letter.toLowerCase()).replace(/\.$/, "");
}

/** Says what "Always allow" would do. `others` is the number of other holds that it would deliver. `button` is the label of the choice for a call. */
export function alwaysAllowDoes({ sender, call }: Message, others: number, button = "Always allow"): string {
  if (call) return `${button} ${alwaysAllowsCalls(call.confined?.rest?.powers ?? [])}`;
  const now = others > 0 ? `${count(others, "other held message")} and ` : "";
  return `Always allow also delivers ${now}all later ones from this ${sender.kind === "cron" ? "job" : "sender"} to this receiver.`;
}
