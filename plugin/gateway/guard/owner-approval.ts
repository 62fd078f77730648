/** Asks a person about a call of an owner's tool, in a turn that has read another session's words. */
import type { CallRequest } from "../../mail/confine/call-request.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { showCall } from "../../mail/text/call-text.ts";
import { describeCall } from "../notify/call-card.ts";
import { mask } from "../sessions/mask.ts";
import type { Call, CallResult, Params } from "./call.ts";
import { askAndWait, ownRequestOf } from "./held-call.ts";

/** The longest that the gateway keeps a card open. */
const CARD_MS = 600_000;

const WHY = "the turn has read another session's message, and this tool is for owners only";

type OwnCard = Pick<Extract<CallResult, { requireApproval?: unknown }>, "requireApproval">;

/** `passed` is the guard's answer so far, which stands if the person agrees. */
export function askForOwner(call: Call, passed: CallResult): CallResult | Promise<CallResult> {
  const { mail } = call.service;
  const ruling = { status: "held", reason: "rule", detail: WHY, expires: mail.policy.settings().dialogExpiry } as const;
  const request: CallRequest = { ...ownRequestOf(call), to: addressOf(call.caller), ruling };
  const unlessApproved = (otherwise: () => Promise<CallResult>): Promise<CallResult> =>
    mail.holds.calls.useApproval(request) ? Promise.resolve(passed) : otherwise();
  return unlessApproved(() =>
    askAndWait(mail, request, { signal: call.signal, again: () => unlessApproved(call.again) }),
  );
}

/**
 * For when the store is broken: has the gateway ask on its own card, and block the call if nobody can be asked. Gives
 * nothing if a card cannot show the call.
 */
export function ownCard(pluginId: string, tool: string, params: Params, why: string): OwnCard | undefined {
  const { description, mayApprove, isWhole } = describeCall(
    showCall(tool, params),
    [`Asked because ${why}.`],
    [],
    mask,
  );
  if (!mayApprove || !isWhole) return undefined;
  return {
    requireApproval: {
      title: `Allow this ${tool} call?`,
      description,
      // The gateway opens no card without `pluginId`. It fills the id in for a hook, but not for a trusted policy.
      pluginId,
      severity: "warning",
      timeoutMs: CARD_MS,
      timeoutReason: "Held for a person, who did not answer. Do not try another route.",
      allowedDecisions: ["allow-once", "deny"],
    },
  };
}
