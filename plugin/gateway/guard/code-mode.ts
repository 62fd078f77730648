/** In Code Mode, a person's approval of a script covers the calls that are nested in it. */
import { LRUCache } from "lru-cache";
import { shared } from "../sdk/shared.ts";

/** By run, how the ids begin of the calls that are nested in a script which a person approved. */
const approvedScripts = shared("approved scripts", () => new LRUCache<string, string[]>({ max: 1000 }));

/** A call that `resumes` a script counts only in a run that has an approved one. */
export function noteApprovedScript(run = "", callId = "", { resumes = false } = {}): void {
  const earlier = approvedScripts.get(run);
  if (!run || !callId || (resumes && !earlier)) return;
  const spelled = callId
    .trim()
    .replace(/[^\w.:-]+/g, "_")
    .slice(0, 120);
  approvedScripts.set(run, [...(earlier ?? []), `tool_search_code:${spelled}:`]);
}

export function isNestedInApproved(run = "", callId = ""): boolean {
  return approvedScripts.get(run)?.some((prefix) => callId.startsWith(prefix)) ?? false;
}
