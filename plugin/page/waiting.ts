/**
 * What waits for a person: a list, and beside it the whole text of what is selected. The buttons decide the selection,
 * which only a person changes. A row keeps its place when it ends, and new rows come last, until the list is tidied.
 */
import { html, nothing, type TemplateResult } from "lit-html";
import { keyed } from "lit-html/directives/keyed.js";
import { live } from "lit-html/directives/live.js";
import { repeat } from "lit-html/directives/repeat.js";
import { plainLine } from "../mail/text/plain-text.ts";
import { REMEMBER_LABELS } from "../operator/always-allow.ts";
import { alwaysLabelOf, oneLine, span } from "../operator/layout.ts";
import type { Approved } from "../operator/operations/decide.ts";
import type { held } from "../operator/operations/held.ts";
import type { outcomes } from "../operator/queries/outcomes.ts";
import { Feed } from "./feed.ts";
import { holdInFull, type Hold } from "./hold.ts";
import { badge, button, pair, problemOf, quiet, valueOf, type Page, type ResultOf, type View } from "./parts.ts";
import { endOf, matches, moveAmongRows, sentenceOf, storyOfEnd, subjectOf, type Row } from "./waiting-row.ts";

const MAX_ENDINGS = 100;

const pairOf = ({ hold }: Row): string => `${hold.from}\n${hold.to}`;

const INTRODUCTION = html`<div class="peers-cards peers-empty">
  <h2>Nothing is waiting for a person</h2>
  <p>Peers lets this gateway's agent sessions find and message each other. A policy decides about each message.</p>
  <p>
    A message or a tool call appears here when the policy wants a person to decide, for example when an agent that has
    read a web page has another agent run a command. You then see who asked, the exact call and why you are asked.
  </p>
  <p>Activity shows the work that agents have given each other, and can stop it.</p>
</div>`;

export function waitingView(page: Page): View {
  const rows = new Map<string, Row>();
  let groups: Row[][] = [];
  let selected: Row[] = [];
  let results: string[] = [];
  let filter = page.memory.get("filter");
  let note = "";
  let busy = false;

  const feed: Feed<{ now: number; listed: number; total: number }> = new Feed(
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
        if (hold && !busy) row.result = row.ending = undefined;
      }
      append([...holds.values()].filter(({ id }) => !rows.has(id)).map((hold) => ({ hold })));
      const kept = feed.value
        ? []
        : page.memory
            .get("selected")
            .split(" ")
            .flatMap((id) => rows.get(id) ?? []);
      if (kept.length > 0) select(kept);
      await learnEndings([...rows.values()].filter(({ gone, ending }) => gone && !ending?.isFinal));
      return { now: rest.now, listed: holds.size, total: rest.total + rest.totalActions };
    },
    500,
  );

  function append(added: Row[]): void {
    for (const row of added) rows.set(row.hold.id, row);
    for (const [key, group] of Map.groupBy(
      added.filter((row) => matches(row, filter)),
      pairOf,
    )) {
      const last = groups.at(-1);
      if (last && pairOf(last[0]!) === key) last.push(...group);
      else groups.push(group);
    }
  }

  async function learnEndings(some: Row[]): Promise<void> {
    if (some.length === 0) return;
    const ids = some.slice(0, MAX_ENDINGS).map(({ hold }) => hold.id);
    const { endings } = await page.host.request<ResultOf<typeof outcomes>>("peers.outcomes", { ids });
    for (const row of some) row.ending = endings.find(({ id }) => id === row.hold.id) ?? row.ending;
  }

  function tidy(): void {
    const left = [...rows.values()].filter((row) => !endOf(row));
    rows.clear();
    groups = [];
    append(left);
    if (feed.value) select(selected.filter((row) => left.includes(row) && matches(row, filter)));
  }

  function select(some: Row[]): void {
    if (!some.some((row) => selected.includes(row))) note = "";
    selected = some;
    page.memory.set("selected", some.map(({ hold }) => hold.id).join(" "));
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
      const { id, alsoReleases: others } = row.hold;
      const choice =
        verb === "deny"
          ? { note: note.trim() || undefined }
          : grant === "always"
            ? { always: true, others }
            : { remember: grant };
      try {
        const result = await page.host.request<Approved>(`peers.${verb}`, { id, ...choice });
        row.result = result.decided ? { approve: "approved", deny: "denied" }[verb] : result.status;
        if (!result.decided) await learnEndings([row]);
        results.push(sentenceOf(row, result));
      } catch (error) {
        results.push(`Could not ${verb} ${subjectOf(row.hold)}: ${problemOf(error)}`);
      }
      page.draw();
    }
    busy = false;
    page.draw();
    feed.refresh();
  }

  function checkbox(label: string, some: Row[], tabindex = -1): TemplateResult {
    const open = some.filter((row) => !endOf(row));
    const isOn = open.length > 0 && open.every((row) => selected.includes(row));
    const toggle = (): void =>
      select([...selected.filter((row) => !some.includes(row) && !endOf(row)), ...(isOn ? [] : open)]);
    return html`<input
      type="checkbox"
      tabindex=${tabindex}
      aria-label=${label}
      .checked=${live(isOn)}
      @change=${toggle}
    />`;
  }

  function item(row: Row): TemplateResult {
    const { id, at, tool, preview } = row.hold;
    const [ended, isTabStop] = [endOf(row), row === (selected.at(-1) ?? groups[0]?.[0])];
    return html`<li class="peers-row" data-id=${id} ?data-ended=${ended} ?data-selected=${selected.includes(row)}>
      ${checkbox(`Select ${id}`, [row])}
      <button tabindex=${isTabStop ? 0 : -1} aria-pressed=${selected.includes(row)} @click=${() => select([row])}>
        ${tool ? badge(tool, "confined") : nothing}
        <span dir="auto">${plainLine(preview.text, 200)}</span> ${ended ? badge(ended) : nothing}
        <span class="peers-quiet">${span((feed.value?.now ?? at) - at)}</span>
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
      ${selected.map((row) => holdInFull(row.hold, now, { ended: storyOfEnd(row), cause: row.cause, said: row.ending?.said }))}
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
      <div class="peers-bar">
        <input
          aria-label="Note"
          placeholder="A note that goes with Deny, such as: use staging"
          maxlength="1000"
          .value=${live(note)}
          @input=${(event: Event) => (note = valueOf(event))}
        />
      </div>
      ${keyed(selected[0], texts)}
      <div class="peers-results" role="status" tabindex=${results.length > 0 ? 0 : -1}>
        ${results.map((line) => html`<p>${line}</p>`)}
      </div>
    </div>`;
  }

  function view(): TemplateResult {
    const { now = 0, listed = 0, total = 0 } = feed.value ?? {};
    if (feed.value && !feed.error && rows.size === 0) return INTRODUCTION;
    const setFilter = (event: Event): void => {
      page.memory.set("filter", (filter = valueOf(event)));
      tidy();
    };
    return html`<div class="peers-split">
      <div class="peers-pane">
        <div class="peers-bar peers-tight">
          ${checkbox("Select all that are listed", groups.flat(), 0)}
          <input type="search" aria-label="Filter" placeholder="Filter" .value=${filter} @input=${setFilter} />
          <span class="peers-quiet peers-count">${listed < total ? `${listed} of ` : ""}${total} waiting</span>
          ${button("Tidy up", tidy)}
        </div>
        <div class="peers-scroll peers-list" @keydown=${moveAmongRows}>
          ${repeat(groups, (some) => some[0], group)}
          ${feed.view(() => (groups.length > 0 ? nothing : quiet("Nothing matches the filter.")))}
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
