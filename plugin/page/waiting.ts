/**
 * What waits for a person: a list, and beside it the whole text of what is selected. The buttons decide the selection,
 * which only a person changes. A row keeps its place when it ends, and new rows come last, until the list is tidied.
 */
import { html, nothing, type TemplateResult } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { plainLine } from "../mail/text/plain-text.ts";
import { powersInWords, REMEMBER_LABELS } from "../operator/always-allow.ts";
import { alwaysLabelOf, count, grounds, oneLine } from "../operator/layout.ts";
import type { Approved } from "../operator/operations/decide.ts";
import type { held } from "../operator/operations/held.ts";
import { Feed } from "./feed.ts";
import { holdInFull, type Hold } from "./hold.ts";
import { badge, button, pair, problemOf, quiet, valueOf, type Page, type ResultOf, type View } from "./parts.ts";

interface Row {
  hold: Hold;
  /** What this page learnt when it decided the hold. */
  result?: string;
  gone?: boolean;
  /** The whole message that led to a call. */
  cause?: string;
}

const pairOf = ({ hold }: Row): string => `${hold.from}\n${hold.to}`;
const endOf = ({ result, gone }: Row): string | undefined => result ?? (gone ? "no longer waiting" : undefined);

export function waitingView(page: Page): View {
  const rows = new Map<string, Row>();
  let groups: Row[][] = [];
  let selected: Row[] = [];
  let results: string[] = [];
  let filter = "";
  let busy = false;

  const feed = new Feed(
    page,
    async () => {
      const { messages, actions, ...rest } = await page.host.request<ResultOf<typeof held>>("peers.held", {
        peek: true,
      });
      const holds = new Map([...messages, ...actions].sort((a, b) => a.at - b.at).map((hold) => [hold.id, hold]));
      for (const [id, row] of rows) {
        const hold = holds.get(id);
        row.gone = !hold;
        if (hold) row.hold = row.hold.cut ? hold : { ...hold, text: row.hold.text, cut: false };
        if (hold && !busy) row.result = undefined;
      }
      append([...holds.values()].filter(({ id }) => !rows.has(id)).map((hold) => ({ hold })));
      return { now: rest.now, listed: holds.size, total: rest.total + rest.totalActions };
    },
    500,
  );

  function append(added: Row[]): void {
    for (const row of added) rows.set(row.hold.id, row);
    for (const [key, group] of Map.groupBy(added.filter(matches), pairOf)) {
      const last = groups.at(-1);
      if (last && pairOf(last[0]!) === key) last.push(...group);
      else groups.push(group);
    }
  }

  function matches({ hold }: Row): boolean {
    const words = [hold.id, hold.fromName, hold.toName, hold.from, hold.to, hold.tool, grounds(hold), hold.text];
    return words.some((word) => word?.toLowerCase().includes(filter.trim().toLowerCase()));
  }

  function tidy(): void {
    const left = [...rows.values()].filter((row) => !endOf(row));
    rows.clear();
    groups = [];
    append(left);
    select(selected.filter((row) => left.includes(row) && matches(row)));
  }

  function select(some: Row[]): void {
    selected = some;
    if (!busy) results = [];
    page.draw();
    void loadTexts(some);
  }

  async function loadTexts(some: Row[]): Promise<void> {
    for (const row of some.filter((each) => !endOf(each))) {
      if (selected !== some) return;
      const { id, cut, message } = row.hold;
      if (!cut && (row.cause || !message?.preview.omitted)) continue;
      try {
        const whole = await page.host.request<Hold>("peers.show", { id });
        row.hold = { ...row.hold, text: whole.text, cut: false };
        row.cause = whole.message?.text;
      } catch (error) {
        results.push(`${id} could not be read: ${problemOf(error)}`);
      }
      page.draw();
    }
  }

  async function decide(some: Row[], verb: "approve" | "deny", grant?: "always" | "call" | "tool"): Promise<void> {
    [busy, results] = [true, []];
    page.draw();
    for (const row of some) {
      const { id, tool, fromName, toName, alsoReleases } = row.hold;
      const what = `the ${tool ? `${oneLine(tool)} call` : "message"} ${id} from ${oneLine(fromName)} to ${oneLine(toName)}`;
      try {
        const result = await page.host.request<Approved>(`peers.${verb}`, {
          id,
          ...(grant === "always" ? { always: true, others: alsoReleases } : { remember: grant }),
        });
        row.result = result.decided ? { approve: "approved", deny: "denied" }[verb] : `already ${result.status}`;
        const granted = result.always
          ? ` Always allowed, which released ${count(result.released.length, "other message")}.`
          : "";
        const rest = result.powers
          ? ` Its task may now use ${powersInWords(result.powers)} unasked.`
          : result.remembered
            ? " It is remembered for 30 days."
            : "";
        results.push(
          result.decided
            ? `You ${row.result} ${what}.${granted}${rest}`
            : `Nothing changed: ${what} was ${row.result}.`,
        );
      } catch (error) {
        results.push(`Could not ${verb} ${what}: ${problemOf(error)}`);
      }
      page.draw();
    }
    busy = false;
    page.draw();
    feed.refresh();
  }

  function checkbox(label: string, some: Row[]): TemplateResult {
    const open = some.filter((row) => !endOf(row));
    const isOn = open.length > 0 && open.every((row) => selected.includes(row));
    const toggle = (): void =>
      select([...selected.filter((row) => !some.includes(row) && !endOf(row)), ...(isOn ? [] : open)]);
    return html`<input type="checkbox" aria-label=${label} .checked=${live(isOn)} @change=${toggle} />`;
  }

  function item(row: Row): TemplateResult {
    const { id, tool, preview } = row.hold;
    const ended = endOf(row);
    return html`<li class="peers-row" data-id=${id} ?data-ended=${ended} ?data-selected=${selected.includes(row)}>
      ${checkbox(`Select ${id}`, [row])}
      <button aria-pressed=${selected.includes(row)} @click=${() => select([row])}>
        ${tool ? badge(tool, "confined") : nothing}
        <span dir="auto">${plainLine(preview.text, 200)}</span> ${ended ? badge(ended) : nothing}
      </button>
    </li>`;
  }

  function group(some: Row[]): TemplateResult {
    const { hold } = some[0]!;
    return html`<div class="peers-row peers-group">
        ${checkbox(`Select all from ${oneLine(hold.fromName)} to ${oneLine(hold.toName)}`, some)}
        <h2>${pair(hold)}</h2>
        <span class="peers-quiet">${some.filter((row) => !endOf(row)).length}</span>
      </div>
      <ul>
        ${repeat(some, (row) => row.hold.id, item)}
      </ul>`;
  }

  function reader(now: number): TemplateResult {
    const open = selected.filter((row) => !endOf(row));
    const [off, number] = [busy || open.length === 0, selected.length > 1 ? ` ${open.length}` : ""];
    const unread = open.some(({ hold }) => hold.cut);
    const only = selected.length === 1 ? selected[0]!.hold : undefined;
    const listed = groups.flat();
    const next = listed.slice(listed.indexOf(selected.at(-1)!) + 1).find((row) => !endOf(row));
    const texts = html`<div class="peers-scroll" tabindex="0" role="group" aria-label="Selected">
      ${selected.map((row) => holdInFull(row.hold, now, endOf(row), row.cause))}
      ${selected.length > 0 ? nothing : quiet("Choose a row to read all of it, or tick several to decide them together.")}
    </div>`;
    return html`<div class="peers-pane peers-reader">
      <div class="peers-bar">
        ${button(`Approve${number}`, () => decide(open, "approve"), { off: off || unread, style: "peers-main" })}
        ${button(`Deny${number}`, () => decide(open, "deny"), { off, style: "peers-deny" })}
        ${button("Next", () => select([next!]), { off: !next })}
        ${only?.offersAlways ? button(alwaysLabelOf(only), () => decide(open, "approve", "always"), { off: off || unread }) : nothing}
        ${only?.remember?.map((kind) => button(REMEMBER_LABELS[kind], () => decide(open, "approve", kind), { off: off || unread }))}
      </div>
      ${keyed(selected[0], texts)}
      <div class="peers-results" role="status" tabindex=${results.length > 0 ? 0 : -1}>
        ${results.map((line) => html`<p>${line}</p>`)}
      </div>
    </div>`;
  }

  function view(): TemplateResult {
    const { now = 0, listed = 0, total = 0 } = feed.value ?? {};
    const empty = total > 0 ? "Nothing matches the filter." : "Nothing is waiting for a person.";
    const setFilter = (event: Event): void => {
      filter = valueOf(event);
      tidy();
    };
    return html`<div class="peers-split">
      <div class="peers-pane">
        <div class="peers-bar peers-tight">
          ${checkbox("Select all that are listed", groups.flat())}
          <input type="search" aria-label="Filter" placeholder="Filter" .value=${filter} @input=${setFilter} />
          <span class="peers-quiet peers-count">${listed < total ? `${listed} of ` : ""}${total} waiting</span>
          ${button("Tidy up", tidy)}
        </div>
        <div class="peers-scroll peers-list">
          ${repeat(groups, (some) => some[0], group)} ${feed.view(() => (groups.length > 0 ? nothing : quiet(empty)))}
        </div>
      </div>
      ${reader(now)}
    </div>`;
  }

  function open(): void {
    tidy();
    feed.refresh();
  }

  return { open, refresh: feed.refresh, view };
}
