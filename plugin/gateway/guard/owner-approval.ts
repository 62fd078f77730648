/** Asks a person about a call of an owner's tool, in a turn that has read another session's words. */
import type { CallRequest } from "../../mail/confine/call-request.ts";
import { denialOf } from "../../mail/holds/calls.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { showCall } from "../../mail/text/call-text.ts";
import { describeCall } from "../notify/call-card.ts";
import { mask } from "../sessions/mask.ts";
import { record, type Call, type CallResult, type Params } from "./call.ts";
import { askAndWait, ownRequestOf } from "./held-call.ts";

/** The longest that the gateway keeps a card open. */
const CARD_MS = 600_000;

const WHY = "the turn has read another session's message, and this tool is for owners only";

type OwnCard = Pick<Extract<CallResult, { requireApproval?: unknown }>, "requireApproval">;

/**
 * `passed` is the guard's answer so far, which stands if the person agrees. The gateway's own card asks, if it can show
 * the call exactly. Any other call is held, so that it can be read whole and decided elsewhere.
 */
export function askForOwner(call: Call, passed: CallResult): CallResult | Promise<CallResult> {
  const { service, caller, tool, params, signal } = call;
  const { mail, pluginId } = service;
  const expires = mail.policy.settings().dialogExpiry;
  const request: CallRequest = {
    ...ownRequestOf(call),
    to: addressOf(caller),
    ruling: { status: "held", reason: "rule", detail: WHY, expires },
  };
  if (mail.holds.calls.useApproval(request)) return passed;

  const { task } = mail.tasks.begin(addressOf(caller));
  const onResolution = (answer: string): void =>
    mail.background.attempt("recording an answer", () => {
      if (answer.startsWith("allow"))
        return mail.holds.calls.logAllowed(request, { detail: "allowed on the gateway's card" });
      if (answer !== "deny") return record(call, { status: "expired", reason: "timeout" });
      mail.holds.calls.noteDenial(task, denialOf(request));
      record(call, { status: "denied", reason: "denied" });
    });
  const card = !mail.holds.calls.isDenied(request) && ownCard(pluginId, tool, params, WHY, { expires, onResolution });
  if (!card) {
    const again = (): Promise<CallResult> =>
      mail.holds.calls.useApproval(request) ? Promise.resolve(passed) : call.again();
    return askAndWait(mail, request, { signal, again });
  }
  record(call, { status: "held", detail: WHY });
  return { ...passed, ...card };
}

/** Has the gateway ask on its own card, and block the call if nobody can be asked. Gives nothing if a card cannot show the call. */
export function ownCard(
  pluginId: string,
  tool: string,
  params: Params,
  why: string,
  { expires = Infinity, onResolution }: { expires?: number; onResolution?: (answer: string) => void } = {},
): OwnCard | undefined {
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
      timeoutMs: Math.min(expires, CARD_MS),
      timeoutReason: "Held for a person, who did not answer. Do not try another route.",
      allowedDecisions: ["allow-once", "deny"],
      onResolution,
    },
  };
}
