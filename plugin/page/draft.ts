/** A draft of the gateway layer, with its errors, tests and replay. It lives in this browser tab alone. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import { count, grounds } from "../operator/layout.ts";
import type { check } from "../operator/queries/policy.ts";
import type { ChangeGroup, Replayed } from "../operator/replay/replay.ts";
import { sectionsOf, summaryOf } from "../operator/replay/report.ts";
import type { Problem } from "./editor.ts";
import { Feed } from "./feed.ts";
import { badge, button, pair, problemOf, quiet, valueOf, type Page, type ResultOf } from "./parts.ts";

type Checked = ResultOf<typeof check>;

const PERIODS = { "7d": "the last week", "1d": "the last day", "30d": "the last 30 days", "": "the whole log" };

/** Gives the function that draws it. */
export async function openDraft(page: Page, name: string, start: string): Promise<() => TemplateResult> {
  let checked: { problems: Problem[]; document?: Checked["document"] } | undefined;
  let replayed: Feed<Replayed> | undefined;
  let since = "7d";
  let note = "";
  const { createEditor } = await import("./editor.ts");
  const editor = createEditor(start, changed, checkText);
  const text = (): string => editor.state.doc.toString();

  function changed(): void {
    checked = replayed = undefined;
    note = "";
    page.draw();
  }

  async function checkText(given: string): Promise<Problem[]> {
    const placed = (severity: Problem["severity"]) => (it: Checked["errors"][number]) =>
      it.file === name ? { ...it, severity } : { severity, message: `${it.file}: ${it.message}` };
    const result: NonNullable<typeof checked> = await page.host
      .request<Checked>("peers.check", { text: given, name })
      .then(
        ({ errors, warnings, document }) => ({
          document,
          problems: [...errors.map(placed("error")), ...warnings.map(placed("warning"))],
        }),
        (error) => ({ problems: [{ severity: "error", message: `it could not be checked: ${problemOf(error)}` }] }),
      );
    if (given === text()) checked = result;
    page.draw();
    return result.problems;
  }

  function replay(): void {
    const params = { policy: checked!.document, since: since || undefined };
    replayed = new Feed(page, () => page.host.request("peers.replay", params));
    replayed.restart();
  }

  async function copy(): Promise<void> {
    note = await navigator.clipboard.writeText(text()).then(() => "The draft is copied.", problemOf);
    page.draw();
  }

  function download(): void {
    const href = URL.createObjectURL(new Blob([text()]));
    Object.assign(document.createElement("a"), { href, download: name }).click();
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

  return () =>
    html`<div class="peers-columns">
      <div>
        <h2>Draft of the gateway layer</h2>
        ${editor.dom}
        <div class="peers-form">
          ${button("Copy", copy)} ${button("Download", download)}
          <p role="status">${note}</p>
        </div>
        ${quiet("The page does not write the policy. To put the draft in force, save it as your policy file.")}
      </div>
      <div>
        <h2>Errors and tests</h2>
        <div class="peers-findings" aria-live="polite">${findings()}</div>
        <h2>Replay</h2>
        <div class="peers-form">
          <label
            >Traffic of
            <select @change=${(event: Event) => (since = valueOf(event))}>
              ${Object.entries(PERIODS).map(period)}
            </select></label
          >
          ${button("Replay", replay, { off: !checked?.document, style: "peers-main" })}
        </div>
        <div aria-live="polite">
          ${replayed?.view(report) ?? quiet("See which real messages the draft would change.")}
        </div>
      </div>
    </div>`;
}

function report(result: Replayed): unknown {
  const item = (group: ChangeGroup): unknown =>
    html`<li>
      <p>${group.count} × ${pair(group)}: ${badge(group.was)} becomes ${badge(group.now)}</p>
      ${quiet(`By ${grounds(group)}${group.id ? `, such as ${plainText(group.id)}` : ""}`)}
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
