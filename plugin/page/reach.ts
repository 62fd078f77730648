/** Who can reach whom, as a grid with senders in rows. Choosing a cell explains it. */
import { html, nothing, type TemplateResult } from "lit-html";
import type { Outcome } from "../operator/operations/reach.ts";
import type { Explained } from "../operator/operations/explain.ts";
import type { reach } from "../operator/operations/reach.ts";
import { explanation } from "./explanation.ts";
import { Feed } from "./feed.ts";
import { frame, named, quiet, type Page, type ResultOf, type Section } from "./section.ts";

type Reach = ResultOf<typeof reach>;
type Session = Reach["sessions"][number];

/** A grid costs the gateway a decision for each cell. */
const REST_MS = 3000;
const MOST_SESSIONS = 40;
const MARKS: Record<Outcome, string> = {
  delivered: "✓",
  confined: "◐",
  held: "‖",
  refused: "✕",
  forwarded: "↗",
  unreachable: "·",
};
const STEPS: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

export function reachSection(page: Page): Section {
  let limit: number | undefined;
  let chosen: { from: string; to: string; feed: Feed<Explained> } | undefined;
  const feed = new Feed(page, () => page.host.request<Reach>("peers.reach", { limit }).then(inOrder), REST_MS);

  function choose(from: string, to: string): void {
    chosen = { from, to, feed: new Feed(page, () => page.host.request("peers.explain", { from, to }), REST_MS) };
    chosen.feed.refresh();
    page.draw();
  }

  function showMore(): void {
    limit = MOST_SESSIONS;
    feed.refresh();
  }

  function cell(from: Session, to: Session, outcome: Outcome, isFirst: boolean): TemplateResult {
    return html`<button
      data-tone=${outcome}
      tabindex=${isFirst ? 0 : -1}
      aria-label="${from.name} to ${to.name}: ${outcome}"
      aria-pressed=${chosen?.from === from.key && chosen.to === to.key}
      @click=${() => choose(from.key, to.key)}
    >
      ${MARKS[outcome]}
    </button>`;
  }

  function grid({ sessions, matrix, total }: Reach): TemplateResult {
    if (sessions.length < 2) return quiet("This takes two sessions. Start another, and the pair will appear here.");
    const first = matrix.flat().find(Boolean);
    const row = (from: Session, index: number): TemplateResult =>
      html`<tr>
        <th scope="row">${named(from.name, from.key)} <small>${from.class}</small></th>
        ${matrix[index]!.map((it, to) => html`<td>${it && cell(from, sessions[to]!, it.outcome, it === first)}</td>`)}
      </tr>`;
    const more = html`<button class="btn btn--sm" @click=${showMore}>Show more</button>`;
    const cut = html`<p class="peers-quiet">${sessions.length} of ${total} sessions. ${limit ? nothing : more}</p>`;
    return html`<div class="peers-split">
      <div>
        <div class="peers-scroll">
          <table role="grid" aria-labelledby="peers-reach" @keydown=${moveFocus}>
            <tr>
              <td class="peers-quiet">from ↓ to →</td>
              ${sessions.map(({ name, key }) => html`<th scope="col">${named(name, key)}</th>`)}
            </tr>
            ${sessions.map(row)}
          </table>
        </div>
        <p class="peers-legend">
          ${Object.entries(MARKS).map(([word, mark]) => html`<span><b data-tone=${word}>${mark}</b> ${word}</span>`)}
        </p>
        ${total > sessions.length ? cut : nothing}
      </div>
      <div class="peers-explanation" aria-live="polite">
        ${chosen?.feed.view(explanation) ?? quiet("Choose a pair to see why. The arrow keys move between pairs.")}
      </div>
    </div>`;
  }

  return {
    refresh() {
      feed.refresh();
      chosen?.feed.refresh();
    },
    view: () => frame("reach", "Who can reach whom", feed.view(grid)),
  };
}

/** By gateway and name. The answer has the newest first, which would shuffle the grid with every turn. */
function inOrder({ sessions, matrix, total }: Reach): Reach {
  const rank = ({ gateway, name }: Session): string => `${gateway ? `1${gateway}` : 0} ${name}`;
  const order = [...sessions.keys()].sort((a, b) => rank(sessions[a]!).localeCompare(rank(sessions[b]!)));
  const sorted = <T>(items: T[]): T[] => order.map((index) => items[index]!);
  return { sessions: sorted(sessions), matrix: sorted(matrix).map(sorted), total };
}

/** The grid is one stop for the Tab key. The arrow keys move within it, and skip its empty cells. */
function moveFocus(event: KeyboardEvent): void {
  const step = STEPS[event.key];
  let cell = (event.target as Element).closest("td") ?? undefined;
  if (!step || !cell) return;
  event.preventDefault();
  const { rows } = event.currentTarget as HTMLTableElement;
  do cell = rows[cell.closest("tr")!.rowIndex + step[0]]?.cells[cell.cellIndex + step[1]];
  while (cell && !cell.querySelector("button"));
  cell?.querySelector("button")?.focus();
}
