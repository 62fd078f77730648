/** Why a message from one session to another would meet what it meets. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { grounds } from "../operator/layout.ts";
import { storyOf } from "../operator/mark-story.ts";
import type { Explained } from "../operator/operations/explain.ts";
import { badge, named } from "./parts.ts";

type Account = NonNullable<Explained["inbound"]>["receiver"];

export function explanation(explained: Explained): TemplateResult {
  const { from, fromName, to, toName, outcome, reason, detail, inbound, changes } = explained;
  return html`<p>${named(fromName, from)} → ${named(toName, to)} ${badge(outcome)}</p>
    <dl>
      ${entry("Decided by", outcome === reason ? [] : [grounds(explained)])} ${entry("Cause", detail ? [detail] : [])}
      ${entry("Sender", inbound ? [...facts(inbound.sender), ...(explained.senderMarks ?? []).map((mark) => storyOf(mark))] : [])}
      ${entry("Receiver", describe(inbound?.receiver))} ${entry("Its root", describe(inbound?.root))}
      ${entry("To change it", changes)}
    </dl>`;
}

function entry(term: string, lines: string[]): unknown {
  if (lines.length === 0) return nothing;
  return html`<dt>${term}</dt>
    ${lines.map((line) => html`<dd>${plainText(line)}</dd>`)}`;
}

/** Its class, and each layer that has a say. */
function describe(account?: Account): string[] {
  if (!account) return [];
  const layers = account.layers.flatMap(({ layer, value, rules, observing, invalid }) => {
    if (invalid) return `The ${layer} layer is invalid.`;
    const byRule = rules[0]
      ? `, by rule ${rules[0].id}${rules[0].description ? ` (“${rules[0].description}”)` : ""}`
      : "";
    return value ? `The ${layer} layer ${observing ? "only observes, and would say" : "says"} ${value}${byRule}.` : [];
  });
  return [...facts(account), ...layers];
}

function facts(end: Pick<Account, "class" | "why" | "powers" | "marks">): string[] {
  return [
    `${end.class}: ${end.why}`,
    `Powers: ${end.powers.join(", ") || "none"}. Marks: ${end.marks.join(", ") || "none"}.`,
  ];
}
