import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { running } from "../service/current-service.ts";

/** Tells mail how each call has ended, so that the log can say whether an approved one ran. */
export function registerCallResults(api: OpenClawPluginApi): void {
  api.on("after_tool_call", ({ toolName: tool, runId, toolCallId: callId, error }, context) => {
    const [mail, run] = [running()?.mail, runId ?? context.runId];
    if (!mail || !run) return;
    const result = { tool, callId, failed: error !== undefined };
    mail.background.attempt("logging a call's result", () => mail.holds.calls.runs.noteResult(run, result));
  });
}
