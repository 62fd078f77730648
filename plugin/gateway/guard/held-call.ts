/** Puts a call to a person, and waits for a while. The request is stored, so an approval can also come later. */
import type { CallRequest } from "../../mail/confine/call-request.ts";
import { isWaiting } from "../../mail/delivery/state.ts";
import type { Mail } from "../../mail/mail.ts";
import { isHeld, isOpen, verdictOf, type Message } from "../../mail/message.ts";
import { signatureOf } from "../../mail/send/drafts.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { endingOf } from "../../mail/text/ending.ts";
import { inertName } from "../../mail/text/envelope.ts";
import { callWaitMsOf } from "../../policy/config/runtimes.ts";
import { personsChat } from "../notify/announce.ts";
import { hasCalledModel } from "../service/run-hooks.ts";
import { block, type Call, type CallResult } from "./call.ts";
import { isOwnerOnly } from "./owner-tools.ts";

const NEXT: Partial<Record<Message["status"], string>> = {
  held: "It has not run, and waits for a person. End your turn and say so. If they approve it, you will be told to make it again",
  denied: "A person denied it",
  refused: "It could not be put to a person",
};

const NEXT_BY_REASON: Partial<Record<Message["reason"], string>> = {
  stopped: "It has not run, because this work was stopped",
  repeat: "It was not put to a person again",
  "session-ended": "It has not run, because the session that it was for has ended, has changed, or now refuses it",
};

/** What every request has that a session makes in its own name. */
export function ownRequestOf(call: Call): Omit<CallRequest, "to" | "ruling"> {
  const { caller, tool, params, callId } = call;
  const { mail } = call.service;
  const run = mail.provenance.current(caller.id);
  return {
    caller,
    tool,
    args: params,
    callId,
    from: addressOf(caller),
    ...signatureOf(mail, caller, caller),
    ownerOnly: isOwnerOnly(tool) || undefined,
    chat: mail.outbox.chats.chatOf(caller, run, personsChat(run?.id, caller.chat)),
  };
}

/** After an approval, `again` judges the call afresh, and finds that approval. */
export async function askAndWait(
  mail: Mail,
  request: CallRequest,
  { signal, again }: { signal?: AbortSignal; again: () => Promise<CallResult> },
): Promise<CallResult> {
  const hold = mail.holds.calls.hold(request);
  if (isHeld(hold)) await mail.holds.calls.waits.wait(hold.id, waitMsOf(mail, request.caller), signal);
  // The store is closed if the wait ended with a reload.
  const now = mail.background.attempt("reading a held call", () => mail.messages.get(hold.id)) ?? hold;
  if (now.reason === "approved") {
    const outcome = await again();
    // Policy may have changed meanwhile, so that the call no longer needs its approval, or cannot use it.
    const isBlocked = outcome && "block" in outcome;
    mail.background.attempt("ending an approval", () =>
      isBlocked ? mail.holds.calls.withdraw(now.id) : mail.holds.calls.useApproval(request),
    );
    return outcome;
  }

  const run = mail.provenance.current(request.caller.id);
  if (run && !isOpen(now.status))
    mail.background.attempt("noting a held call's end", () => mail.outbox.news.markShown(run, now.id));
  const { detail, ...verdict } = verdictOf(now);
  const cause = now.status === "refused" && detail ? ` (${detail})` : "";
  const advice = now.note ? "`note` is your user's own words: act on it." : "Do not try another route.";
  const next = `${NEXT_BY_REASON[now.reason] ?? NEXT[now.status] ?? "Nobody approved it in time"}${cause}. ${advice}`;
  // The field is `actionId`, because a model would take `id` for the id of the job or session that it tried to create.
  return block({ actionId: now.id, ...verdict, to: inertName(now.to.name), note: now.note, next });
}

/** Waits while a pause or a limit holds the call back. It gives nothing if the call may go on. */
export async function waitForBrake(mail: Mail, request: CallRequest, signal?: AbortSignal): Promise<CallResult> {
  const { id } = mail.holds.calls.defer(request);
  await mail.holds.calls.waits.wait(id, waitMsOf(mail, request.caller), signal);
  const now = mail.messages.get(id)!;
  if (now.status === "queued" && isWaiting(now) && !mail.tasks.brakeOn(now) && !signal?.aborted)
    return void mail.ledger.deliver(now);
  const next = isOpen(now.status)
    ? "It has not run, because work is paused. End your turn. You will be told to make it again."
    : `It has not run: it ${endingOf(now)}. Do not try another route.`;
  return block({ actionId: id, status: now.status, reason: now.reason, next });
}

/** A session with a fallback on another runtime waits as long as the gateway's own allows, while its turn is on that one. */
function waitMsOf({ provenance }: Mail, caller: Peer): number {
  return callWaitMsOf(hasCalledModel(provenance.current(caller.id)?.id) ? undefined : caller.powers.runtimes);
}
