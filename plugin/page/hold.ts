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

interface Known {
  /** How it ended. */
  ended?: string;
  /** The whole message that led to a call. */
  cause?: string;
  /** What the call's session said afterwards. */
  said?: string;
}

/** `now` is the gateway's time. */
export function holdInFull(hold: Hold, now: number, { ended, cause, said }: Known): TemplateResult {
  const { id, author, tool, text, cut, expiresAt, description, detail, marks = [], message } = hold;
  const expiry = hold.lastsOnceShown
    ? `expires ${span(hold.lastsOnceShown)} after a card, a post or a command first shows it`
    : expiresAt
      ? `expires in ${span(expiresAt - now)}`
      : "does not expire";
  const reason = hold.classReason ?? (detail ? undefined : hold.why);
  const why = reason ? `It is held because ${reason}.` : detail;
  const { request, powers, sessions = [], remember = [], agents } = hold;
  const whole = html`<pre
    class=${tool ? "peers-call" : ""}
    .textContent=${spelledOut(text) + (cut ? "… (the rest is not loaded yet)" : "")}
  ></pre>`;
  // A call comes first, so that a phone shows it beside the buttons. A message can be long, so it comes last.
  return html`<article>
    ${request?.text ? quiet(`${ASKERS[request.by]} asked: "${plainText(request.text)}"`) : nothing}
    <h3>${pair(hold)} ${tool ? html`calls <code>${plainText(tool)}</code>` : nothing}</h3>
    ${tool ? whole : nothing}
    ${quiet(html`Held ${span(now - hold.at)} ago by ${grounds(hold)} · ${ended ?? expiry} · <code>${id}</code>`)}
    ${author ? quiet(html`Its sub-agent ${named(author)} wrote it.`) : nothing}
    ${hold.subagent ? quiet(html`The sub-agent ${named(hold.subagent)} makes this call.`) : nothing}
    ${[description, why].map((line) => (line ? quiet(plainText(line)) : nothing))}
    ${marks.map((mark) => quiet(`Marked ${storyOf(mark)}`))}
    ${ended ? nothing : quiet(tool ? "Approve lets this call run once. Deny refuses it for the rest of the task." : "Approve delivers this message. Deny ends it.")}
    ${powers && !ended ? quiet(`${taskGrantLabel(powers)} ${alwaysAllowsCalls(powers, sessions.map(oneLine))}`) : nothing}
    ${agents && remember.length > 0 && !ended ? quiet(`Remember ${rememberDoes(remember, agents.from.map(oneLine), oneLine(agents.to))}`) : nothing}
    ${tool ? nothing : whole}
    ${
      said
        ? html`${quiet("The session then said:")}
            <pre .textContent=${spelledOut(said)}></pre>`
        : nothing
    }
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
