/** One task: its heading in a list, and its whole story across its sessions. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainLine, plainText } from "../mail/text/plain-text.ts";
import { spelledOut } from "../mail/text/visible-text.ts";
import { ASKERS, costOf, grounds } from "../operator/layout.ts";
import type { TaskSummary } from "../operator/operations/tasks.ts";
import type { Exchange, Part } from "../operator/queries/activity.ts";
import { badge, button, named, pair, quiet, when, type Page } from "./parts.ts";

/** A task in a list: who asked, and the message that matched, or else the first. */
export function summary(page: Page, { task, parts }: Exchange, showsMatch: boolean): TemplateResult {
  const shown = (showsMatch && parts.find(({ matches }) => matches)) || parts[0]!;
  const last = shown.steps.findLast(({ status }) => status);
  return html`${task ? heading(page, task) : quiet(when(page, shown.steps[0]!.at))}
    ${task?.origin.text ? html`<p class="peers-request" dir="auto">${plainLine(task.origin.text, 300)}</p>` : nothing}
    <p>${kindOf(shown)} ${pair(shown.steps[0]!)} ${last ? badge(last.status!) : nothing}</p>
    ${quiet(html`<bdi>${shown.preview ?? plainLine(shown.steps[0]!.detail ?? "", 200)}</bdi>`)}`;
}

/** `readWhole` fetches a text that came cut. */
export function timeline(
  page: Page,
  { task, parts, cut }: Exchange,
  readWhole: (part: Part) => unknown,
): TemplateResult {
  return html`<ul class="peers-cards peers-timeline">
    ${task ? html`<li>${heading(page, task)} ${request(task)} ${sessions(page, task)}</li>` : nothing}
    ${cut ? html`<li>${quiet("This task is too long to show whole. Here are its start and its last part. Search finds the rest.")}</li>` : nothing}
    ${parts.map((each) => part(page, each, readWhole))}
  </ul>`;
}

function heading(page: Page, task: TaskSummary): TemplateResult {
  const { state, at, origin, stoppedBy } = task;
  const facts = [when(page, at), costOf(task), stoppedBy && `stopped by ${plainText(stoppedBy)}`].filter(Boolean);
  return html`<p>
    ${badge(state)} ${ASKERS[origin.by]} in ${named(origin.sessionName, origin.session)}
    <span class="peers-quiet">${facts.join(" · ")}</span>
  </p>`;
}

function request({ origin }: TaskSummary): unknown {
  return origin.text
    ? html`<pre .textContent=${spelledOut(origin.text)}></pre>`
    : quiet("The request's text is not kept.");
}

/** A script, and a session on another gateway, have no page here. */
function sessions({ host }: Page, task: TaskSummary): TemplateResult {
  const link = (sessionKey: string, index: number): unknown =>
    /^agent:[^@]+$/.test(sessionKey)
      ? button(`Open ${plainLine(task.sessionNames[index]!, 80)}`, () =>
          host.sessions.open({ sessionKey, agentId: sessionKey.split(":")[1] }),
        )
      : nothing;
  return html`<div class="peers-form">${task.sessions.map(link)}</div>`;
}

function part(page: Page, each: Part, readWhole: (part: Part) => unknown): TemplateResult {
  const { text, cut, steps } = each;
  const { id, event } = steps[0]!;
  return html`<li class="peers-part">
    <p>${kindOf(each)} ${pair(steps[0]!)} ${id ? html`<code class="peers-quiet">${plainText(id)}</code>` : nothing}</p>
    ${text ? html`<pre tabindex="0" class=${event === "message" ? "" : "peers-call"} .textContent=${spelledOut(text)}></pre>` : nothing}
    ${cut ? button("Read the rest", () => readWhole(each)) : nothing}
    <ul>
      ${steps.map((one) => step(page, one))}
    </ul>
  </li>`;
}

function kindOf({ answer, steps: [first] }: Part): unknown {
  return first!.event !== "message" ? badge(first!.event, "none") : answer ? badge("answer", "none") : nothing;
}

function step(page: Page, entry: Part["steps"][number]): TemplateResult {
  const { at, event, status, reason, by, detail, description, outcome, observed = [] } = entry;
  const why = reason === status || reason === "approved" ? "" : grounds(entry);
  const trials = observed.map((trial) => `if enforced, ${trial.inbound} (${grounds(trial)})`);
  const word =
    reason !== "approved" ? status : status === "queued" ? "approved" : event === "message" ? status : "let through";
  return html`<li>
    <span class="peers-quiet">${when(page, at)}</span> ${word ? badge(word) : nothing}
    ${outcome ? badge(outcome) : nothing}
    ${plainText([by && `by ${by}`, why, description, detail, ...trials].filter(Boolean).join(" · "))}
  </li>`;
}
