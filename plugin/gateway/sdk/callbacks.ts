/** The gateway ignores a hook or a policy that it does not accept, and throws nothing. This notices one that is never called. */
import { reportGaps } from "./gaps.ts";
import { shared } from "./shared.ts";

const CALLBACKS = ["before_prompt_build", "before_agent_run", "registerTrustedToolPolicy"] as const;
type Callback = (typeof CALLBACKS)[number];

const called = shared("callbacks", () => new Set<Callback>());

export function notCalled(callback: string): string {
  return `the gateway does not call the plugin's ${callback} handler`;
}

export function noteCall(callback: Callback): void {
  called.add(callback);
  reportGaps(callback, []);
}

/** Something has happened that the gateway calls this back for. If it never has, the plugin closes until it does. */
export function expectCall(callback: Callback): boolean {
  if (called.has(callback)) return true;
  reportGaps(callback, [{ text: notCalled(callback), closes: true }]);
  return false;
}

/**
 * The plugin is being registered again, so its callbacks get a new chance. The guard must show itself anew. The hooks
 * need not, because a turn that is under way has passed them already.
 */
export function expectAfresh(): void {
  called.delete("registerTrustedToolPolicy");
  for (const callback of CALLBACKS) reportGaps(callback, []);
}
