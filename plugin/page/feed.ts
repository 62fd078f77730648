/** The latest answer of one `peers.*` method, with its loading and error states. */
import { html, nothing } from "lit-html";
import { problemOf, quiet, type Page } from "./parts.ts";

export class Feed<T> {
  value?: T;
  readonly #page: Page;
  readonly #read: () => Promise<T>;
  readonly #restMs: number;
  error?: string;
  #reading = false;
  #stale = false;
  #round = 0;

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

  /** Starts again for a new question, so that the old answer is not shown as the new one. */
  readonly restart = (): void => {
    this.value = this.error = undefined;
    this.#round++;
    this.refresh();
    this.#page.draw();
  };

  view(show: (value: T) => unknown): unknown {
    if (!this.error && !this.value) return quiet("Loading…");
    const problem = html`<p class="peers-problem" data-tone="error" role="alert">
      Could not be read: ${this.error} <button class="btn btn--sm" @click=${this.refresh}>Try again</button>
    </p>`;
    return html`${this.error ? problem : nothing} ${this.value ? show(this.value) : nothing}`;
  }

  async #catchUp(): Promise<void> {
    this.#reading = true;
    while (this.#stale && this.#page.isLive()) {
      this.#stale = false;
      try {
        const [round, value] = [this.#round, await this.#read()];
        if (round === this.#round) this.value = value;
        this.error = undefined;
      } catch (error) {
        this.error = problemOf(error);
      }
      this.#page.draw();
      await new Promise((resolve) => setTimeout(resolve, this.#restMs));
    }
    this.#reading = false;
  }
}
