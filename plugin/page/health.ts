/** The findings of `status`, worst first. */
import { html, nothing, type TemplateResult } from "lit-html";
import { plainText } from "../mail/text/plain-text.ts";
import type { Finding } from "../operator/finding.ts";
import type { status } from "../operator/operations/status.ts";
import { Feed } from "./feed.ts";
import { badge, frame, type Page, type ResultOf, type Section } from "./section.ts";

const LEVELS = ["error", "warning", "ok"];

export function healthSection(page: Page): Section {
  const feed = new Feed(page, () => page.host.request<ResultOf<typeof status>>("peers.status", {}), 5000);
  return { refresh: feed.refresh, view: () => frame("health", "Health", feed.view(list)) };
}

function list({ findings }: ResultOf<typeof status>): TemplateResult {
  return html`<ul>
    ${findings.toSorted((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level)).map(item)}
  </ul>`;
}

function item({ level, part, text, fix }: Finding): TemplateResult {
  return html`<li>
    <p>${badge(level)} <b>${part}:</b> ${plainText(text)}</p>
    ${fix ? html`<p class="peers-quiet">Fix: ${plainText(fix)}</p>` : nothing}
  </li>`;
}
