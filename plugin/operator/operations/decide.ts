/** Deciding a hold, and looking up how any message stands. All three answer with its receipt. */
import type { HoldResult } from "../../mail/holds/holds.ts";
import { endedUndelivered, isHeld, verdictOf, type Message, type Verdict } from "../../mail/message.ts";
import type { Receipt } from "../../mail/text/receipt.ts";
import { alsoReleasedBy, alwaysAllowsCalls } from "../always-allow.ts";
import { count, grounds, oneLine, sentence } from "../layout.ts";
import { endsOf, messageWithId, type Ends } from "../lookup.ts";
import { BadRequest, defineOperation, type NextStep, type OperationContext } from "../operation.ts";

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
  /** For a confined call with `always`: the `sessions` may use `powers` unasked for the rest of the task. */
  allowedRest?: boolean;
  powers?: string[];
  sessions?: string[];
  remembered?: "call" | "tool";
}

export const approve = defineOperation<"approve", Approved>({
  name: "approve",
  scope: "operator.approvals",
  summary: "Let a held message or call through",
  words: ["id"],

  async run(context, { id, always, remember, all, others: told }) {
    const { mail, by } = context;
    const before = await messageWithId(mail, id);
    if (remember && always) throw new BadRequest("give either always or remember");
    if (remember && isHeld(before) && !mail.confine.grants.offeredWith(before).includes(remember))
      throw new BadRequest(`nothing was approved, because ${whyNotRemembered(mail, before)}`);
    const others = always ? alsoReleasedBy(before, mail.messages.open(before.to.id)) : [];
    const toldOf = told === undefined ? undefined : others.slice(0, told).map((other) => other.id);
    const outcome = await mail.holds.approve(before.id, { by, always, remember, toldOf, laterSessions: told });
    const copies = all ? await decideCopies(context, before, (copy) => mail.holds.approve(copy, { by })) : undefined;
    const result = { ...decided(context, outcome!), copies };
    const granted = result.decided && always === true && !before.to.gateway && !before.call;
    const released = others.map((other) => other.id).filter((other) => mail.messages.get(other)?.reason === "trusted");
    const { grant, released: calls = [] } = outcome!;
    const forTask = grant?.kind === "task" ? grant : undefined;
    return {
      ...result,
      heldFor: before.reason,
      always: granted,
      released: granted ? released : calls,
      allowedRest: before.call && result.decided ? forTask !== undefined : undefined,
      powers: forTask?.powers,
      sessions: forTask?.sessions.map(({ name }) => name),
      remembered: grant && remember,
    };
  },

  failed: ({ decided }) => !decided,

  render(result, { command }) {
    const lines = renderDecision("Approved", result);
    if (result.powers) {
      const what = `That ${alwaysAllowsCalls(result.powers, result.sessions!.map(oneLine))}`;
      return [...lines, `${what} See ${command} trust.`];
    }
    if (result.remembered)
      return [...lines, `This ${result.remembered} is remembered for 30 days. See ${command} trust.`];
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

export const pass = defineOperation({
  name: "pass",
  scope: "operator.approvals",
  summary: "Pass a message that went to a side session on to the real conversation",
  words: ["id"],
  async run(context, { id }) {
    const { mail, by } = context;
    const original = await messageWithId(mail, id);
    if (!original.confined || original.to.gateway || endedUndelivered(original))
      throw new BadRequest(`${original.id} did not go to a side session here; it is ${original.status}`);
    if (mail.messages.text(original.id) === undefined) throw new BadRequest(`the text of ${original.id} is not kept`);
    const copy = await mail.sender.pass(original.id, by);
    if (!copy) throw new BadRequest(`the receiver of ${original.id} has ended`);
    return { ...standing(context, copy), passed: !original.passedAs && copy.status !== "refused" };
  },
  failed: ({ passed }) => !passed,
  render: (result) => [
    `${result.passed ? "Passed on" : result.status === "refused" ? "Not passed on" : "It was passed on already"}. ${headline(result)}`,
  ],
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

function whyNotRemembered({ policy }: OperationContext["mail"], { call }: Message): string {
  if (!call?.confined?.offer) return "only a confined call can be remembered, and not one that always asks";
  if (!policy.settings().remember) return "the policy forbids remembering";
  return "a tool that runs commands, changes the gateway or writes files is remembered only call by call";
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
