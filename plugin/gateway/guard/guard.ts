/** Puts a call of one of the gateway's own session tools to policy, before it runs. */
import { withFacts } from "../../mail/sessions/gather.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { noteOf } from "../service/turn-notes.ts";
import { guardAutomation } from "./automations.ts";
import {
  block,
  recordObserved,
  refuse,
  type Call,
  type CallContext,
  type CallResult,
  type Commit,
  type GuardService,
  type Params,
  type ToolGuard,
} from "./call.ts";
import { askForOwner, ownCard } from "./owner-approval.ts";
import { isOwnerOnly } from "./owner-tools.ts";
import { guardList, guardRead, guardRecall, guardSearch } from "./reads.ts";
import { guardSend } from "./send.ts";
import { guardCreate, guardSpawn, guardSteering } from "./spawn.ts";
import { guardNewCards } from "./workboard.ts";

type Context = Pick<CallContext, "sessionKey" | "agentId" | "runId" | "toolCallId" | "abortSignal">;

export const ROUTES: Partial<Record<string, ToolGuard>> = {
  sessions_send: guardSend,
  sessions_spawn: guardSpawn,
  sessions_create: guardCreate,
  automations: guardAutomation,
  workboard_create: guardNewCards,
  workboard_decompose: guardNewCards,
  workboard_board_create: guardNewCards,
  codex_session_send: guardSteering,
  sessions_history: guardRead,
  session_status: guardRead,
  sessions: guardRead,
  sessions_list: guardList,
  sessions_search: guardSearch,
  memory_search: guardRecall,
  sessions_yield: (call) => () => void recordObserved(call),
  subagents: (call) => () => void recordObserved(call),
};

/** It never rejects: a fault is a block, or a question for a person. */
export async function guardCall(
  service: GuardService,
  tool: string,
  params: Params,
  context: Context,
): Promise<CallResult> {
  const { mail, directory } = service;
  try {
    const unguarded = mail.host.unguarded();
    if (unguarded) throw new Error(unguarded);
    const route = ROUTES[tool];
    const needsOwner = isOwnerOnly(tool) && hasPeerInput(service, context);
    if (!route && !needsOwner) return undefined;

    const gather = async (): Promise<{ call: Call; commit?: Commit }> => {
      const again = (): Promise<CallResult> => guardCall(service, tool, params, context);
      const call = {
        service,
        caller: await directory.caller(context),
        tool,
        params,
        callId: context.toolCallId,
        signal: context.abortSignal,
        again,
      };
      return { call, commit: await route?.(call) };
    };
    return await withFacts(directory, gather, async ({ call, commit }) => {
      const outcome = deny(call) ?? (await commit?.());
      const stopped = outcome && ("block" in outcome || "requireApproval" in outcome);
      // Do not ask a person twice about one call. A confined session's terms already ask about each of these tools.
      const isAsked = stopped || call.asked || mail.confine.binds(call.caller);
      return needsOwner && !isAsked ? askForOwner(call, outcome) : outcome;
    });
  } catch (error) {
    mail.host.warn(`judging ${tool}`, error);
    return unjudged(service.pluginId, tool, params, error);
  }
}

/**
 * For a call that could not be judged. A person can still allow a tool that reaches no session, if a card can show
 * the call, because that tool may be needed to repair the gateway.
 */
export function unjudged(pluginId: string, tool: string, params: Params, error: unknown): CallResult {
  const card = !ROUTES[tool] && ownCard(pluginId, tool, params, "the turn may have read another session's message");
  if (card) return card;
  const reason = (error as Error).name === "StoreError" ? "store-error" : "host-error";
  const next = `Nothing was done, because the call could not be judged: ${messageOf(error)}.`;
  return block({ status: "refused", reason, next });
}

/** Whether the calling turn may have read another session's words. It throws if that cannot be told. */
function hasPeerInput({ mail, directory }: GuardService, { sessionKey, agentId, runId }: Context): boolean {
  if (noteOf(runId)?.unfollowed) return true;
  const session = mail.provenance.sessionOf(runId ?? "") ?? (sessionKey && directory.idOf(sessionKey, agentId));
  if (!session) return false;
  const run = runId ? mail.provenance.enter(session, runId) : mail.provenance.current(session);
  return run !== undefined && mail.provenance.hasPeerInput(run);
}

function deny(call: Call): CallResult {
  const { service, caller, tool } = call;
  service.mail.refreshPolicy([caller]);
  // `sessions_send` is skipped here, because a send makes this check itself and returns a receipt.
  const denial = tool === "sessions_send" ? undefined : service.mail.policy.toolDenial(caller, tool);
  if (!denial) return undefined;
  const next = `This session may not use ${tool}: ${denial.why}. Do not try another route.`;
  return refuse(call, { reason: "tool-denied", layer: denial.layer, detail: denial.why }, next);
}
