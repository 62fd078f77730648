/** Codex reports a call of one of the gateway's tools, and the gateway then reports it again. It is judged once. */
import { hash } from "node:crypto";
import { canonical } from "../../policy/confinement.ts";
import { noteOf, noteRun } from "../service/turn-notes.ts";
import type { CallContext, CallResult, ToolEvent } from "./call.ts";

/** Codex puts the name of a group of tools before the name of each. */
const GROUPS = ["openclaw_direct", "openclaw"];

/** `guard` names the caller, since each of the guards judges every call. */
export async function judgeOnce(
  guard: string,
  { toolName, toolCallId, params }: ToolEvent,
  { runId }: Pick<CallContext, "runId">,
  judge: () => Promise<CallResult>,
): Promise<CallResult> {
  const tools = noteOf(runId)?.codexTools;
  if (!tools) return judge();
  if (!tools.includes(toolName)) {
    const isGrouped = GROUPS.some(
      (group) => toolName.startsWith(group) && tools.includes(toolName.slice(group.length)),
    );
    return isGrouped ? undefined : judge();
  }

  // A tool outside the groups has one name in both reports, and some turns have only one. So the first is judged.
  const [call, passed = new Set<string>()] = [
    hash("sha256", canonical([guard, toolName, toolCallId, params])),
    noteOf(runId)!.passedOnce,
  ];
  noteRun(runId, { passedOnce: passed });
  if (passed.delete(call)) return undefined;
  const result = await judge();
  if (!result && toolCallId) passed.add(call);
  return result;
}
