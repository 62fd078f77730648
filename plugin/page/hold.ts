/** One held message or call, as a person reads it before deciding. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { spelledOut } from "../mail/text/visible-text.ts";
import { alwaysAllowsCalls, rememberDoes, taskGrantLabel } from "../operator/always-allow.ts";
import { ASKERS, grounds, oneLine, span } from "../operator/layout.ts";
import { storyOf } from "../operator/mark-story.ts";
import type { HeldAction, HeldMessage } from "../operator/operations/held.ts";
import { named, pair, quiet } from "./parts.ts";

export type Hold = HeldMessage & Partial<HeldAction>;

/** `now` is the gateway's time. `cause` is the whole message that led to a call. */
export function holdInFull(hold: Hold, now: number, ended?: string, cause?: string): TemplateResult {
  const { id, author, tool, text, cut, expiresAt, description, detail, marks = [], message } = hold;
  const expiry = expiresAt ? `expires in ${span(expiresAt - now)}` : "does not expire";
  const reason = hold.classReason ?? (detail ? undefined : hold.why);
  const why = reason ? `It is held because ${reason}.` : detail;
  const { request, powers, sessions = [], remember = [], agents } = hold;
  return html`<article>
    ${request?.text ? quiet(`${ASKERS[request.by]} asked: "${plainText(request.text)}"`) : nothing}
    <h3>${pair(hold)} ${tool ? html`calls <code>${plainText(tool)}</code>` : nothing}</h3>
    ${quiet(html`Held by ${grounds(hold)} · ${ended ?? expiry} · <code>${id}</code>`)}
    ${author ? quiet(html`Its sub-agent ${named(author)} wrote it.`) : nothing}
    ${hold.subagent ? quiet(html`The sub-agent ${named(hold.subagent)} makes this call.`) : nothing}
    ${[description, why].map((line) => (line ? quiet(plainText(line)) : nothing))}
    ${marks.map((mark) => quiet(`Marked ${storyOf(mark)}`))}
    ${powers && !ended ? quiet(`${taskGrantLabel(powers)} ${alwaysAllowsCalls(powers, sessions.map(oneLine))}`) : nothing}
    ${agents && remember.length > 0 && !ended ? quiet(`Remember ${rememberDoes(remember, agents.from.map(oneLine), oneLine(agents.to))}`) : nothing}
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
