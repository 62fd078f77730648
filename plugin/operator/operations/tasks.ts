/** The work that each request has caused: who asked, who is at work, what waits, and what it has cost. */
import { MAX_STEPS } from "../../mail/control/survey.ts";
import type { Mail } from "../../mail/mail.ts";
import { fromSource } from "../../mail/marks/mark.ts";
import { isHeld, type Address } from "../../mail/message.ts";
import { fold, nameOf } from "../../mail/sessions/names.ts";
import type { Requester, Task, TaskState } from "../../mail/task.ts";
import type { Brake } from "../../mail/tasks/brakes.ts";
import { plainLine } from "../../mail/text/plain-text.ts";
import { show } from "../../policy/document/diagnostic.ts";
import { UNTRUSTED } from "../../policy/session.ts";
import { ASKERS, costOf, count, oneLine, span } from "../layout.ts";
import { keyOf, maskedPreview, storedId, timeOf } from "../lookup.ts";
import { BadRequest, defineOperation, type NextStep, type OperationContext, type Screen } from "../operation.ts";
import { log, masked, type LogEntry } from "./log.ts";

const MAX_BUTTONS = 5;
export const REQUEST_CHARS = { listed: 300, chat: 100, whole: 4000 };
const SESSIONS_IN_A_LINE = 6;
const STEPS_IN_CHAT = 25;

const BRAKES: Record<Brake, string> = {
  pause: "all mail is paused",
  maxTaskTokens: "it has used up its tokens",
  maxDailyTokens: "today's tokens are used up",
};

/** `approval` names a hold. A brake is named as in the policy. */
type Wait = { for: "approval"; id: string; tool?: string; session: string } | { for: Brake };

export interface TaskSummary {
  id: string;
  at: number;
  endedAt?: number;
  state: TaskState;
  origin: { by: Requester; session: string; sessionName: string; text?: string };
  /** The keys of all that have had a part in it, their names, and the names of those that are in a turn for it now. */
  sessions: string[];
  sessionNames: string[];
  working: string[];
  marks: string[];
  modelCalls: number;
  /** It is null until the gateway has reported a figure. */
  tokens: number | null;
  /** For how many of its turns the gateway has reported none. */
  unmetered: number;
  toolCalls: Record<string, number>;
  waitsFor: Wait[];
  stoppedBy?: string;
  /** Only for a task that was asked for by its id. */
  steps?: LogEntry[];
}

export const tasks = defineOperation({
  name: "tasks",
  scope: "operator.approvals",
  summary: "Show the work that each request has caused, and its cost",
  words: ["id"],
  chatDefaults: { limit: MAX_BUTTONS },
  async run(context, { id, open, since, limit = 50 }) {
    const { mail } = context;
    await mail.background.attemptAsync("ending tasks", () => mail.control.survey.endFinished());
    const all = id ? [taskWithId(mail, id)] : listed(mail, { open, since: timeOf(since, mail.host.now()), limit });
    const summaries = await summariesOf(context, all, id ? REQUEST_CHARS.whole : REQUEST_CHARS.listed);
    if (id) summaries[0]!.steps = stepsOf(context, all[0]!.id);
    await noteRequestsShown(context, all);
    const totalOpen = mail.tasks.allOpen().filter(({ stopped }) => !stopped).length;
    return { tasks: summaries, totalOpen, paused: mail.tasks.brakes.pause() !== undefined };
  },
  render({ tasks: all, totalOpen, paused }, screen) {
    const shown = all.filter(isUnderWay).length;
    return [
      ...(paused ? [`All mail is paused. Lift that with ${screen.command} resume.`, ""] : []),
      ...(all.length === 0 ? ["No task matches."] : all.flatMap((task, index) => linesOf(task, index, screen))),
      ...(totalOpen > shown && !all[0]?.steps
        ? [`${count(totalOpen - shown, "more task")} under way. Give --open or --limit.`]
        : []),
    ];
  },
  next({ tasks: all, paused }) {
    const steps = all.slice(0, MAX_BUTTONS).flatMap((task, index): NextStep[] => {
      const number = all.length > 1 ? ` ${index + 1}` : "";
      const hold = task.waitsFor.find((wait) => wait.for === "approval");
      const isAtLimit = task.waitsFor.some((wait) => wait.for === "maxTaskTokens");
      return [
        ...(isUnderWay(task) ? [{ label: `Stop${number}`, command: `/peers stop ${task.id}` }] : []),
        ...(hold ? [{ label: `Decide${number}`, command: `/peers show ${hold.id}` }] : []),
        ...(isAtLimit ? [{ label: `Go on${number}`, command: `/peers resume ${task.id}` }] : []),
      ];
    });
    return paused ? [...steps, { label: "Resume", command: "/peers resume" }] : steps;
  },
});

/** A message's id means its task. */
export function findTask(mail: Mail, typed: string): Task | undefined {
  const id = fold(typed);
  return mail.tasks.get(id) ?? mail.tasks.get(mail.messages.get(storedId(mail, typed))?.task ?? typed);
}

export function taskWithId(mail: Mail, typed: string): Task {
  const task = findTask(mail, typed);
  if (!task) throw new BadRequest(`no task has the id ${show(typed)}`);
  return task;
}

export async function summariesOf(
  context: OperationContext,
  all: Task[],
  requestChars: number,
): Promise<TaskSummary[]> {
  const { mail, mask } = context;
  const { survey } = mail.control;
  // A spawn knows its sessions only by their ids.
  const unnamed = all.flatMap(({ sessions }) => sessions.filter(({ id, key, name }) => key && name === id));
  const known = new Map((unnamed.length > 0 ? await mail.directory.indexed() : []).map((one) => [one.id, one]));
  const nameFor = ({ id, name }: Address): string =>
    mask(name === id && known.has(id) ? nameOf(known.get(id)!) : name, 200);
  return survey.of(all).map((activity) => {
    const { task, messages, runs } = activity;
    const { modelCalls, tokens = null, tools: toolCalls } = survey.spentOn(activity);
    const { by, session } = task.origin;
    // A chat's agent may be given what the chat is shown, and a stranger's words may be held.
    const isWithheld =
      by === "stranger" && context.here && (context.isOverheard?.() || !session.key || session.gateway);
    const request = isWithheld ? undefined : mail.tasks.requestOf(task.id);
    const brake = survey.brakeOn(activity);
    const holds = messages
      .filter(isHeld)
      .map(({ id, call, to }): Wait => ({ for: "approval", id, tool: call?.tool, session: nameFor(to) }));
    return {
      id: task.id,
      at: task.at,
      endedAt: task.stopped?.at ?? task.ended?.at,
      state: survey.stateOf(activity),
      origin: {
        by,
        session: keyOf(session),
        sessionName: nameFor(session),
        text: request && mask(request, requestChars),
      },
      sessions: task.sessions.map(keyOf),
      sessionNames: task.sessions.map(nameFor),
      working: task.sessions.filter(({ id }) => runs.some((run) => run.session === id)).map(nameFor),
      marks: task.marks,
      ...{ modelCalls, tokens, unmetered: task.unmetered?.length ?? 0, toolCalls },
      waitsFor: task.stopped ? [] : [...holds, ...(brake ? [{ for: brake }] : [])],
      stoppedBy: task.stopped?.by,
    };
  });
}

export function isUnderWay({ state }: TaskSummary): boolean {
  return state === "working" || state === "waiting";
}

/** What is under way is never crowded out by what has ended. */
function listed(mail: Mail, { open, since = 0, limit }: { open?: boolean; since?: number; limit: number }): Task[] {
  const underWay = mail.tasks
    .allOpen()
    .filter(({ at, stopped }) => !stopped && at >= since)
    .reverse();
  const isOver = ({ id }: Task): boolean => !underWay.some((task) => task.id === id);
  const others = open ? [] : mail.tasks.latest(since, limit + underWay.length).filter(isOver);
  return [...(open === false ? [] : underWay), ...others].slice(0, limit).sort((a, b) => b.at - a.at);
}

/** Only an admin may read a message that is not held. */
function stepsOf(context: OperationContext, task: string): LogEntry[] {
  return context.mail.ledger.entries({ task, limit: MAX_STEPS }).map((row) => ({
    ...masked(context, row),
    input: undefined,
    preview: context.admin && row.id ? maskedPreview(context, row.id) : undefined,
  }));
}

/** Agents can read a chat's transcript, so it gets the mark of the strangers' words that are shown there. */
async function noteRequestsShown({ mail, here }: OperationContext, shown: Task[]): Promise<void> {
  const session =
    here && shown.some(({ origin }) => origin.by === "stranger") ? await mail.directory.get(here) : undefined;
  const step = { at: mail.host.now(), session: "a stranger", did: "asked for a task that was listed" };
  if (session) mail.marks.addQuoted(session, fromSource([UNTRUSTED], step));
}

function linesOf(task: TaskSummary, index: number, screen: Screen): string[] {
  const { id, state, at, origin, working, sessionNames, waitsFor, steps } = task;
  const asker = ASKERS[origin.by];
  const words = origin.text && plainLine(origin.text, screen.chat && !steps ? REQUEST_CHARS.chat : REQUEST_CHARS.whole);
  const lines = [
    `${asker} in ${oneLine(origin.sessionName)}${words ? `: "${words}"` : ""}`,
    working.length > 0 ? `Working: ${namesOf(working)}` : `Sessions: ${namesOf(sessionNames)}`,
    ...waitsFor
      .slice(0, 3)
      .map((wait) => `Waits for you: ${wait.for === "approval" ? holdOf(wait) : BRAKES[wait.for]}`),
    ...(waitsFor.length > 3 ? [`And ${waitsFor.length - 3} more.`] : []),
    costOf(task),
  ];
  return [
    `${index + 1}. ${state} · ${span(screen.now - at)} ago · ${id}`,
    ...lines.map((line) => `   ${line}`),
    ...(steps
      ? ["", ...log.render({ entries: screen.chat ? steps.slice(-STEPS_IN_CHAT) : steps, cursor: 0 }, screen)]
      : []),
  ];
}

function holdOf({ id, tool, session }: Extract<Wait, { for: "approval" }>): string {
  return `${tool ? `${oneLine(tool)} in` : "a message to"} ${oneLine(session)} (${id})`;
}

export function namesOf(names: string[]): string {
  const more = names.length - SESSIONS_IN_A_LINE;
  return names.slice(0, SESSIONS_IN_A_LINE).map(oneLine).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
