/** Checks each call of a confined session against its terms: those of its side session, or its own in this task. */
import table from "../../../policies/confinement.json" with { type: "json" };
import type { ToolUse } from "../../mail/confine/confinement.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { scriptsRunOnNode } from "../../policy/config/models.ts";
import { CODEX } from "../../policy/config/runtimes.ts";
import { isPromptFile } from "../../policy/file-rule.ts";
import { fold, foldPath, matcher } from "../../policy/pattern.ts";
import { rootOf, type Power } from "../../policy/session.ts";
import { personsChat } from "../notify/announce.ts";
import { block, type CallContext, type CallResult, type GuardService, type ToolEvent } from "./call.ts";
import { isNestedInApproved, noteApprovedScript } from "./code-mode.ts";
import { askAndWait, waitForBrake } from "./held-call.ts";
import { isOwnerOnly } from "./owner-tools.ts";
import type { NamedFile } from "./paths.ts";

const isPrivateTool = matcher(table.privateTools);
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
  found: { files: NamedFile[]; objection?: string },
): Promise<CallResult> {
  const { mail, directory } = service;
  const { toolName: tool, params, toolCallId } = event;
  const receiver = rootOf(caller).sideOf;
  mail.refreshPolicy([receiver ?? caller]);
  const isScript = event.toolKind === "code_mode_exec";
  if (receiver && !isScript && directory.lacksToolOf(receiver, rootOf(caller), tool))
    return block({ status: "refused", reason: "tool-denied", next: `The receiver does not have ${tool}.` });

  const place = mail.provenance.placeOf(mail.provenance.current(caller.id));
  if (mail.tasks.brakes.on(place?.task)) {
    const address = addressOf(caller);
    const ruling = { status: "queued", reason: "rule" } as const;
    const own = { caller, tool, args: params, from: address, to: address, sender: mail.policy.partyOf(caller), ruling };
    const stop = await waitForBrake(mail, own, context.abortSignal);
    return stop ?? guardConfined(service, await directory.caller(context), event, context, found);
  }
  const alwaysAsks = isOwnerOnly(tool) || found.objection !== undefined;
  const inApprovedScript = isNestedInApproved(context.runId, toolCallId);
  const writesFiles = found.files.some(({ access }) => access === "writes");
  const powers = powersUsed(service, caller, event);
  const use: ToolUse = { tool, args: params, powers, alwaysAsks, writesFiles, inApprovedScript };
  const permission = mail.confine.permissionFor(caller, use);
  if (permission.kind === "ended") return block(ENDED);
  if (permission.kind !== "runs") {
    const ruling = { ...permission.request.ruling, detail: found.objection };
    const ownerOnly = isOwnerOnly(tool) || undefined;
    // If the approval comes after the turn, the turn that it starts is posted where this one would have been.
    const run = mail.provenance.current(caller.id);
    const chat = receiver ? undefined : mail.outbox.chats.chatOf(caller, run, personsChat(run?.id, caller.chat));
    const request = { ...permission.request, ruling, callId: toolCallId, ownerOnly, chat };
    const again = async (): Promise<CallResult> =>
      guardConfined(service, await directory.caller(context), event, context, found);
    if (!mail.holds.calls.useApproval(request)) {
      if (permission.kind === "asks" || mail.holds.calls.isDenied(request))
        return askAndWait(mail, request, { signal: context.abortSignal, again });
      mail.holds.calls.logAllowed(request, permission.grant ?? { detail: "part of a script that a person allowed" });
    }
    if (isScript) noteApprovedScript(context.runId, toolCallId);
  }
  const isApproved = inApprovedScript || permission.kind !== "runs";
  if (isApproved && tool === "exec" && !isScript) await service.answerFollowUp?.(caller, params);
  if (tool === "wait") noteApprovedScript(context.runId, toolCallId, { resumes: true });
  if (readsPrivateText(event, found.files)) mail.confine.sides.expose(caller);
  // An approval covers the call that it showed, and no later call that carries the result away.
  const seen = found.files.filter(({ access }) => access !== "writes");
  const learns = isApproved
    ? seen.length > 0 || use.powers.some((power) => power !== "web" && power !== "write")
    : seen.some(({ path }) => caller.promptFolders?.some((folder) => isPromptFile(path, folder)));
  if (learns) mail.confine.sides.inform(caller);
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
  // Nobody is asked about a command that the gateway denies. Codex runs it all the same, in a sandbox of its own.
  const { mode = caller.powers.execMode, sandboxed, runtimes } = caller.powers;
  return !sandboxed && !runtimes?.includes(CODEX) && (mode === "read-only" || mode === "deny") ? [] : ["commands"];
}

function readsPrivateText({ toolName }: ToolEvent, files: NamedFile[]): boolean {
  const paths = files.flatMap(({ access, typed, path }) => (access === "reads" ? [typed, path] : []));
  return isPrivateTool(toolName) || paths.map(foldPath).some(isPrivatePath);
}
