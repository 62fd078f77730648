/** What the page keeps when a person leaves it, or the Control UI reconnects. It lasts as long as the browser's tab. */
import type { ControlUiViewContext } from "openclaw/plugin-sdk/control-ui";

/** These are in the URL too, so that a link shows the same. */
const IN_URL = ["view", "filter", "task", "text", "session", "id", "status", "since", "until"] as const;

export type Remembered = (typeof IN_URL)[number] | "selected" | "draft" | "base" | "from" | "to";

export class Memory {
  readonly #host: ControlUiViewContext["host"];

  /** A link that names a view takes the place of what was kept. */
  constructor({ host, props }: ControlUiViewContext) {
    this.#host = host;
    // After a reconnect, `props` are those of the last navigation, and the URL has moved on.
    const isLink = props.view && location.href !== new URL(this.#href(), location.href).href;
    if (isLink) for (const name of IN_URL) sessionStorage.setItem(this.#keyOf(name), props[name] ?? "");
  }

  get(name: Remembered): string {
    return sessionStorage.getItem(this.#keyOf(name)) ?? "";
  }

  set(name: Remembered, value: string): void {
    sessionStorage.setItem(this.#keyOf(name), value);
    if (!IN_URL.some((each) => each === name)) return;
    // To navigate would draw the page anew, and take the focus from the field in which a person is typing.
    history.replaceState(history.state, "", this.#href());
  }

  #href(): string {
    const params = Object.fromEntries(IN_URL.flatMap((each) => (this.get(each) ? [[each, this.get(each)]] : [])));
    return this.#host.navigation.pageHref({ id: "peers", params });
  }

  #keyOf(name: Remembered): string {
    return `openclaw-peers ${this.#host.basePath} ${name}`;
  }
}
