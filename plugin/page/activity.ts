/** The log as exchanges. It is read when a person asks, so that nothing moves while they read. */
import { html, nothing, type TemplateResult } from "lit-html";
import { REASONS } from "../mail/message.ts";
import { plainText } from "../mail/text/plain-text.ts";
import { grounds } from "../operator/layout.ts";
import type { activity, Exchange } from "../operator/queries/activity.ts";
import { Feed } from "./feed.ts";
import { badge, button, pair, quiet, valueOf, when, type Page, type ResultOf, type View } from "./parts.ts";

type Part = Exchange["parts"][number];

export function activityView(page: Page): View {
  const typed = { session: "", id: "", status: "", since: "", until: "" };
  let filters = {};
  /** Where each page after the first begins, up to the one that is shown. */
  let cursors: number[] = [];
  const feed = new Feed(page, () =>
    page.host.request<ResultOf<typeof activity>>("peers.activity", { ...filters, before: cursors.at(-1) }),
  );

  function turnTo(next: number[]): void {
    cursors = next;
    feed.restart();
  }

  function search(event?: Event): void {
    event?.preventDefault();
    const given = Object.entries(typed).filter(([, value]) => value.trim());
    const isTime = (name: string): boolean => name === "since" || name === "until";
    filters = Object.fromEntries(given.map(([name, value]) => [name, isTime(name) ? Date.parse(value) : value]));
    turnTo([]);
  }

  const keep = (name: keyof typeof typed) => (event: Event) => (typed[name] = valueOf(event));
  const field = (label: string, name: keyof typeof typed, type = "search"): TemplateResult =>
    html`<label>${label} <input type=${type} .value=${typed[name]} @input=${keep(name)} /></label>`;

  function step({
    at,
    status,
    reason,
    by,
    detail,
    description,
    outcome,
    observed = [],
    ...rest
  }: Part["steps"][number]): unknown {
    const approved = reason === "approved" && status === "queued";
    const why = reason === status || reason === "approved" ? "" : grounds({ reason, ...rest });
    const notes = [by && `by ${by}`, why, description, detail];
    const trials = observed.map((trial) => `if enforced, ${trial.inbound} (${grounds(trial)})`);
    return html`<li>
      <span class="peers-quiet">${when(page, at)}</span> ${status ? badge(approved ? "approved" : status) : nothing}
      ${outcome ? badge(outcome) : nothing} ${plainText([...notes, ...trials].filter(Boolean).join(" · "))}
    </li>`;
  }

  function part({ answer, preview, steps }: Part): TemplateResult {
    const { event, id } = steps[0]!;
    return html`<div class="peers-part">
      <p>
        ${event !== "message" ? badge(event, "none") : answer ? badge("answer", "none") : nothing} ${pair(steps[0]!)}
        ${id ? html`<code class="peers-quiet">${plainText(id)}</code>` : nothing}
      </p>
      ${preview ? html`<pre .textContent=${preview}></pre>` : nothing}
      <ul>
        ${steps.map(step)}
      </ul>
    </div>`;
  }

  function list({ exchanges }: ResultOf<typeof activity>): TemplateResult {
    if (exchanges.length === 0) return quiet("Nothing in the log matches.");
    return html`<ul class="peers-cards">
      ${exchanges.map(({ parts }) => html`<li class="peers-exchange">${parts.map(part)}</li>`)}
    </ul>`;
  }

  function view(): TemplateResult {
    const older = feed.value?.cursor;
    const option = (status: string): unknown => html`<option .selected=${status === typed.status}>${status}</option>`;
    return html`<form class="peers-form" @submit=${search}>
        ${field("Session or agent", "session")} ${field("Message id", "id")}
        <label
          >Status
          <select @change=${keep("status")}>
            <option value="">any</option>
            ${Object.keys(REASONS).map(option)}
          </select></label
        >
        ${field("Since", "since", "datetime-local")} ${field("Until", "until", "datetime-local")}
        <button class="btn btn--sm peers-main">Search</button>
      </form>
      <div class="peers-form">
        ${button("Newer", () => turnTo(cursors.slice(0, -1)), { off: cursors.length === 0 })}
        ${button("Older", () => turnTo([...cursors, older!]), { off: older === undefined })}
        ${button("Refresh", feed.restart)} ${quiet(`Page ${cursors.length + 1}`)}
      </div>
      ${feed.view(list)}`;
  }

  return { open: search, view };
}
