/** What the sessions told each other, by exchange, and what still waits. */
import { setImmediate as yieldThread } from "node:timers/promises";
import { asks, isHeld, isOpen, type Message, type Verdict } from "../../mail/message.ts";
import { workOn, type Reply } from "../../mail/questions/state.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { costOf, count, grounds, oneLine, sentence, span } from "../layout.ts";
import { endsOf, maskedPreview, noteShown, timeOf, type Ends } from "../lookup.ts";
import { byDay, fromTo, localTime } from "../narrow.ts";
import { defineOperation, type OperationContext, type Screen } from "../operation.ts";

const MAX_LOG_ENTRIES = 5000;
const MAX_WAITING = 100;
const CHAT_PREVIEW_CHARS = 100;
const ENDS_IN_CHAT = 3;

interface Said extends Ends, Verdict {
  id: string;
  at: number;
  preview?: string;
  reply?: Reply["state"];
  /** Why the receiver's turn failed. */
  failure?: string;
}

interface Waiting extends Ends {
  id: string;
  at: number;
  waitsFor: "approval" | "delivery" | "answer";
}

export const digest = defineOperation({
  name: "digest",
  scope: "operator.admin",
  summary: "Say what the sessions told each other, and what still waits",
  words: ["since"],
  chatDefaults: { limit: 10 },

  async run(context, { since: typed = "1d", limit = 100 }) {
    const { mail } = context;
    const since = timeOf(typed, mail.host.now())!;
    const rows = mail.ledger.entries({ since, limit: MAX_LOG_ENTRIES });
    const all = exchangesOf(context, new Set(rows.flatMap(({ id }) => id ?? [])));
    const exchanges = [];
    for (const messages of all.slice(-limit)) {
      const { at, task } = messages[0]!;
      const { modelCalls, tokens = null, unmetered = [] } = mail.tasks.get(task) ?? {};
      const cost = modelCalls === undefined ? undefined : { task, modelCalls, tokens, unmetered: unmetered.length };
      exchanges.push({ at, ...cost, messages: messages.map((message) => said(context, message)) });
      await yieldThread();
    }
    await noteShown(
      context,
      all
        .slice(-limit)
        .flat()
        .filter(({ status, confined }) => status === "delivered" && !confined),
    );
    const waiting = mail.messages
      .unsettled()
      .flatMap(waitOf)
      .sort((a, b) => a.at - b.at);
    return {
      since,
      exchanges,
      total: all.length,
      partial: rows.length === MAX_LOG_ENTRIES,
      waiting: waiting.slice(0, Math.min(limit, MAX_WAITING)),
      totalWaiting: waiting.length,
      totalHeld: waiting.filter(({ waitsFor }) => waitsFor === "approval").length,
    };
  },

  render({ since, exchanges, total, partial, waiting, totalWaiting }, screen) {
    const { chat, now, timeZone } = screen;
    const more = totalWaiting - waiting.length;
    return [
      `${partial ? "At least " : ""}${count(total, "exchange")} since ${localTime(since, timeZone)}.`,
      ...(total > exchanges.length ? [`These are the last ${exchanges.length}. For more, give --limit.`] : []),
      ...(chat && total > 0 ? ["Agents can read these lines in the transcript."] : []),
      "",
      ...byDay(exchanges, timeZone, (exchange) => linesOfExchange(exchange, screen)),
      ...(total > 0 ? [""] : []),
      totalWaiting > 0 ? "Still waiting:" : "Nothing is waiting.",
      ...waiting.flatMap((each) => [fromTo(each), `  ${span(now - each.at)} for ${each.waitsFor} · ${each.id}`]),
      ...(more > 0 ? [`And ${more} more.`] : []),
    ];
  },

  next: ({ totalHeld }) => (totalHeld > 0 ? [{ label: `${totalHeld} held`, command: "/peers held" }] : []),
});

/**
 * An exchange is the mail of one task, with the questions that it answers from before the period. The most recently
 * active comes last.
 */
function exchangesOf({ mail }: OperationContext, ids: Set<string>): Message[][] {
  const messages = new Map<string, Message>();
  // A set's iterator also visits what is added on the way.
  for (const id of ids) {
    const message = mail.messages.get(id);
    if (message && !message.call) messages.set(id, message);
    if (message?.replyTo) ids.add(message.replyTo);
  }
  const openerOf = new Map<string, string>();
  const inOrder = [...messages.values()].sort((a, b) => a.at - b.at);
  for (const { id, task, replyTo = id } of inOrder) openerOf.set(id, openerOf.get(replyTo) ?? task);
  const exchanges = [...Map.groupBy(inOrder, ({ id }) => openerOf.get(id)).values()];
  return exchanges.sort((a, b) => a.at(-1)!.at - b.at(-1)!.at);
}

function said(context: OperationContext, message: Message): Said {
  const { id, at, status, reason, layer, rule, confined, reply } = message;
  const ends = endsOf(message);
  return {
    id,
    at,
    ...ends,
    // If the receiver was not found, its name is text that the sender typed, so it is masked too.
    toName: context.mask(ends.toName, CHAT_PREVIEW_CHARS),
    status,
    reason,
    layer,
    rule,
    confined,
    preview: maskedPreview(context, id),
    reply: asks(message) || reply?.state === "failed" ? reply?.state : undefined,
    failure: reply?.state === "failed" ? context.mask(reply.cause) : undefined,
  };
}

function waitOf(message: Message): Waiting[] {
  const waitsFor = isHeld(message) ? "approval" : isOpen(message.status) ? "delivery" : "answer";
  if (waitsFor === "answer" && !(asks(message) && workOn(message))) return [];
  return [{ id: message.id, at: message.at, ...endsOf(message), waitsFor }];
}

/** Of a long exchange, a chat gets the beginning and the end. */
function linesOfExchange(
  {
    messages,
    task,
    modelCalls = 0,
    ...cost
  }: { messages: Said[]; task?: string; modelCalls?: number; tokens?: number | null },
  screen: Screen,
): string[] {
  const lines = messages.map((message) => linesOf(message, screen));
  const skipped = screen.chat ? lines.length - 2 * ENDS_IN_CHAT : 0;
  if (skipped > 1) lines.splice(ENDS_IN_CHAT, skipped, [`… ${count(skipped, "more message")}`]);
  return [...lines.flat(), ...(task && modelCalls > 0 ? [`Task ${task}: ${costOf({ modelCalls, ...cost })}`] : [])];
}

/** A text that its receiver was not given stays out of a chat, where an agent could read it. */
function linesOf(message: Said, { chat }: Screen): string[] {
  const { status, reason, preview, reply, failure } = message;
  const delivered = status === "delivered";
  const text =
    preview && !chat ? preview : preview && delivered && !message.confined && plainLine(preview, CHAT_PREVIEW_CHARS);
  return [
    fromTo(message),
    text && `"${text}"`,
    (!delivered || message.confined) && (status === reason ? status : `${status} (${grounds(message)})`),
    reply === "silent" && "It gave no answer.",
    failure && `The turn of ${oneLine(message.toName)} failed: ${sentence(failure)}`,
  ].flatMap((line) => line || []);
}
