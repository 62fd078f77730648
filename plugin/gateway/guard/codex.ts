/** Codex reports some calls twice. */
import { noteOf } from "../service/turn-notes.ts";
import type { CallContext, ToolEvent } from "./call.ts";

/** Codex puts the name of a group of tools before the name of each. */
const GROUPS = ["openclaw_direct", "openclaw"];

/** Codex reports a call of one of the gateway's tools before the gateway does. The guard judges the gateway's report. */
export function isEcho({ toolName }: ToolEvent, { runId }: Pick<CallContext, "runId">): boolean {
  const tools = noteOf(runId)?.codexTools;
  if (!tools || tools.includes(toolName)) return false;
  return GROUPS.some((group) => toolName.startsWith(group) && tools.includes(toolName.slice(group.length)));
}
