/** A person's own message to one or several sessions. */
import { plainName } from "../../mail/text/plain-text.ts";
import type { Receipt } from "../../mail/text/receipt.ts";
import { count, sentence } from "../layout.ts";
import { defineOperation, type OperationContext } from "../operation.ts";

/** The answer must fit on one page of a chat, because asking for the next page would send the message again. */
const MAX_LINES = 50;
const NAME_CHARS = 50;

interface Sent extends Receipt {
  /** The true cause of a refusal, which an agent would not be told. */
  detail?: string;
}

const isRefused = ({ status }: Receipt): boolean => status === "refused";

export const send = defineOperation({
  name: "send",
  scope: "operator.admin",
  summary: "Send your own message to one session, or to all that match a pattern",
  words: ["to", "text"],
  endsInText: true,

  async run(context, { to, text }) {
    const { receipts } = await context.mail.sender.sendToSeveral({ to, text, person: context.by });
    return { receipts: receipts.map((receipt): Sent => ({ ...receipt, detail: causeOf(context, receipt) })) };
  },

  failed: ({ receipts }) => receipts.some(isRefused),

  render({ receipts }) {
    const refused = receipts.filter(isRefused);
    const sent = receipts.length - refused.length;
    const listed = [...refused, ...receipts.filter((receipt) => !isRefused(receipt))].slice(0, MAX_LINES);
    const cause = refused.find(({ detail }) => detail)?.detail;
    return [
      sent === 0
        ? "Not sent."
        : `Sent to ${count(sent, "session")}${refused.length > 0 ? `, and refused by ${refused.length}` : ""}.`,
      ...listed.map((receipt) => {
        const { id, to = id, status, reason } = receipt;
        return `${plainName(to, NAME_CHARS)}: ${status}${isRefused(receipt) ? ` (${reason})` : ""}`;
      }),
      ...(receipts.length > listed.length ? [`And ${receipts.length - listed.length} more.`] : []),
      ...(cause && receipts.length === 1 ? [`Cause: ${sentence(cause)}`] : []),
    ];
  },

  next: ({ receipts: [first, second] }) =>
    first && !isRefused(first) && !second
      ? [{ label: "See if it arrived", command: `/peers receipt ${first.id}` }]
      : [{ label: "See the log", command: "/peers log" }],
});

function causeOf({ mail }: OperationContext, receipt: Receipt): string | undefined {
  if (!isRefused(receipt)) return undefined;
  if (receipt.reason === "store-error" || receipt.reason === "host-error") return receipt.next;
  return mail.ledger.entries({ id: receipt.id, limit: 1 })[0]?.detail;
}
