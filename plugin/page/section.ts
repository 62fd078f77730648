/** What the sections share. Text reaches the document only through lit-html's bindings, which keep it text. */
import { html, type TemplateResult } from "lit-html";
import type { ControlUiHost } from "openclaw/plugin-sdk/control-ui";
import { plainLine, plainName } from "../mail/text/plain-text.ts";
import type { Operation } from "../operator/operation.ts";

export interface Page {
  host: ControlUiHost;
  isLive(): boolean;
  draw(): void;
}

export interface Section {
  refresh: () => void;
  view: () => TemplateResult;
}

export type ResultOf<O> = O extends Operation<infer Result> ? Result : never;

export function frame(id: string, title: string, content: unknown): TemplateResult {
  return html`<section class="card peers-${id}" aria-labelledby="peers-${id}">
    <h2 id="peers-${id}" tabindex="-1">${title}</h2>
    ${content}
  </section>`;
}

/** Isolated, so that a name in a right-to-left script cannot reorder the words around it. */
export function named(name: string, key?: string): TemplateResult {
  return html`<bdi class="peers-name" title=${plainLine(key ?? name, 200)}>${plainName(name, 60)}</bdi>`;
}

export function badge(word: string): TemplateResult {
  return html`<span class="peers-badge" data-tone=${word}>${word}</span>`;
}

export function quiet(text: string): TemplateResult {
  return html`<p class="peers-quiet">${text}</p>`;
}
