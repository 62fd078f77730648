/** Checks each call of a confined session against the terms of its side session. */
import table from "../../../policies/confinement.json" with { type: "json" };
import type { ToolUse } from "../../mail/confine/confinement.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { fold, matcher } from "../../policy/pattern.ts";
import { rootOf, type Power } from "../../policy/session.ts";
import { isNestedInApproved, noteApprovedScript, scriptsRunOnNode } from "../code-mode.ts";
import { block, type CallContext, type GuardService, type Outcome, type ToolEvent } from "./call.ts";
import { askAndWait } from "./held-call.ts";
import { pathsReadBy } from "./marks.ts";
import { isOwnerOnly } from "./owner-tools.ts";

const isPrivatePath = matcher(table.privatePaths);

/** Rules do not count these tools as powers, but a stranger still must not use them without a person's approval. */
const FURTHER_POWERS = new Map(Object.entries(table.furtherPowers as Record<string, Power[]>));

const ENDED = {
  status: "refused",
  reason: "session-ended",
  next: "The session that this side session stands in for has ended, has changed, or now refuses this sender. Stop, and say so.",
};

/** `caller` is a confined session. A fault is thrown. */
export async function guardConfined(
  service: GuardService,
  caller: Peer,
  event: ToolEvent,
  context: Pick<CallContext, "sessionKey" | "agentId" | "runId" | "abortSignal">,
): Promise<Outcome> {
  const { mail, directory } = service;
  const { toolName: tool, params, toolCallId } = event;
  const receiver = rootOf(caller).sideOf;
  mail.refreshPolicy([receiver ?? caller]);
  const isScript = event.toolKind === "code_mode_exec";
  if (receiver && !isScript && directory.lacksToolOf(receiver, rootOf(caller), tool))
    return block({ status: "refused", reason: "tool-denied", next: `The receiver does not have ${tool}.` });

  const alwaysAsks = isOwnerOnly(tool);
  const inApprovedScript = isNestedInApproved(context.runId, toolCallId);
  const use: ToolUse = { tool, args: params, powers: powersUsed(service, caller, event), alwaysAsks, inApprovedScript };
  const permission = mail.confinement.permissionFor(caller, use);
  if (permission.kind === "ended") return block(ENDED);
  if (permission.kind !== "runs") {
    const request = { ...permission.request, callId: toolCallId, ownerOnly: alwaysAsks || undefined };
    const again = async (): Promise<Outcome> => guardConfined(service, await directory.caller(context), event, context);
    if (!mail.calls.useApproval(request)) {
      if (permission.kind === "asks" || mail.calls.isDenied(request))
        return askAndWait(mail, request, { signal: context.abortSignal, again });
      mail.calls.logAllowed(request, permission.grant ?? { detail: "part of a script that a person allowed" });
    }
    if (isScript) noteApprovedScript(context.runId, toolCallId);
  }
  const isApproved = inApprovedScript || permission.kind !== "runs";
  if (isApproved && tool === "exec" && !isScript) await service.answerFollowUp?.(caller, params);
  if (tool === "wait") noteApprovedScript(context.runId, toolCallId, { resumes: true });
  if (await readsPrivateText(caller, event)) mail.sides.expose(caller);
  return undefined;
}

function powersUsed(
  { mail, directory }: GuardService,
  caller: Peer,
  { toolName, toolKind, params }: ToolEvent,
): Power[] {
  if (toolKind === "code_mode_exec") return scriptsRunOnNode(directory.config(), caller) ? ["commands"] : [];
  // `process` can type into a command that is running.
  if (toolName === "process") return table.watchingActions.includes(String(params.action)) ? [] : ["commands"];
  if (toolName === "session_status") return params.model === undefined ? [] : ["admin"];
  if (toolName !== "exec") return FURTHER_POWERS.get(toolName) ?? mail.policy.powersOfTool(fold(toolName));
  // Nobody is asked about a command that the gateway denies.
  const { mode = caller.powers.execMode, sandboxed } = caller.powers;
  return !sandboxed && (mode === "read-only" || mode === "deny") ? [] : ["commands"];
}

async function readsPrivateText(caller: Peer, { toolName, params }: ToolEvent): Promise<boolean> {
  return (
    table.privateTools.includes(toolName) || (await pathsReadBy(caller, toolName, params)).map(fold).some(isPrivatePath)
  );
}
