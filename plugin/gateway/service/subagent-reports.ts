/**
 * Which sub-agents have yet to report to the session that spawned them. No stored entry tells: a child that is queued
 * looks idle, and one may be deleted before its report starts a turn. Sessions are named by key, as the hooks name them.
 */
import { LRUCache } from "lru-cache";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { shared } from "../sdk/shared.ts";
import { isReport } from "../sessions/origin.ts";
import { followLifecycle, type RunEvent } from "./run-events.ts";
import { noteOf } from "./turn-notes.ts";

/** The gateway gives up on a report this long after the child's end. */
const REPORT_MS = 30 * 60_000;
/** The wait for a report's turn where no hook will say that the gateway has given up. */
const WAKE_MS = 30_000;

interface Child {
  key: string;
  parent: string;
  /** It stays for further turns, so the gateway never says that it has ended. */
  persistent: boolean;
  /**
   * Its parent will get one more turn once all its children have ended. The gateway starts one for a parent that has
   * yielded, and for a top-level session that ran several children at once.
   */
  summedUp?: boolean;
  /** It is `released` once the gateway has said that it has ended. */
  state: "running" | "ended" | "released";
  /** When the wait for its report is over, by `performance.now()`. */
  until: number;
}

const children = shared("sub-agents", () => new LRUCache<string, Child>({ max: 10_000 }));

/** Whether one of these sessions has a sub-agent that is yet to report. */
export function awaitsReport(parents: string[]): boolean {
  return parents.some((parent) => childrenOf(parent).length > 0);
}

export function registerSubagentReports(api: OpenClawPluginApi): void {
  api.on("subagent_spawned", ({ childSessionKey: key, mode }, { requesterSessionKey: parent }) => {
    if (!parent) return;
    const until = performance.now() + REPORT_MS;
    children.set(key, { key, parent, persistent: mode === "session", state: "running", until });
    const siblings = childrenOf(parent).filter(({ state }) => state !== "released");
    if (siblings.length > 1 && !children.has(parent)) for (const child of siblings) child.summedUp = true;
  });
  api.on("subagent_ended", ({ targetSessionKey: key }) => {
    const child = children.get(key);
    if (child?.summedUp) Object.assign(child, { state: "released", until: performance.now() + WAKE_MS });
    else children.delete(key);
  });
}

export function followSubagentReports(service: { api: OpenClawPluginApi; onStop(cleanup: () => unknown): void }): void {
  service.onStop(followLifecycle(service.api, "sub-agents", noteRunEvent));
}

function noteRunEvent({ phase, runId, sessionKey = "", yielded }: RunEvent): void {
  const self = children.get(sessionKey);
  if (self && self.state !== "released") {
    self.state = phase === "start" || yielded ? "running" : "ended";
    self.until = performance.now() + (self.state === "ended" && self.persistent ? WAKE_MS : REPORT_MS);
  }
  if (yielded) for (const child of childrenOf(sessionKey)) child.summedUp = true;

  const provenance = phase === "start" ? noteOf(runId)?.provenance : undefined;
  if (!provenance || !isReport(provenance)) return;
  const isSummary = provenance.sourceTool === "subagent_settle";
  for (const { key, state, summedUp } of childrenOf(sessionKey))
    if (isSummary ? state !== "running" : key === provenance.sourceSessionKey && !summedUp) children.delete(key);
}

function childrenOf(parent: string): Child[] {
  return [...children.values()].filter((child) => child.parent === parent && performance.now() < child.until);
}
