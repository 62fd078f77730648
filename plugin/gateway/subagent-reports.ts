/**
 * Which sub-agents have yet to report to the session that spawned them. No stored entry tells: a child that is queued
 * looks idle, and one may be deleted before its report starts a turn. Sessions are named by key, as the hooks name them.
 */
import { LRUCache } from "lru-cache";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isReport } from "./guard/origin.ts";
import { followLifecycle, type RunEvent } from "./lifecycle.ts";
import { noteOf } from "./run-notes.ts";
import type { Service } from "./service.ts";
import { shared } from "./shared.ts";

/** The gateway gives up on a report this long after the child's end. */
const REPORT_MS = 30 * 60_000;
/** The wait for a report's turn where no hook will say that the gateway has given up. */
const WAKE_MS = 60_000;

interface Child {
  parent: string;
  /** It stays for further turns, so the gateway never says that it has ended. */
  persistent: boolean;
  /** Its parent has yielded. The gateway then says that the child has ended before it wakes the parent. */
  awaited?: boolean;
  /** It is `released` once the gateway has said that it has ended. */
  state: "running" | "ended" | "released";
  /** When the wait for its report is over, by `performance.now()`. */
  until: number;
}

const children = shared("sub-agents", () => new LRUCache<string, Child>({ max: 10_000 }));

/** Whether one of these sessions has a sub-agent that is yet to report. */
export function awaitsReport(parents: string[]): boolean {
  return children.find(({ parent, until }) => parents.includes(parent) && performance.now() < until) !== undefined;
}

export function registerSubagentReports(api: OpenClawPluginApi): void {
  api.on("subagent_spawned", ({ childSessionKey, mode }, { requesterSessionKey: parent }) => {
    const until = performance.now() + REPORT_MS;
    if (parent) children.set(childSessionKey, { parent, persistent: mode === "session", state: "running", until });
  });
  api.on("subagent_ended", ({ targetSessionKey }) => {
    const child = children.get(targetSessionKey);
    if (child?.awaited) Object.assign(child, { state: "released", until: performance.now() + WAKE_MS });
    else children.delete(targetSessionKey);
  });
}

export function followSubagentReports(service: Service): void {
  service.onStop(followLifecycle(service.api, "sub-agents", noteRunEvent));
}

function noteRunEvent({ phase, runId, sessionKey = "", yielded }: RunEvent): void {
  const self = children.get(sessionKey);
  if (self && self.state !== "released") {
    self.state = phase === "start" || yielded ? "running" : "ended";
    self.until = performance.now() + (self.state === "ended" && self.persistent ? WAKE_MS : REPORT_MS);
  }
  const { provenance } = noteOf(runId) ?? {};
  const report = phase === "start" && provenance && isReport(provenance) ? provenance : undefined;
  if (!report && !yielded) return;
  // A session that has yielded gets all its children's reports in one turn, which names only one child.
  const isRead = (key: string, { state }: Child): boolean =>
    key === report?.sourceSessionKey || (report?.sourceTool === "subagent_settle" && state !== "running");
  for (const [key, child] of [...children.entries()]) {
    if (child.parent !== sessionKey) continue;
    if (yielded) child.awaited = true;
    else if (isRead(key, child)) children.delete(key);
  }
}
