/** Puts the sections together, and keeps them current while a person can see them. */
import { html, nothing, render } from "lit-html";
import type { ControlUiView, ControlUiViewContext } from "openclaw/plugin-sdk/control-ui";
import { healthSection } from "./health.ts";
import { heldSection } from "./held.ts";
import { reachSection } from "./reach.ts";
import type { Page } from "./section.ts";
import { trafficSection } from "./traffic.ts";

/** For what no event reports: the passing of time, and a change in health. */
const REFRESH_MS = 15_000;

export function mountPage(container: HTMLElement, context: ControlUiViewContext): ReturnType<ControlUiView> {
  const { host, signal } = context;
  let { presented } = context;
  let { connected } = host.connection;
  const page: Page = {
    host,
    // Reading the held messages starts their clocks, so nothing is read for a page that nobody looks at.
    isLive: () => !signal.aborted && connected && presented && !document.hidden,
    draw,
  };
  const reach = reachSection(page);
  const sections = [heldSection(page), reach, trafficSection(page), healthSection(page)];

  function draw(): void {
    if (signal.aborted) return;
    const offline = html`<p class="peers-problem" role="alert">Not connected. What is shown may be out of date.</p>`;
    const content = html`<div class="peers-page">
      <header>
        <h1 class="page-title">Peers</h1>
        <p class="peers-quiet">Messages between agent sessions, and what the policy makes of them.</p>
      </header>
      ${connected ? nothing : offline} ${sections.map((section) => section.view())}
    </div>`;
    render(content, container);
  }

  function refresh(): void {
    for (const section of sections) section.refresh();
    draw();
  }

  // The host ends these subscriptions with the view.
  host.onEvent("plugin.peers.changed", refresh);
  host.onEvent("sessions.changed", reach.refresh);
  host.subscribe(() => {
    if (connected === host.connection.connected) return;
    connected = !connected;
    refresh();
  });
  document.addEventListener("visibilitychange", refresh, { signal });
  const timer = setInterval(refresh, REFRESH_MS);
  refresh();

  return {
    update(next) {
      if (presented === next.presented) return;
      presented = next.presented;
      refresh();
    },
    dispose: () => clearInterval(timer),
  };
}
