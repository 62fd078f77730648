/** Deciding a hold, and looking up how any message stands. All three answer with its receipt. */
import type { HoldResult } from "../../mail/holds/holds.ts";
import { isHeld, verdictOf, type Message, type Verdict } from "../../mail/message.ts";
import type { Receipt } from "../../mail/text/receipt.ts";
import { alsoReleasedBy, powersInWords } from "../always-allow.ts";
import { count, grounds, oneLine, sentence } from "../layout.ts";
import { endsOf, messageWithId, type Ends } from "../lookup.ts";
import { defineOperation, type NextStep, type OperationContext } from "../operation.ts";

export interface Standing extends Ends, Verdict, Pick<Receipt, "task" | "progress"> {
  id: string;
  at: number;
  chars: number;
  /** Set if it is a held call of this tool, and no message. */
  tool?: string;
  deliveredAt?: number;
  /** Why the turn that it started in its receiver failed, if that turn did. */
  failure?: string;
  /** What its sender is told to do. */
  next: string;
}

export interface Decided extends Standing {
  /** False if it was no longer held, so that this call changed nothing. */
  decided: boolean;
  /** How many messages still wait for a person. */
  stillHeld: number;
  /** With `all`: how many other copies of the same send this call decided. */
  copies?: number;
}

export interface Approved extends Decided {
  heldFor: Verdict["reason"];
  always: boolean;
  /** The ids of the other holds that `always` let through. */
  released: string[];
  /** For a confined call with `always`: the rest of its message's work may use `powers` unasked. */
  allowedRest?: boolean;
  powers?: string[];
}

export const approve = defineOperation<"approve", Approved>({
  name: "approve",
  scope: "operator.approvals",
  summary: "Let a held message or call through",
  words: ["id"],

  async run(context, { id, always, all, others: told }) {
    const { mail, by } = context;
    const before = await messageWithId(mail, id);
    const others = always ? alsoReleasedBy(before, mail.messages.open(before.to.id)) : [];
    const toldOf = told === undefined ? undefined : others.slice(0, told).map((other) => other.id);
    const outcome = await mail.holds.approve(before.id, { by, always, toldOf });
    const copies = all ? await decideCopies(context, before, (copy) => mail.holds.approve(copy, { by })) : undefined;
    const result = { ...decided(context, outcome!), copies };
    const granted = result.decided && always === true && !before.to.gateway && !before.call;
    const released = others.map((other) => other.id).filter((other) => mail.messages.get(other)?.reason === "trusted");
    return {
      ...result,
      heldFor: before.reason,
      always: granted,
      released: granted ? released : [],
      allowedRest: before.call && result.decided ? outcome!.grant !== undefined : undefined,
      powers: outcome!.grant?.powers,
    };
  },

  failed: ({ decided }) => !decided,

  render(result, { command }) {
    const lines = renderDecision("Approved", result);
    if (result.powers) {
      const what = `That message's work may now use ${powersInWords(result.powers)} unasked, for up to an hour`;
      return [...lines, `${what}; see ${command} trust.`];
    }
    if (!result.always) return lines;
    const limit =
      result.heldFor === "class"
        ? []
        : ["Always allow lifts only class holds, so other messages like this one will still be held."];
    const { released } = result;
    return [
      ...lines,
      `This sender is now always allowed to this receiver; see ${command} trust.`,
      ...(released.length > 0
        ? [`That released ${count(released.length, "other message")}: ${released.join(", ")}.`]
        : []),
      ...limit,
    ];
  },

  next: nextHold,
});

export const deny = defineOperation({
  name: "deny",
  scope: "operator.approvals",
  summary: "Turn a held message or call down",
  words: ["id", "note"],
  async run(context, { id, all, note }) {
    const { mail, by } = context;
    const message = await messageWithId(mail, id);
    const outcome = await mail.control.deny(message.id, by, note?.trim() || undefined);
    const copies = all ? await decideCopies(context, message, (copy) => mail.holds.deny(copy, { by })) : undefined;
    return { ...decided(context, outcome!), copies };
  },
  failed: ({ decided }) => !decided,
  render: (result) => renderDecision("Denied", result),
  next: nextHold,
});

export const receipt = defineOperation({
  name: "receipt",
  scope: "operator.admin",
  summary: "Say what became of one message",
  words: ["id"],
  run: async (context, { id }) => standing(context, await messageWithId(context.mail, id)),
  render: (result) => [
    headline(result),
    ...(result.task ? [`Progress: ${result.progress}. Task: ${result.task}.`] : []),
    ...(result.detail ? [sentence(result.detail)] : []),
    ...(result.failure ? [`Its receiver's turn failed: ${sentence(result.failure)}`] : []),
  ],
  next: ({ id }) => [
    { label: "Read it", command: `/peers show ${id}` },
    { label: "Each step", command: `/peers log --id ${id}` },
  ],
});

function standing({ mail, mask }: OperationContext, message: Message): Standing {
  const { id, at, chars, deliveredAt, detail } = message;
  const verdict = { ...verdictOf(message), detail: detail && mask(detail) };
  const { failure, task, progress, next } = mail.questions.receiptOf({ ...message, ...verdict });
  return {
    id,
    ...verdict,
    ...endsOf(message),
    at,
    chars,
    tool: message.call?.tool,
    deliveredAt,
    failure,
    task,
    progress,
    next,
  };
}

function decided(context: OperationContext, outcome: HoldResult): Decided {
  const stillHeld = context.mail.messages.open().filter(isHeld).length;
  return { ...standing(context, outcome.message), decided: outcome.decided, stillHeld };
}

function nextHold({ stillHeld }: Decided): NextStep[] {
  return stillHeld > 0 ? [{ label: `${stillHeld} still held`, command: "/peers held" }] : [];
}

async function decideCopies(
  { mail }: OperationContext,
  { broadcast }: Message,
  decide: (id: string) => Promise<{ decided: boolean } | undefined>,
): Promise<number> {
  const copies = broadcast ? mail.messages.open().filter((message) => message.broadcast === broadcast) : [];
  let total = 0;
  for (const { id } of copies) if ((await decide(id))?.decided) total++;
  return total;
}

function renderDecision(verb: string, result: Decided): string[] {
  const copies = result.copies ? [`${verb} for ${count(result.copies, "other receiver")}.`] : [];
  return [`${result.decided ? verb : "Nothing changed, because it is not held here"}. ${headline(result)}`, ...copies];
}

function headline(message: Standing): string {
  const { id, fromName, toName, status, reason, tool } = message;
  if (tool)
    return `${id}, a call of ${oneLine(tool)} for ${oneLine(fromName)}, is ${reason === "approved" ? reason : status}.`;
  const why = reason === status ? "" : ` (${grounds(message)})`;
  return `${id}, from ${oneLine(fromName)} to ${oneLine(toName)}, is ${status}${why}.`;
}
