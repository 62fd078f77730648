/** Deciding a hold, and looking up how any message stands. All three answer with its receipt. */
import type { HoldResult } from "../../mail/holds/holds.ts";
import { verdictOf, type Message, type Verdict } from "../../mail/message.ts";
import { receiptOf } from "../../mail/text/receipt.ts";
import { grounds, oneLine, sentence } from "../layout.ts";
import { endsOf, messageWithId, type Ends } from "../lookup.ts";
import { defineOperation, type Desk } from "../operation.ts";

export interface Standing extends Ends, Verdict {
  id: string;
  at: number;
  chars: number;
  deliveredAt?: number;
  /** What its sender is told to do. */
  next: string;
}

export interface Decided extends Standing {
  /** False if it was no longer held, so that this call changed nothing. */
  decided: boolean;
}

export const approve = defineOperation({
  name: "approve",
  scope: "operator.approvals",
  summary: "Let a held message through",
  words: ["id"],

  async run(desk, { id, always }) {
    const { mail, by } = desk;
    const before = await messageWithId(mail, id);
    const result = decided(desk, (await mail.holds.approve(before.id, { by, always }))!);
    return { ...result, heldFor: before.reason, always: result.decided && always === true && !before.to.gateway };
  },

  failed: ({ decided }) => !decided,

  render(result, { command }) {
    const lines = renderDecision("Approved", result);
    if (!result.always) return lines;
    const limit =
      result.heldFor === "class" ? [] : ["That lifts class holds only, so others like this one will be held."];
    return [...lines, `This sender is now always allowed to this receiver; see ${command} trust.`, ...limit];
  },
});

export const deny = defineOperation({
  name: "deny",
  scope: "operator.approvals",
  summary: "Turn a held message down",
  words: ["id"],
  async run(desk, { id }) {
    const message = await messageWithId(desk.mail, id);
    return decided(desk, (await desk.mail.holds.deny(message.id, { by: desk.by }))!);
  },
  failed: ({ decided }) => !decided,
  render: (result) => renderDecision("Denied", result),
});

export const receipt = defineOperation({
  name: "receipt",
  scope: "operator.admin",
  summary: "Say what became of one message",
  words: ["id"],
  run: async (desk, { id }) => standing(desk, await messageWithId(desk.mail, id)),
  render: (result) => [headline(result), ...(result.detail ? [sentence(result.detail)] : [])],
});

function standing({ mask }: Desk, message: Message): Standing {
  const { id, at, chars, deliveredAt, detail } = message;
  const verdict = { ...verdictOf(message), detail: detail && mask(detail) };
  return { id, ...verdict, ...endsOf(message), at, chars, deliveredAt, next: receiptOf({ id, ...verdict }).next };
}

function decided(desk: Desk, outcome: HoldResult): Decided {
  return { ...standing(desk, outcome.message), decided: outcome.decided };
}

function renderDecision(verb: string, result: Decided): string[] {
  return [`${result.decided ? verb : "Nothing changed, because it is not held here"}. ${headline(result)}`];
}

function headline(message: Standing): string {
  const { id, fromName, toName, status, reason } = message;
  const why = reason === status ? "" : ` (${grounds(message)})`;
  return `${id}, from ${oneLine(fromName)} to ${oneLine(toName)}, is ${status}${why}.`;
}
