/** One held message or call, as a person reads it before deciding. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { spelledOut } from "../mail/text/visible-text.ts";
import { alwaysAllowsCalls } from "../operator/always-allow.ts";
import { grounds, span } from "../operator/layout.ts";
import { storyOf } from "../operator/mark-story.ts";
import type { HeldAction, HeldMessage } from "../operator/operations/held.ts";
import { named, pair, quiet } from "./parts.ts";

export type Hold = HeldMessage & Partial<HeldAction>;

/** `now` is the gateway's time. `cause` is the whole message that led to a call. */
export function holdInFull(hold: Hold, now: number, ended?: string, cause?: string): TemplateResult {
  const { id, author, tool, text, cut, expiresAt, description, detail, marks = [], message } = hold;
  const expiry = expiresAt ? `expires in ${span(expiresAt - now)}` : "does not expire";
  const why = hold.classReason ? `It is held because ${hold.classReason}.` : detail;
  return html`<article>
    <h3>${pair(hold)} ${tool ? html`calls <code>${plainText(tool)}</code>` : nothing}</h3>
    ${quiet(html`Held by ${grounds(hold)} · ${ended ?? expiry} · <code>${id}</code>`)}
    ${author ? quiet(html`Its sub-agent ${named(author)} wrote it.`) : nothing}
    ${hold.subagent ? quiet(html`The sub-agent ${named(hold.subagent)} makes this call.`) : nothing}
    ${[description, why].map((line) => (line ? quiet(plainText(line)) : nothing))}
    ${marks.map((mark) => quiet(`Marked ${storyOf(mark)}`))}
    ${hold.powers && !ended ? quiet(`Allow the rest ${alwaysAllowsCalls(hold.powers)}`) : nothing}
    <pre
      class=${tool ? "peers-call" : ""}
      .textContent=${spelledOut(text) + (cut ? "… (the rest is not loaded yet)" : "")}
    ></pre>
    ${
      message
        ? html`${quiet("The message that led to it:")}
            <pre
              .textContent=${cause ? spelledOut(cause) : message.preview.text + (message.preview.omitted > 0 ? "… (cut)" : "")}
            ></pre>`
        : nothing
    }
  </article>`;
}
