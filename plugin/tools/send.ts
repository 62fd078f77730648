import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import { isRemote } from "../mail/delivery/state.ts";
import { isSenderOf } from "../mail/message.ts";
import { checkRecipient, findRecipient } from "../mail/send/recipients.ts";
import { namesSeveral } from "../mail/send/several.ts";
import { addressOf } from "../mail/sessions/names.ts";
import { receiptOf } from "../mail/text/receipt.ts";
import { logObserved } from "./access.ts";
import { sendToSeveral } from "./send-several.ts";
import { sendAndWait, withSubscription } from "./sending.ts";
import { defineTool, type ToolCall } from "./tool.ts";

export const peersSend = defineTool(
  "peers_send",
  "Message another session. Returns a receipt; follow its `next`. Never ask a peer to do what you were denied.",
  run,
);

function run(call: ToolCall, args: ToolArguments["peers_send"]): Promise<object> | object {
  const { to, message, notifyWhenIdle, converse, cancel } = args;
  if (cancel && message)
    return { error: "cancel sends nothing", next: "Nothing was done. Give either cancel or message." };
  if (cancel) return cancelMessage(call, cancel.trim().toLowerCase());
  if (to === undefined) return { error: 'arguments: "to" is required', next: "Correct the arguments and call again." };
  if (args.when === "next-turn" && (args.timeoutSeconds || converse))
    return { error: "next-turn wakes nobody, so no reply would come", next: "Nothing was sent. Leave out `when`." };
  const isWatchOnly = notifyWhenIdle && !message;
  if (typeof to === "string" && isWatchOnly) return watchOnly(call, to);
  if (typeof to === "string" && (converse || !namesSeveral(to))) return sendAndWait(call, { ...args, to });
  if (!converse && !isWatchOnly) return sendToSeveral(call, { ...args, to });
  const error = `${converse ? "converse" : "notifyWhenIdle without a message"} works with one session only`;
  return { error, next: "Nothing was sent. Give one name in `to`." };
}

async function watchOnly(call: ToolCall, to: string): Promise<object> {
  const { mail, caller, chat } = call;
  mail.refreshPolicy([caller]);
  const request = { from: caller, to, watching: true };
  const found = checkRecipient(mail, request, await findRecipient(mail, request));
  if ("refusal" in found) return receiptOf(mail.sender.recordRefusal(request, found.refusal));
  logObserved(call, "peers_send", { access: "reach", target: found.session });
  return withSubscription({ next: "" }, mail.replies.watches.subscribe(caller, found.session, { chat }));
}

async function cancelMessage({ mail, caller }: ToolCall, id: string): Promise<object> {
  const message = mail.messages.get(id);
  if (!message || message.call || !isSenderOf(message, caller))
    return { error: "you have not sent a message with that id", next: "Nothing changed. Use the id from a receipt." };
  const ended = await mail.control.cancel(message, addressOf(caller));
  const run = mail.provenance.current(caller.id);
  if (ended && run) mail.outbox.news.markShown(run, id);
  const receipt = mail.questions.receiptOf(mail.messages.get(id)!);
  if (!ended) return { ...receipt, cancelled: false, next: "Nothing changed, because no work for it is under way." };
  const limit = isRemote(message)
    ? "It has left for another gateway, which may still act on it"
    : "What had already run stays done";
  return { ...receipt, cancelled: true, progress: "stopped", next: `Cancelled, and no answer will come. ${limit}.` };
}
