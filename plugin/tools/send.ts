import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import { checkRecipient, findRecipient } from "../mail/send/recipients.ts";
import { namesSeveral } from "../mail/send/several.ts";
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
  const { to, message, notifyWhenIdle, converse } = args;
  const isWatchOnly = notifyWhenIdle && !message;
  if (typeof to === "string" && isWatchOnly) return watchOnly(call, to);
  if (typeof to === "string" && (converse || !namesSeveral(to))) return sendAndWait(call, { ...args, to });
  if (!converse && !isWatchOnly) return sendToSeveral(call, args);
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
