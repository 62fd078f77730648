/** Tells mail how each call has ended: whether an approved one ran, and what a call has left in the background. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Run } from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Wake } from "../../mail/provenance/wakes.ts";
import { running } from "../service/current-service.ts";
import type { Params } from "./call.ts";
import { runOf } from "./tasks.ts";

/** What the gateway's tools say of work that goes on after their call. */
interface Details {
  status?: string;
  sessionId?: string;
  pid?: number;
  approvalId?: string;
  expiresAtMs?: number;
  async?: boolean;
  taskId?: string;
}

export function registerCallResults(api: OpenClawPluginApi): void {
  api.on("after_tool_call", ({ toolName: tool, runId, toolCallId: callId, params, result, error }, context) => {
    const mail = running()?.mail;
    const run = mail && runOf(mail, { runId: runId ?? context.runId });
    if (!run) return;
    const details = (result as { details?: Details } | undefined)?.details ?? {};
    mail.background.attempt("following a call", () => followBackground(mail, run, tool, params, details));
    const outcome = { tool, callId, failed: error !== undefined };
    mail.background.attempt("logging a call's result", () => mail.holds.calls.runs.noteResult(run.id, outcome));
  });
}

/** The gateway has started this run for work that an earlier run left in the background. */
export function followWake(mail: Mail, run: Run, kind: Wake["kind"], prompt: string): void {
  const all = mail.provenance.wakes.of(run.session).filter((each) => each.kind === kind);
  const wake = all.find(({ id }) => prompt.includes(id.slice(0, 8))) ?? all[0];
  if (!wake) return;
  mail.provenance.noteWake(run, wake);
  // The gateway tells a heartbeat to say nothing, or to speak to a chat, so mail wakes the session for its asker.
  if (kind !== "command") mail.questions.resume(run, mail.questions.inRun(wake.run));
  if (kind !== "command" || wake.until === 0) mail.provenance.wakes.remove(wake);
}

/** Notes the work that a call has left in the background, if it has left any. */
export function followBackground(mail: Mail, run: Run, tool: string, params: Params, details: Details): void {
  const { provenance, tasks, host } = mail;
  const { status, sessionId, pid, approvalId, expiresAtMs, taskId } = details;
  const add = (wake: Pick<Wake, "kind" | "id" | "pid">, lastsMs?: number): void => {
    // A stranger's turn, or one that has just read marked text, must not come back as a plain job's.
    const isPlain = provenance.marksOf(run).size === 0 && host.originOf(run.session, run.id).by !== "stranger";
    if (!provenance.placeOf(run) && isPlain) return;
    tasks.begin({ id: run.session, key: run.session, name: run.session });
    provenance.wakes.add({ ...wake, run, sources: provenance.sourcesOfRun(run) }, lastsMs);
  };
  if (tool === "exec" && status === "running" && sessionId && pid)
    add({ kind: "command", id: sessionId, pid }, Number(params.timeoutSeconds) * 1000 || undefined);
  else if (tool === "exec" && status === "approval-pending" && approvalId)
    add({ kind: "approval", id: approvalId }, expiresAtMs && expiresAtMs - host.now());
  else if (details.async && status === "started" && taskId) add({ kind: "job", id: taskId });
  else if (tool === "process" && (status === "completed" || status === "failed")) {
    // The model has read how the command ended.
    const wake = provenance.wakes.of(run.session).find(({ id }) => id === params.sessionId);
    if (wake && (params.action === "kill" || !host.isAlive(wake.pid!))) provenance.wakes.remove(wake);
  }
}
