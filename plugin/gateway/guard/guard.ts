/** Puts each call of the gateway's own session tools to policy, before it runs. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { running, whenRunning } from "../running.ts";
import { inTurn } from "../runs.ts";
import { callerOf } from "../tools.ts";
import { guardAutomation } from "./automations.ts";
import {
  askPerson,
  block,
  recordObserved,
  refuse,
  type Call,
  type CallContext,
  type Outcome,
  type Params,
} from "./call.ts";
import { OWNER_ONLY_TOOLS } from "./owner-tools.ts";
import { guardList, guardRead, guardSearch } from "./reads.ts";
import { guardSend } from "./send.ts";
import { guardSpawn } from "./spawn.ts";

const ROUTES: Record<string, (call: Call) => Outcome | Promise<Outcome>> = {
  sessions_send: guardSend,
  sessions_spawn: guardSpawn,
  automations: guardAutomation,
  sessions_history: guardRead,
  session_status: guardRead,
  sessions: guardRead,
  sessions_list: guardList,
  sessions_search: guardSearch,
  sessions_yield: (call) => void recordObserved(call),
  subagents: (call) => void recordObserved(call),
};

export function registerGuard(api: OpenClawPluginApi): void {
  api.registerTrustedToolPolicy({
    id: "peers-guard",
    description: "Holds the gateway's session tools to the peers policy",
    matcher: [...new Set([...Object.keys(ROUTES), ...OWNER_ONLY_TOOLS])] as [string, ...string[]],
    evaluate: ({ toolName, params }, context) =>
      evaluate(toolName, params, context).catch((error: unknown) => {
        running()?.mail.host.warn(`judging ${toolName}`, error);
        const reason = (error as Error).name === "StoreError" ? "store-error" : "host-error";
        const next = `Nothing was done, because the call could not be judged: ${messageOf(error)}.`;
        return block({ status: "refused", reason, next });
      }),
  });
}

async function evaluate(tool: string, params: Params, context: CallContext): Promise<Outcome> {
  const route = ROUTES[tool];
  // Without the service no turn is handed mail, so a tool that reaches no session has nothing to wait for.
  const service = route ? await whenRunning() : await whenRunning().catch(() => undefined);
  const borrowed = inTurn(context, (turn) => turn.borrowed) && OWNER_ONLY_TOOLS.includes(tool);
  if (!service || (!route && !borrowed)) return undefined;

  const call = { service, caller: callerOf(service, context), tool, params, signal: context.abortSignal };
  const outcome = deny(call) ?? (await route?.(call));
  const stopped = outcome && ("block" in outcome || "requireApproval" in outcome);
  return borrowed && !stopped ? { ...outcome, ...askForOwner(call) } : outcome;
}

function deny(call: Call): Outcome {
  const { service, caller, tool } = call;
  service.mail.refreshPolicy([caller]);
  // A send's own first check is this one, and gives a receipt.
  const denial = tool === "sessions_send" ? undefined : service.mail.policy.toolDenial(caller, tool);
  if (!denial) return undefined;
  const next = `This session may not use ${tool}: ${denial.why}. Do not try another route.`;
  return refuse(call, { reason: "tool-denied", layer: denial.layer, detail: denial.why }, next);
}

function askForOwner(call: Call): Outcome {
  const detail = "the turn has read another session's message, and this tool is for owners only";
  return askPerson(call, { detail }, `Asked because ${detail}. Arguments: ${JSON.stringify(call.params)}`);
}
