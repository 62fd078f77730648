/** The tasks, and a search of the log. The list is read when a person asks, so that nothing moves while they read. */
import { html, nothing, type TemplateResult } from "lit-html";
import { live } from "lit-html/directives/live.js";
import { REASONS } from "../mail/message.ts";
import type { activity, Exchange, Part } from "../operator/queries/activity.ts";
import { Feed } from "./feed.ts";
import type { Status } from "./health.ts";
import { button, problemOf, quiet, valueOf, type Page, type ResultOf, type View } from "./parts.ts";
import { summary, timeline } from "./timeline.ts";

type Found = ResultOf<typeof activity>;

const FIELDS = ["text", "session", "id", "status", "since", "until"] as const;
const MINUTE_MS = 60_000;

export function activityView(page: Page, status: Feed<Status>): View {
  const { host, memory } = page;
  const typed = Object.fromEntries(FIELDS.map((name) => [name, memory.get(name)]));
  /** Where each page after the first begins, up to the one that is shown. */
  let cursors: number[] = [];
  let result = "";
  const wholeTexts = new Map<string, string>();
  const list = new Feed(page, () => host.request<Found>("peers.activity", { ...filters(), before: cursors.at(-1) }));
  const opened = new Feed(
    page,
    () => host.request<Found>("peers.activity", { id: memory.get("task"), whole: true }),
    1000,
  );
  const shown = (): Feed<Found> => (memory.get("task") ? opened : list);

  /** A time is given to the minute, so `until` includes that whole minute. */
  function filters(): Record<string, unknown> {
    const valueFor = (name: string, value: string): unknown =>
      name === "since" ? Date.parse(value) : name === "until" ? Date.parse(value) + MINUTE_MS - 1 : value;
    return Object.fromEntries(
      FIELDS.flatMap((name) => (memory.get(name) ? [[name, valueFor(name, memory.get(name))]] : [])),
    );
  }

  function turnTo(next: number[]): void {
    cursors = next;
    show("");
  }

  function show(task: string): void {
    memory.set("task", task);
    result = "";
    shown().restart();
  }

  function search(event: Event): void {
    event.preventDefault();
    for (const name of FIELDS) memory.set(name, typed[name]!.trim());
    turnTo([]);
  }

  async function act(method: string, params: Record<string, unknown>, done: string): Promise<void> {
    result = await host.request<{ paused?: boolean }>(method, params).then(({ paused }) => {
      // The next reading of the status can be seconds away.
      if (status.value) status.value.paused = paused ?? status.value.paused;
      return done;
    }, problemOf);
    shown().refresh();
    status.refresh();
  }

  async function readWhole({ steps: [first] }: Part): Promise<void> {
    await host.request<{ text: string }>("peers.show", { id: first!.id }).then(
      ({ text }) => wholeTexts.set(first!.id!, text),
      (error) => (result = problemOf(error)),
    );
    page.draw();
  }

  function stopButton({ task }: Exchange): unknown {
    if (task?.state !== "working" && task?.state !== "waiting") return nothing;
    return button("Stop", () => act("peers.stop", { task: task.id }, "The task is stopped."));
  }

  function tasks({ exchanges, cursor }: Found): TemplateResult {
    const isSearch = Object.keys(filters()).length > 0;
    if (exchanges.length === 0)
      return quiet(
        isSearch
          ? "Nothing in the log matches. A text is found only while it is kept."
          : "No session has sent mail yet. Each request that leads to mail will appear here as a task.",
      );
    const showsMatch = ["text", "id", "status"].some((name) => name in filters());
    const item = (exchange: Exchange): unknown =>
      html`<li class="peers-exchange">
        <div>${summary(page, exchange, showsMatch)}</div>
        ${stopButton(exchange)}
        ${(exchange.task ?? exchange.parts[0]!.steps[0]!.id) ? button("Open", () => show(exchange.key)) : nothing}
      </li>`;
    return html`<ul class="peers-cards">
        ${exchanges.map(item)}
      </ul>
      <div class="peers-form">
        ${button("Newer", () => turnTo(cursors.slice(0, -1)), { off: cursors.length === 0 })}
        ${button("Older", () => turnTo([...cursors, cursor!]), { off: cursor === undefined })}
        ${quiet(`Page ${cursors.length + 1}`)}
      </div>`;
  }

  function story({ exchanges: [exchange] }: Found): unknown {
    const withWhole = (part: Part): Part => {
      const text = wholeTexts.get(part.steps[0]!.id ?? "");
      return text ? { ...part, text, cut: false } : part;
    };
    return exchange && timeline(page, { ...exchange, parts: exchange.parts.map(withWhole) }, readWhole);
  }

  function form(): TemplateResult {
    const keep = (name: string) => (event: Event) => (typed[name] = valueOf(event));
    const field = (label: string, name: string, type = "search"): TemplateResult =>
      html`<label>${label} <input type=${type} .value=${live(typed[name])} @input=${keep(name)} /></label>`;
    const option = (word: string): unknown => html`<option .selected=${word === typed.status}>${word}</option>`;
    return html`<form class="peers-form" @submit=${search}>
      ${field("Words", "text")} ${field("Session or agent", "session")} ${field("Id", "id")}
      <label
        >Status
        <select @change=${keep("status")}>
          <option value="">any</option>
          ${Object.keys(REASONS).map(option)}
        </select></label
      >
      ${field("Since", "since", "datetime-local")} ${field("Until", "until", "datetime-local")}
      <button class="btn btn--sm peers-main">Search</button>
    </form>`;
  }

  function view(): TemplateResult {
    const isOpened = shown() === opened;
    const [paused, first] = [status.value?.paused, shown().value?.exchanges[0]];
    return html`${isOpened ? nothing : form()}
      <div class="peers-form">
        ${isOpened ? [button("All tasks", () => show("")), first && stopButton(first)] : button("Refresh", list.restart)}
        ${paused ? button("Resume", () => act("peers.resume", {}, "Mail goes on.")) : button("Pause everything", () => act("peers.pause", {}, ""))}
        <p role="status">${paused ? "All mail is paused. " : ""}${result}</p>
      </div>
      ${isOpened ? opened.view(story) : list.view(tasks)}`;
  }

  function refresh(): void {
    if (memory.get("task")) opened.refresh();
  }

  return { open: () => show(memory.get("task")), refresh, view };
}
