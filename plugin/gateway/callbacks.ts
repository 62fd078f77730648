/** The gateway ignores a hook or a policy that it does not accept, and throws nothing. This notices one that is never called. */
import type { Finding } from "../operator/finding.ts";
import { shared } from "./shared.ts";

type Callback = "before_prompt_build" | "before_agent_run" | "the trusted tool policy";

const called = shared("callbacks", () => new Set<Callback>());

export function noteCall(callback: Callback): void {
  called.add(callback);
}

export class ExpectedCallbacks {
  readonly #expected = new Set<Callback>();

  /** Something has happened that the gateway calls these back for. */
  expect(...callbacks: Callback[]): void {
    for (const callback of callbacks) this.#expected.add(callback);
  }

  findings(): Finding[] {
    return [...this.#expected.difference(called)].map((callback) => ({
      part: "hooks",
      level: "error",
      text: `the gateway does not call ${callback}, so the checks that the plugin makes there are off`,
      fix: "Look for a warning about the plugin in the gateway's log, and run openclaw peers selftest.",
    }));
  }
}
