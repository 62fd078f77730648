/** What the views share. Text reaches the document only through lit-html's bindings, which keep it text. */
import { html, nothing, type TemplateResult } from "lit-html";
import type { ControlUiHost } from "openclaw/plugin-sdk/control-ui";
import { plainLine, plainName } from "../mail/text/plain-text.ts";
import type { Operation } from "../operator/operation.ts";
import type { Memory } from "./memory.ts";

export interface Page {
  host: ControlUiHost;
  memory: Memory;
  isLive(): boolean;
  draw(): void;
}

export interface View {
  /** Called when a person opens this view. */
  open: () => void;
  /** Something has changed on the gateway, or time has passed. */
  refresh?: () => void;
  view: () => unknown;
}

export type ResultOf<O> = O extends Operation<infer Result> ? Result : never;

/** Isolated, so that a name in a right-to-left script cannot reorder the words around it. */
export function named(name: string, key?: string): TemplateResult {
  return html`<bdi class="peers-name" title=${plainLine(key ?? name, 200)}>${plainName(name, 60)}</bdi>`;
}

export function pair(ends: { from?: string; fromName?: string; to?: string; toName?: string }): TemplateResult {
  const { from, fromName, to, toName } = ends;
  return html`${fromName ? named(fromName, from) : nothing} ${fromName && toName ? html`<span>→</span>` : nothing}
  ${toName ? named(toName, to) : nothing}`;
}

export function badge(word: string, tone = word): TemplateResult {
  return html`<span class="peers-badge" data-tone=${tone}>${plainName(word, 60)}</span>`;
}

export function quiet(text: unknown): TemplateResult {
  return html`<p class="peers-quiet">${text}</p>`;
}

/** A button that is `off` keeps its place and the keyboard focus. */
export function button(label: string, act: () => unknown, { off = false, style = "" } = {}): TemplateResult {
  const click = (): void => void (off || act());
  return html`<button type="button" class="btn btn--sm ${style}" aria-disabled=${off} @click=${click}>
    ${label}
  </button>`;
}

export function when({ host }: Page, at: number): string {
  return new Date(at).toLocaleString(host.locale, { dateStyle: "short", timeStyle: "medium" });
}

export function valueOf(event: Event): string {
  return (event.target as HTMLInputElement).value;
}

export function problemOf(error: unknown): string {
  return plainLine((error as Error).message, 500);
}
