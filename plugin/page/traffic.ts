/** The latest messages, each as it stands now. */
import { html, nothing, type TemplateResult } from "lit-html";
import { grounds } from "../operator/layout.ts";
import type { log, LogEntry } from "../operator/operations/log.ts";
import { Feed } from "./feed.ts";
import { badge, frame, named, quiet, type Page, type ResultOf, type Section } from "./section.ts";

const MESSAGES = 15;
/** A message has an entry for each of its moves. */
const ENTRIES = 4 * MESSAGES;

export function trafficSection(page: Page): Section {
  const feed = new Feed(page, () => page.host.request<ResultOf<typeof log>>("peers.log", { limit: ENTRIES }), 1000);
  const clock = new Intl.DateTimeFormat(page.host.locale, { dateStyle: "short", timeStyle: "short" });

  function item(newestFirst: LogEntry[]): TemplateResult {
    const latest = newestFirst[0]!;
    const { at, from, fromName = "", to, toName = "", status = "", preview } = latest;
    const by = newestFirst.find((entry) => entry.by)?.by;
    return html`<li>
      <p>${badge(status)} ${named(fromName, from)} → ${named(toName, to)}</p>
      <p class="peers-quiet">${clock.format(at)} · ${grounds(latest)}${by ? ` by ${by}` : ""}</p>
      ${preview ? html`<p class="peers-preview" dir="auto">${preview}</p>` : nothing}
    </li>`;
  }

  function list({ entries }: ResultOf<typeof log>): TemplateResult {
    const moves = entries.filter(({ event }) => event === "message").reverse();
    if (moves.length === 0) return quiet("No messages yet. Ask one session to message another.");
    const messages = [...Map.groupBy(moves, ({ id }) => id).values()];
    return html`<ul>
      ${messages.slice(0, MESSAGES).map(item)}
    </ul>`;
  }

  return { refresh: feed.refresh, view: () => frame("traffic", "Recent traffic", feed.view(list)) };
}
