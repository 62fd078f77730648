import type { ToolArguments } from "../../schemas/tools.generated.d.ts";
import type { Mail } from "../mail/mail.ts";
import { isSenderOf, readerOf } from "../mail/message.ts";
import type { Peer } from "../mail/sessions/directory.ts";
import { nameOf } from "../mail/sessions/names.ts";
import { inertName } from "../mail/text/envelope.ts";
import { receiptOf } from "../mail/text/receipt.ts";
import { checkTool, findListed, logObserved, openSession } from "./access.ts";
import { excerptOf, isoTime } from "./excerpt.ts";
import { lastRunOf, stateOf, summaryOf } from "./list-row.ts";
import type { Records } from "./records.ts";
import { defineTool, type Tool, type ToolCall } from "./tool.ts";

const MAX_QUESTIONS = 20;
const QUESTION_CHARS = 100;
const MAX_TASKS = 10;
const TASK_TITLE_CHARS = 120;
const COUNTERS = ["input", "output", "cacheRead", "cacheWrite", "total"];

export function peersStatus(records: Records): Tool {
  return defineTool(
    "peers_status",
    "Show a session's usage, class, mail and open questions, or a message's receipt. Do not poll it.",
    (call, args) => checkTool(call, "peers_status") ?? status(call, records, args),
  );
}

async function status(call: ToolCall, records: Records, args: ToolArguments["peers_status"]): Promise<object> {
  if (args.messageId) return receiptFor(call, args.messageId.trim().toLowerCase());
  const session = await openSession(call, "peers_status", args.session || "current");
  if (!("error" in session)) return cardOf(call, records, session);
  const listed = session.reason === "unreachable" && (await findListed(call, args.session!));
  if (!listed) return session;
  const next = `The rest is private: ${session.error}. ${session.next}`;
  return { ...summaryOf(call, listed, nameOf(listed)), readable: false, next };
}

/** A receiver is told nothing about a message before its delivery, because a held message may still be denied. */
function receiptFor(call: ToolCall, id: string): object {
  const { mail, caller } = call;
  logObserved(call, "peers_status");
  const message = mail.messages.get(id);
  if (message && isSenderOf(message, caller)) return mail.questions.receiptOf(message);
  if (message && readerOf(message) === caller.id && message.status === "delivered") {
    return { ...receiptOf(message), from: inertName(message.from.name), next: "You were given this message." };
  }
  return { error: "you have not sent or received a message with that id", next: "Use the id from a receipt." };
}

async function cardOf({ mail, caller, activeRoute }: ToolCall, records: Records, session: Peer): Promise<object> {
  mail.refreshPolicy([session]);
  const { details = {} } = session;
  const setting = mail.policy.inboundSetting(session);
  const waiting = mail.messages.open(session.id);
  const held = waiting.filter(({ status }) => status === "held").length;
  // A confined caller does not see another session's tasks. Their titles are that session's words, and no person is
  // asked about a status call.
  const tasks = mail.confine.sides.isConfined(caller) && session.id !== caller.id ? [] : await records.tasks(session);
  if (tasks.length > 0) mail.marks.addReader(caller, session, `read the tasks of ${nameOf(session)}`);
  return {
    name: inertName(nameOf(session)),
    key: session.key,
    agent: session.agent,
    state: stateOf(mail, session),
    lastRun: lastRunOf(mail, session, records),
    archived: session.archived || undefined,
    updatedAt: isoTime(session.updatedAt),
    model: details.model,
    runtime: details.runtime,
    usage: await usageOf(mail, records, session),
    class: mail.policy.classOf(session),
    powers: mail.policy.powersOf(session).receives,
    marks: mail.marks.namesOf(session),
    inbound: { value: setting?.inbound ?? "by class", layer: setting?.layer },
    held,
    queued: waiting.length - held,
    tasks: tasks.slice(0, MAX_TASKS).map(({ id, status, title }) => ({
      id,
      status,
      title: excerptOf(records, { role: "assistant", text: title }, TASK_TITLE_CHARS).text,
    })),
    moreTasks: Math.max(tasks.length - MAX_TASKS, 0) || undefined,
    ...(session.id === caller.id && openQuestionsOf(mail, caller)),
    paused: mail.tasks.brakes.pause() && true,
    inbox: records.inbox(),
    route: { ...details.route, active: session.id === caller.id ? activeRoute : undefined },
  };
}

/** The caller's own words, which keep the marks that they were written under. */
function openQuestionsOf(mail: Mail, caller: Peer): object {
  const all = mail.questions.askedBy(caller);
  const shown = all.slice(0, MAX_QUESTIONS);
  mail.marks.addCarried(
    caller,
    shown.flatMap(({ marks = [] }) => marks),
    "read its open questions",
  );
  const openQuestions = shown.map((question) => {
    const { id, to, task, progress } = mail.questions.receiptOf(question);
    const text = inertName(mail.messages.text(id)?.slice(0, 10 * QUESTION_CHARS) ?? "", QUESTION_CHARS);
    return { id, to, task, progress, sent: isoTime(question.at), text };
  });
  return { openQuestions, moreOpenQuestions: all.length - shown.length || undefined };
}

/** The host stores its counters when a turn ends, and not all of them. The transcript gives those that are missing. */
async function usageOf(mail: Mail, records: Records, session: Peer): Promise<object> {
  const stored = Object.fromEntries(Object.entries(session.details?.tokens ?? {}).filter(([, n]) => n !== undefined));
  if (COUNTERS.every((counter) => counter in stored)) return stored;
  const read = (): ReturnType<Records["transcript"]> => records.transcript(session, { limit: 0, includeTools: false });
  const transcript = await mail.background.attemptAsync("reading a session's usage", read);
  return { ...transcript?.usage, ...stored };
}
