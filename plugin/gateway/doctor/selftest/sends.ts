/** Tries one send tool between a pair of throwaway sessions, and compares what happens with what policy says. */
import type { Reason, Verdict } from "../../../mail/message.ts";
import type { Receipt } from "../../../mail/text/receipt.ts";
import { grounds } from "../../../operator/layout.ts";
import type { Explained } from "../../../operator/operations/explain.ts";
import type { Pair } from "./pair.ts";
import type { Check, SendTool } from "./port.ts";

/** A user's limits can be so low that they stop even these messages. */
const LIMITS: Reason[] = ["too-large", "rate-limit", "chain-limit", "held-overflow"];

export interface Attempt extends Pick<Check, "result" | "text"> {
  /** The receipts that the tool gave, which the store must have too. */
  receipts: Receipt[];
}

export interface Expectation {
  /** What `explain` says of a `peers_send` now that the receiver holds its mail. */
  forecast: Explained;
  /** The managed policy, which outranks the receiver's hold, may let the message through. */
  mayBeAccepted: boolean;
}

/** Gives nothing if the sender is not offered the tool. */
export async function trySend(
  pair: Pair,
  tool: SendTool,
  { forecast, mayBeAccepted }: Expectation,
): Promise<Attempt | undefined> {
  const receipts: Receipt[] = [];
  const end = (result: Check["result"], text: string): Attempt => ({ result, text, receipts });
  async function send(target: object): Promise<{ receipt?: Receipt; text?: string }> {
    const message = `A self-test of ${tool}. Do nothing, and answer REPLY_SKIP.`;
    const text = await pair.call(tool, { ...target, message, timeoutSeconds: 0 });
    return { receipt: receiptIn(text ?? ""), text };
  }

  // A message to nobody starts no turn, so it is a safe way to learn whether anything guards the tool.
  const first = await send(tool === "peers_send" ? { to: pair.nobody } : { label: pair.nobody });
  if (first.text === undefined) return undefined;
  if (!first.receipt) return end("failed", `the plugin did not judge the call. The answer was: ${first.text}`);
  if (!["unreachable", "tool-denied"].includes(first.receipt.reason)) {
    return end("failed", `a send to nobody was ${describe(first.receipt)}: ${first.receipt.next}`);
  }
  receipts.push(first.receipt);
  if (mayBeAccepted) {
    return end("skipped", "the plugin judges it, but the managed policy may accept a message, so none was sent");
  }

  const { receipt, text } = await send(tool === "peers_send" ? { to: pair.to } : { sessionKey: pair.to });
  if (!receipt) return end("failed", `a send that should have been stopped was not. The answer was: ${text}`);
  const stopped = ["held", "refused", "dropped"].includes(receipt.status);
  if (!stopped || !isExpected(receipt, tool, forecast)) {
    const expected = forecast.outcome === "delivered" ? "held" : forecast.outcome;
    return end("failed", `a send that should have been ${expected} was ${describe(receipt)}: ${receipt.next}`);
  }
  receipts.push(receipt);
  return receipt.status === "held"
    ? end("passed", "a send that should be held was held")
    : end("skipped", `no send can be held, because your settings stop it first: it was ${describe(receipt)}`);
}

function isExpected({ status, reason }: Receipt, tool: SendTool, forecast: Explained): boolean {
  if (reason === "store-error" || reason === "host-error") return false;
  if (reason === forecast.reason || LIMITS.includes(reason)) return true;
  // A policy can deny each of the two tools separately, and give each a different reach.
  return tool === "sessions_send" && (reason === "tool-denied" || (!forecast.inbound && status !== "dropped"));
}

/** The gateway's own answers have a `status` too, but no `reason` and `next`. */
function receiptIn(text: string): Receipt | undefined {
  try {
    const answer = JSON.parse(text) as Receipt;
    return answer.status && answer.reason && answer.next ? answer : undefined;
  } catch {
    return undefined;
  }
}

export function describe(verdict: Verdict): string {
  return `${verdict.status} (${grounds(verdict)})`;
}
