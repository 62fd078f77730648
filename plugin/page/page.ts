/** Puts the views together, and keeps the chosen one current while a person can see it. */
import { html, nothing, render } from "lit-html";
import type { ControlUiViewContext } from "openclaw/plugin-sdk/control-ui";
import { activityView } from "./activity.ts";
import { grantsView } from "./grants.ts";
import { healthView } from "./health.ts";
import { Memory } from "./memory.ts";
import type { Page } from "./parts.ts";
import { policyView } from "./policy.ts";
import { reachView } from "./reach.ts";
import { terms } from "./terms.ts";
import { waitingView } from "./waiting.ts";

/** For what no event reports: the passing of time, and a change in health. */
const REFRESH_MS = 15_000;

/** Gives what to call when the context has changed. */
export function mountPage(container: HTMLElement, context: () => ControlUiViewContext): () => void {
  const { host, signal } = context();
  const page: Page = {
    host,
    memory: new Memory(context()),
    isLive: () => !signal.aborted && host.connection.connected && context().presented && !document.hidden,
    draw,
  };
  const health = healthView(page);
  const tabs = [
    { id: "waiting", title: "Waiting", needs: "canGrant", ...waitingView(page) },
    { id: "activity", title: "Activity", needs: "canAdmin", ...activityView(page, health.status) },
    { id: "reach", title: "Who reaches whom", needs: "canRead", ...reachView(page, health.status) },
    { id: "grants", title: "Grants and marks", needs: "canAdmin", ...grantsView(page) },
    { id: "policy", title: "Policy", needs: "canRead", ...policyView(page, health.status) },
  ] as const;
  let offered: (typeof tabs)[number][] = [];
  let chosen: (typeof tabs)[number] | undefined;
  let wasLive = false;

  function choose(tab: typeof chosen): void {
    chosen = tab;
    if (tab) page.memory.set("view", tab.id);
    tab?.open();
    draw();
  }

  function draw(): void {
    if (signal.aborted) return;
    const link = (tab: (typeof tabs)[number]): unknown =>
      html`<button aria-current=${tab === chosen ? "page" : "false"} @click=${() => choose(tab)}>${tab.title}</button>`;
    const content = html`<div class="peers-page">
      <header>
        <h1 class="page-title">Peers</h1>
        ${health.view()}
      </header>
      <nav aria-label="Peers views">${offered.map(link)}</nav>
      ${chosen ? html`<section aria-label=${chosen.title}>${chosen.view()}</section>` : nothing} ${terms}
    </div>`;
    render(content, container);
  }

  function refresh(): void {
    health.status.refresh();
    chosen?.refresh?.();
    draw();
  }

  function update(): void {
    if (wasLive === page.isLive()) return;
    wasLive = !wasLive;
    if (wasLive) offered = tabs.filter(({ needs }) => host.connection[needs]);
    if (!chosen || !offered.includes(chosen))
      choose(offered.find(({ id }) => id === page.memory.get("view")) ?? offered[0]);
    refresh();
  }

  // The host ends these subscriptions with the view.
  host.onEvent("plugin.peers.changed", refresh);
  host.subscribe(update);
  document.addEventListener("visibilitychange", update, { signal });
  const timer = setInterval(refresh, REFRESH_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
  update();
  draw();
  return update;
}
