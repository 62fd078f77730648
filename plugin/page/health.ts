/** The findings of `status`. The summary line has a fixed height, so that a new error moves nothing below it. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import type { Finding } from "../operator/finding.ts";
import { count } from "../operator/layout.ts";
import type { status } from "../operator/operations/status.ts";
import { Feed } from "./feed.ts";
import { badge, quiet, type Page, type ResultOf } from "./parts.ts";

export type Status = ResultOf<typeof status>;

const LEVELS = ["error", "warning", "ok"];

export function healthView(page: Page): { status: Feed<Status>; view: () => TemplateResult } {
  const status = new Feed(page, () => page.host.request<Status>("peers.status", {}), 3000);

  function summary(): [tone: string, text: string] {
    if (!page.host.connection.connected) return ["error", "Not connected. What is shown may be out of date."];
    if (status.error) return ["error", `Health could not be read: ${status.error}`];
    if (!status.value) return ["none", "Health: checking…"];
    const { error: errors, warning = [] } = Object.groupBy(status.value.findings, ({ level }) => level);
    if (errors) return ["error", `${count(errors.length, "error")}: ${plainText(errors[0]!.text)}`];
    return ["none", `Health: no errors, ${count(warning.length, "warning")}`];
  }

  function view(): TemplateResult {
    const [tone, text] = summary();
    const findings = status.value?.findings.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
    return html`<details class="peers-health">
      <summary data-tone=${tone}><span aria-live="polite">${text}</span></summary>
      <ul class="peers-cards">
        ${findings?.map(item)}
      </ul>
    </details>`;
  }

  return { status, view };
}

function item({ level, part, text, fix }: Finding): TemplateResult {
  return html`<li>
    <p>${badge(level)} <b>${part}:</b> ${plainText(text)}</p>
    ${fix ? quiet(`Fix: ${plainText(fix)}`) : nothing}
  </li>`;
}
