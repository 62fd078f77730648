/** A draft of the gateway layer, with its errors, tests and replay. It lives in this browser tab alone. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { count, grounds } from "../operator/layout.ts";
import type { suggest } from "../operator/operations/suggest.ts";
import type { check, policy } from "../operator/queries/policy.ts";
import { groupOf, type Change } from "../operator/replay/change.ts";
import type { ChangeGroup, Replayed } from "../operator/replay/replay.ts";
import { sectionsOf, summaryOf } from "../operator/replay/report.ts";
import type { Problem } from "./editor.ts";
import { Feed } from "./feed.ts";
import { badge, button, pair, problemOf, quiet, valueOf, when, type Page, type ResultOf } from "./parts.ts";

type Checked = ResultOf<typeof check>;

const PERIODS = { "7d": "the last week", "1d": "the last day", "30d": "the last 30 days", "": "the whole log" };

export type Written = ResultOf<typeof policy>;

export interface Draft {
  /** A draft that nobody has changed follows the policy in force. */
  follow(written: Written): void;
  view(): TemplateResult;
}

export async function openDraft(page: Page, written: Written): Promise<Draft> {
  let checked: { problems: Problem[]; document?: Checked["document"] } | undefined;
  let replayed: Feed<Replayed> | undefined;
  let since = "7d";
  let note = "";
  /** A suggestion has just gone into the draft, and is replayed once that is checked. */
  let wantsReplay = false;
  const { createEditor } = await import("./editor.ts");
  const editor = createEditor(page.memory.get("draft") || written.text, changed, checkText);
  const text = (): string => editor.state.doc.toString();
  const isUntouched = (): boolean => text() === editor.state.toText(written.text).toString();
  const isOutdated = (): boolean => !isUntouched() && page.memory.get("base") !== written.text;
  const write = (insert: string): void =>
    editor.dispatch({ changes: { from: 0, to: editor.state.doc.length, insert } });
  const suggested = new Feed(page, () =>
    page.host.request<ResultOf<typeof suggest>>("peers.suggest", { text: text() }),
  );

  function changed(): void {
    checked = replayed = suggested.value = undefined;
    note = "";
    keep();
    page.draw();
  }

  /** A changed draft is kept with the policy from which it began. */
  function keep(): void {
    if (!page.memory.get("draft")) page.memory.set("base", written.text);
    page.memory.set("draft", isUntouched() ? "" : text());
  }

  function follow(now: Written): void {
    const [wasUntouched, hasChanged] = [isUntouched(), now.text !== written.text];
    written = now;
    if (hasChanged && wasUntouched) write(now.text);
    else keep();
  }

  async function checkText(given: string): Promise<Problem[]> {
    const placed = (severity: Problem["severity"]) => (it: Checked["errors"][number]) =>
      it.file === written.name ? { ...it, severity } : { severity, message: `${it.file}: ${it.message}` };
    const result: NonNullable<typeof checked> = await page.host
      .request<Checked>("peers.check", { text: given, name: written.name })
      .then(
        ({ errors, warnings, document }) => ({
          document,
          problems: [...errors.map(placed("error")), ...warnings.map(placed("warning"))],
        }),
        (error) => ({ problems: [{ severity: "error", message: `it could not be checked: ${problemOf(error)}` }] }),
      );
    if (given === text()) checked = result;
    if (checked?.document) suggested.refresh();
    if (checked?.document && wantsReplay) replay();
    page.draw();
    return result.problems;
  }

  function replay(): void {
    wantsReplay = false;
    const params = { policy: checked!.document, since: since || undefined };
    replayed = new Feed(page, () => page.host.request("peers.replay", params));
    replayed.restart();
  }

  function choosePeriod(event: Event): void {
    [since, replayed] = [valueOf(event), undefined];
    page.draw();
  }

  async function copy(): Promise<void> {
    note = await navigator.clipboard.writeText(text()).then(() => "The draft is copied.", problemOf);
    page.draw();
  }

  function download(): void {
    const href = URL.createObjectURL(new Blob([text()]));
    Object.assign(document.createElement("a"), { href, download: written.name }).click();
    URL.revokeObjectURL(href);
  }

  function findings(): unknown {
    if (!checked) return quiet("Checking…");
    const { rules = [], tests = [] } = checked.document ?? {};
    const valid = html`<p>
      ${badge("valid", "ok")} ${count(rules.length, "rule")}, ${count(tests.length, "test")} passed
    </p>`;
    const problem = ({ severity, line, message }: Problem): unknown =>
      html`<p>${badge(severity)} ${line ? `Line ${line}: ` : ""}${plainText(message)}</p>`;
    return [checked.document ? valid : nothing, checked.problems.map(problem)];
  }

  const period = ([value, label]: [string, string]): unknown =>
    html`<option value=${value} .selected=${value === since}>${label}</option>`;

  function suggestions({ suggestions: all }: ResultOf<typeof suggest>): TemplateResult {
    const take = (draft: string): void => {
      [wantsReplay, since] = [true, "30d"];
      write(draft);
    };
    if (all.length === 0) return quiet("A rule is suggested here once you have approved the same thing three times.");
    return html`<ul class="peers-cards">
      ${all.map(
        ({ why, draft }) =>
          html`<li class="peers-exchange">
            <div>${why}</div>
            ${button("Add to the draft", () => take(draft))}
          </li>`,
      )}
    </ul>`;
  }

  const view = (): TemplateResult =>
    html`<div class="peers-columns">
      <div>
        <h2>Draft of the gateway layer</h2>
        ${quiet(plainText(written.place))}
        ${isOutdated() ? html`<p class="peers-problem" data-tone="warning">The policy has changed since you began this draft.</p>` : nothing}
        ${editor.dom}
        <div class="peers-form">
          ${button("Copy", copy)} ${button("Download", download)}
          ${button("Start again", () => write(written.text), { off: isUntouched() })}
          <p role="status">${note}</p>
        </div>
        <div class="peers-steps">
          ${written.steps.map((step) => [quiet(plainText(step.text)), step.command ? html`<pre .textContent=${step.command}></pre>` : nothing])}
        </div>
      </div>
      <div>
        <h2>Errors and tests</h2>
        <div class="peers-findings" aria-live="polite">${findings()}</div>
        <h2>Suggestions</h2>
        ${checked?.document ? suggested.view(suggestions) : quiet("They need a valid draft.")}
        <h2>Replay</h2>
        <div class="peers-form">
          <label
            >Traffic of
            <select @change=${choosePeriod}>
              ${Object.entries(PERIODS).map(period)}
            </select></label
          >
          ${button("Replay", replay, { off: !checked?.document, style: "peers-main" })}
        </div>
        <div aria-live="polite">
          ${replayed?.view((result) => report(page, result)) ?? quiet("See which real messages the draft would change.")}
        </div>
      </div>
    </div>`;

  return { follow, view };
}

function report(page: Page, result: Replayed): unknown {
  const byGroup = Map.groupBy(result.changed, groupOf);
  const change = ({ at, id = "", preview }: Change): unknown =>
    html`<li><span class="peers-quiet">${when(page, at)}</span> <bdi>${preview ?? plainText(id)}</bdi></li>`;
  const item = (group: ChangeGroup): unknown =>
    html`<li>
      <p>${group.count} × ${pair(group)}: ${badge(group.was)} becomes ${badge(group.now)}</p>
      ${quiet(`By ${grounds(group)}`)}
      <ul class="peers-changes" tabindex="0" aria-label="The changed messages">
        ${byGroup.get(groupOf(group))?.map(change)}
      </ul>
    </li>`;
  return [
    summaryOf(result).map((line) => html`<p>${line}</p>`),
    sectionsOf(result).map(
      ([title, groups]) =>
        html`<h3>${title}</h3>
          <ul class="peers-cards">
            ${groups.map(item)}
          </ul>`,
    ),
  ];
}
