/** The starts and ends of the gateway's runs. Those that fall between two services, in a config reload, are kept for the next. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { shared } from "../sdk/shared.ts";

const MAX_MISSED = 2000;

export interface RunEvent {
  phase: "start" | "end" | "error";
  runId: string;
  sessionKey?: string;
  agentId?: string;
  /** The run ended in order to wait for its sub-agents. */
  yielded: boolean;
  /** For a run that was aborted: `stop` for the command, and `rpc` for a client's button. */
  abortedBy?: string;
}

interface Feed {
  missed: RunEvent[];
  unsubscribe: () => void;
}

const feeds = shared("lifecycle", () => new Map<string, Feed>());

/**
 * Calls `listener` for each event, beginning with those that the last listener of this name did not get.
 * Returns a function that stops it.
 */
export function followLifecycle(api: OpenClawPluginApi, name: string, listener: (event: RunEvent) => void): () => void {
  const last = feeds.get(name);
  const missed: RunEvent[] = [];
  let stopped = false;
  const unsubscribe = api.runtime.events.onAgentEvent(({ stream, data, runId, sessionKey, agentId }) => {
    const { phase } = data;
    if (stream !== "lifecycle" || (phase !== "start" && phase !== "end" && phase !== "error")) return;
    const abortedBy = data.aborted === true ? String(data.stopReason) : undefined;
    const event: RunEvent = { phase, runId, sessionKey, agentId, yielded: data.yielded === true, abortedBy };
    if (!stopped) listener(event);
    else if (missed.push(event) > MAX_MISSED) missed.shift();
  });
  feeds.set(name, { missed, unsubscribe });
  last?.unsubscribe();
  for (const event of last?.missed ?? []) listener(event);
  return () => void (stopped = true);
}
