/** Who reaches whom: a grid of agents with senders in rows, and beside it the explanation of any two sessions. */
import { html, nothing, type TemplateResult } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { count, oneLine } from "../operator/layout.ts";
import type { Explained } from "../operator/operations/explain.ts";
import type { list } from "../operator/operations/list.ts";
import type { Outcome } from "../operator/operations/reach.ts";
import type { Cell, overview } from "../operator/queries/overview.ts";
import { explanation } from "./explanation.ts";
import { Feed } from "./feed.ts";
import type { Status } from "./health.ts";
import { badge, button, named, quiet, valueOf, type Page, type ResultOf, type View } from "./parts.ts";

type Overview = ResultOf<typeof overview>;

/** The most open comes first. */
const SIGNS: Record<Outcome, string> = {
  delivered: "✓",
  forwarded: "↗",
  confined: "◐",
  held: "‖",
  refused: "✕",
  unreachable: "·",
};
const STEPS: Record<string, [rows: number, columns: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

const outcomesOf = (cell: Cell = {}): Outcome[] => (Object.keys(SIGNS) as Outcome[]).filter((outcome) => cell[outcome]);

export function reachView(page: Page, status: Feed<Status>): View {
  const { host, memory } = page;
  const typed = { from: memory.get("from"), to: memory.get("to") };
  /** The revision of the policy for which the grid was last read. */
  let revision: string | undefined;
  let search = "";
  let chosen: Cell | undefined;
  let explained: Feed<Explained> | undefined;
  const feed = new Feed(page, () => host.request<Overview>("peers.overview", {}));
  const suggested = new Feed(page, () =>
    host.request<ResultOf<typeof list>>("peers.list", { search: search || undefined, limit: 20 }),
  );

  function explain([from, to]: [string, string], cell?: Cell): void {
    Object.assign(typed, { from, to });
    memory.set("from", from);
    memory.set("to", to);
    chosen = cell;
    explained = new Feed(page, () => host.request("peers.explain", { from, to }), 3000);
    explained.restart();
  }

  function picker(label: string, end: "from" | "to"): TemplateResult {
    const input = (event: Event): void => {
      search = (typed[end] = valueOf(event)).trim();
      suggested.refresh();
    };
    return html`<label
      >${label} <input required list="peers-sessions" .value=${live(typed[end])} @input=${input} @focus=${input}
    /></label>`;
  }

  function grid({ agents, matrix, total }: Overview): TemplateResult {
    const first = matrix.flat().find((cell) => outcomesOf(cell).length > 0);
    if (!first) return quiet("This view needs two sessions. Start another, and the pair will appear here.");
    const square = (cell: Cell, from: string, to: string): unknown => {
      const [outcome, ...others] = outcomesOf(cell);
      if (!outcome) return nothing;
      const label = `${oneLine(from)} to ${oneLine(to)}: ${[outcome, ...others].join(", ")}`;
      return html`<button
        tabindex=${cell === (chosen ?? first) ? 0 : -1}
        title=${label}
        aria-label=${label}
        aria-pressed=${cell === chosen}
        @click=${() => explain(cell[outcome]!, cell)}
      >
        ${[outcome, ...others].map((each) => html`<b data-tone=${each}>${SIGNS[each]}</b>`)}
      </button>`;
    };
    const row = ({ name, sessions, powers, marks, partial }: Overview["agents"][number], index: number): unknown =>
      html`<tr>
        <th scope="row">
          ${named(name)} <span class="peers-quiet">${count(sessions, "session")}${partial ? "*" : ""}</span>
          <small>${marks.map((mark) => badge(mark, "held"))} ${powers.join(" ")}</small>
        </th>
        ${matrix[index]!.map((cell, to) => html`<td>${square(cell, name, agents[to]!.name)}</td>`)}
      </tr>`;
    return html`<table aria-label="From each agent to each agent" @keydown=${moveFocus}>
        <tr>
          <td class="peers-quiet">from ↓ to →</td>
          ${agents.map(({ name }) => html`<th scope="col">${named(name)}</th>`)}
        </tr>
        ${agents.map(row)}
      </table>
      ${agents.some(({ partial }) => partial) ? quiet("* This agent has more kinds of session than were tried.") : nothing}
      ${total > agents.length ? quiet(`These are the ${agents.length} of ${total} agents that were active last.`) : nothing}`;
  }

  function view(): TemplateResult {
    if (revision && revision !== status.value?.revision) {
      chosen = undefined;
      feed.refresh();
    }
    revision = status.value?.revision;
    const submit = (event: Event): void => {
      event.preventDefault();
      explain([typed.from, typed.to]);
    };
    const examples = outcomesOf(chosen).map((outcome) =>
      button(`Example: ${outcome}`, () => explain(chosen![outcome]!, chosen)),
    );
    const help = `Choose a square, or name any two sessions. Each square tries one session of each kind, and shows every result. A rule or an always-allow for one session may not show there.`;
    return html`<div class="peers-split peers-reach">
      <div class="peers-pane">
        <div class="peers-scroll">${feed.view(grid)}</div>
        <p class="peers-legend">
          ${Object.entries(SIGNS).map(([word, sign]) => html`<span><b data-tone=${word}>${sign}</b> ${word}</span>`)}
        </p>
      </div>
      <div class="peers-pane">
        <div class="peers-scroll peers-padded" tabindex="0" role="group" aria-label="Explanation">
          <form class="peers-form" @submit=${submit}>
            ${picker("From", "from")} ${picker("To", "to")} <button class="btn btn--sm peers-main">Explain</button>
            <datalist id="peers-sessions">
              ${suggested.value?.sessions.map(({ key, name }) => html`<option value=${key}>${oneLine(name)}</option>`)}
            </datalist>
          </form>
          ${examples.length > 1 ? html`<div class="peers-form">${examples}</div>` : nothing}
          <div aria-live="polite">${explained?.view(explanation) ?? quiet(help)}</div>
        </div>
      </div>
    </div>`;
  }

  function open(): void {
    chosen = undefined;
    feed.restart();
    if (typed.from && typed.to) explain([typed.from, typed.to]);
  }

  function refresh(): void {
    if (feed.value?.matrix.flat().every((cell) => outcomesOf(cell).length === 0)) feed.refresh();
    explained?.refresh();
  }

  return { open, refresh, view };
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
