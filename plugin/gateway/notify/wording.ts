/** Phrases that cards, posts and notices share. All can be shown as Markdown. */
import type { Address, Message } from "../../mail/message.ts";
import { asCode, plainName } from "../../mail/text/plain-text.ts";
import { visibleText } from "../../mail/text/visible-text.ts";
import { alwaysAllowsCalls } from "../../operator/always-allow.ts";
import { whyByClass } from "../../operator/class-reason.ts";
import { ASKERS, count } from "../../operator/layout.ts";
import type { Asked } from "../../operator/lookup.ts";
import { NEEDS_REAL_SESSION } from "../../policy/inbound.ts";
import { isUntrusted, marksOfParty } from "../../policy/session.ts";
import { mask } from "../sessions/mask.ts";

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
  // A span that starts so is taken for one of the plugin's own commands.
  const inert = visible.replace(/^\s*(?=\/peers)/, "\\");
  const code = asCode(plainName(inert, maxChars));
  // A run of backticks needs a longer run on either side of it.
  return code.length <= maxChars + 4 ? code : asCode(plainName(inert, Math.floor(maxChars / 3)));
}

/** The ids of rules and the names of layers are left to `show`. */
export function whyHeld({ reason, layer, sender, call, detail = "" }: Message): string {
  if (call && detail && reason !== "cannot-confine") return quote(asClause(detail), MAX_DETAIL_CHARS);
  if (call?.confined) return call.confined.why ?? "the policy confines this work";
  if (reason === "cannot-confine") return `it cannot be confined: ${quote(detail, 140)}`;
  if (reason === "class") return whyByClass(sender);
  if (detail === NEEDS_REAL_SESSION) return detail;
  if (reason === "rule")
    return isUntrusted(marksOfParty(sender)) ? "its sender has read untrusted text" : "a rule of the policy holds it";
  if (reason === "leaves-machine") return "it would leave this machine";
  if (reason === "policy-invalid") {
    return layer ? `the ${layer} policy has an error` : "the plugin cannot apply the policy; `/peers status` says why";
  }
  if (!layer) return "the gateway's communication setting asks for approval";
  return "the receiver is set to hold its mail";
}

function asClause(sentence: string): string {
  return sentence.replace(/^[A-Z](?=[a-z]* )/, (letter) => letter.toLowerCase()).replace(/\.$/, "");
}

/** The first line of an approval. It is empty if the request is not kept. */
export function askedFor(request: Asked | undefined, mask: (text: string) => string, maxChars: number): string[] {
  const asker = request?.by === "owner" ? "You" : ASKERS[request?.by ?? "stranger"];
  return request?.text?.trim() ? [`${asker} asked: ${quote(mask(request.text), maxChars)}`] : [];
}

/** Says what "Always allow" would do. `others` is the number of other holds that it would deliver. `button` is the label of the choice for a call, which also covers the sessions in `later`. */
export function alwaysAllowDoes(
  { sender, call }: Message,
  others: number,
  button = "Always allow",
  later: Address[] = [],
): string {
  const offer = call?.confined?.offer;
  if (offer)
    return `${button} ${alwaysAllowsCalls(
      offer.powers,
      [...offer.sessions, ...later].map(({ name }) => quote(mask(name))),
    )}`;
  const now = others > 0 ? `${count(others, "other held message")} and ` : "";
  return `Always allow also delivers ${now}all later ones from this ${sender.kind === "cron" ? "job" : "sender"} to this receiver.`;
}
