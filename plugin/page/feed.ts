/** The latest answer of one `peers.*` method, with its loading and error states. */
import { html, nothing } from "lit-html";
import { quiet, type Page } from "./section.ts";

export class Feed<T> {
  value?: T;
  readonly #page: Page;
  readonly #read: () => Promise<T>;
  readonly #restMs: number;
  #error?: string;
  #reading = false;
  #stale = false;

  /** However often it is refreshed, it rests for `restMs` between two readings. */
  constructor(page: Page, read: () => Promise<T>, restMs = 250) {
    this.#page = page;
    this.#read = read;
    this.#restMs = restMs;
  }

  readonly refresh = (): void => {
    this.#stale = true;
    if (!this.#reading) void this.#catchUp();
  };

  view(show: (value: T) => unknown): unknown {
    const scope = /missing scope: (\S+)/.exec(this.#error ?? "")?.[1];
    if (scope) return quiet(`Seeing this takes the ${scope} scope, which this sign-in does not have.`);
    if (!this.#error && !this.value) return quiet("Loading…");
    const problem = html`<p class="peers-problem" role="alert">
      Could not be read: ${this.#error} <button class="btn btn--sm" @click=${this.refresh}>Try again</button>
    </p>`;
    return html`${this.#error ? problem : nothing} ${this.value ? show(this.value) : nothing}`;
  }

  async #catchUp(): Promise<void> {
    this.#reading = true;
    while (this.#stale && this.#page.isLive()) {
      this.#stale = false;
      try {
        this.value = await this.#read();
        this.#error = undefined;
      } catch (error) {
        this.#error = (error as Error).message;
      }
      this.#page.draw();
      await new Promise((resolve) => setTimeout(resolve, this.#restMs));
    }
    this.#reading = false;
  }
}
