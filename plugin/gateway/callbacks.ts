/** The gateway ignores a hook or a policy that it does not accept, and throws nothing. This notices one that is never called. */
import { reportGaps } from "./gaps.ts";
import { shared } from "./shared.ts";

type Callback = "before_prompt_build" | "before_agent_run" | "registerTrustedToolPolicy";

const called = shared("callbacks", () => new Set<Callback>());

export function noteCall(callback: Callback): void {
  called.add(callback);
  reportGaps(callback, []);
}

/** Something has happened that the gateway calls this back for. If it never has, the plugin closes until it does. */
export function expectCall(callback: Callback): boolean {
  if (called.has(callback)) return true;
  reportGaps(callback, [{ text: `the gateway does not call the plugin's ${callback} handler`, closes: true }]);
  return false;
}

/** For a callback that is being registered again: what the gateway did with the last one says nothing. */
export function forgetCall(callback: Callback): void {
  called.delete(callback);
  reportGaps(callback, []);
}
