/** Stopping tasks, and pausing all mail. */
import type { Mail } from "../../mail/mail.ts";
import type { Address } from "../../mail/message.ts";
import type { Task } from "../../mail/task.ts";
import { show } from "../../policy/document/diagnostic.ts";
import { cronJobOf } from "../../policy/session-keys.ts";
import { oneLine, sentence } from "../layout.ts";
import { sessionNamed } from "../lookup.ts";
import { BadRequest, defineOperation, type OperationContext } from "../operation.ts";
import { findTask, namesOf, summariesOf, taskWithId } from "./tasks.ts";

export interface Stopped {
  id: string;
  /** The names of the sessions whose turns were aborted. */
  aborted: string[];
  /** The ids of the waiting messages and calls that were withdrawn. */
  withdrawn: string[];
  /** By tool, the calls that had already begun. */
  ran: Record<string, number>;
  /** What a stop cannot reach. */
  remains: string[];
}

export const stop = defineOperation({
  name: "stop",
  scope: "operator.approvals",
  summary: "Stop a task, or every task that a session has a part in",
  words: ["task"],
  async run(context, { task: typed, session }) {
    const { mail } = context;
    if (!typed === !session) throw new BadRequest("name one task by its id, or one session");
    await mail.control.survey.endFinished();
    const named = typed ? findTask(mail, typed) : undefined;
    const all = named ? [named] : await tasksOf(mail, session ?? typed!, { mayBeId: !session });
    const stopped = await Promise.all(
      all.filter((task) => !task.stopped && !task.ended).map((task) => stopOne(context, task)),
    );
    const state =
      named && stopped.length === 0 ? mail.control.survey.stateOf({ task: named, messages: [] }) : undefined;
    return { stopped, state };
  },
  failed: ({ stopped }) => stopped.length === 0,
  render({ stopped, state }) {
    if (stopped.length === 0)
      return [
        `Nothing changed, because ${state ? `that task has ended (${state})` : "that session has a part in no task that is under way"}.`,
      ];
    return stopped.flatMap(({ id, aborted, withdrawn, ran, remains }) => {
      const calls = Object.entries(ran).map(([tool, times]) => `${oneLine(tool)} ×${times}`);
      return [
        `Stopped task ${id}.`,
        aborted.length > 0 ? `Ended the turns of ${namesOf(aborted)}.` : "No turn of it was running.",
        ...(withdrawn.length > 0 ? [`Withdrew the mail and calls that waited: ${withdrawn.length} in all.`] : []),
        calls.length > 0 ? `Had already run: ${calls.join(", ")}.` : "No tool call had run.",
        ...remains.map(sentence),
      ];
    });
  },
});

export const pause = defineOperation({
  name: "pause",
  scope: "operator.approvals",
  summary: "Store mail and deliver none but a person's, until resume",
  run: ({ mail, by }) => ({ paused: true, changed: mail.control.pause(by) }),
  render: ({ changed }) => [
    changed
      ? "Paused. Mail is stored and waits, and so do confined calls."
      : "Nothing changed, because mail is paused already.",
  ],
  next: () => [{ label: "Resume", command: "/peers resume" }],
});

export const resume = defineOperation({
  name: "resume",
  scope: "operator.approvals",
  summary: "End a pause, or let work go on past a limit on tokens",
  words: ["task"],
  run({ mail, by }, { task: typed }) {
    const task = typed ? taskWithId(mail, typed) : undefined;
    const lifted = task?.stopped ? [] : mail.control.resume(by, task?.id);
    mail.upkeep.tick();
    const atLimit = mail.tasks
      .allOpen()
      .filter((one) => !one.stopped && mail.tasks.brakes.on(one.id) === "maxTaskTokens");
    return {
      paused: mail.tasks.brakes.pause() !== undefined,
      changed: lifted.length > 0,
      lifted,
      task: task?.id,
      atLimit: atLimit.map(({ id }) => id),
    };
  },
  failed: ({ changed }) => !changed,
  render: ({ changed, task, paused, atLimit }, { command }) => [
    changed
      ? `${task ? `Task ${task}` : "Mail"} goes on${paused ? " once the pause is lifted" : ""}.`
      : `Nothing changed, because ${task ? "that task does not wait at its limit" : "mail is not paused"}.`,
    ...(task
      ? []
      : atLimit.map((id) => `Task ${id} has used up its tokens. Let it go on with ${command} resume ${id}.`)),
  ],
});

async function tasksOf(mail: Mail, typed: string, { mayBeId }: { mayBeId: boolean }): Promise<Task[]> {
  const session = await sessionNamed(mail, typed).catch((error: unknown) => {
    throw mayBeId && error instanceof BadRequest
      ? new BadRequest(`no task has the id ${show(typed)}, and ${error.message}`)
      : error;
  });
  const isIt = ({ id }: Address): boolean => id === session.id || cronJobOf(id) === session.id;
  return mail.tasks.allOpen().filter(({ sessions }) => sessions.some(isIt));
}

async function stopOne(context: OperationContext, task: Task): Promise<Stopped> {
  const { mail, by } = context;
  const { runs, withdrawn } = await mail.control.stop(task.id, by);
  const [summary] = await summariesOf(context, [mail.tasks.get(task.id)!], 0);
  const { wakes } = mail.control.survey.of([task])[0]!;
  const commands = wakes.filter(({ pid }) => pid && mail.host.isAlive(pid));
  const nameFor = (id: string): string => summary!.sessionNames[task.sessions.findIndex((one) => one.id === id)] ?? id;
  return {
    id: task.id,
    aborted: runs.map(({ session }) => nameFor(session)),
    withdrawn: withdrawn.map(({ id }) => id),
    ran: summary!.toolCalls,
    remains: [
      ...commands.map(
        ({ run, pid }) => `A command of ${nameFor(run.session)} still runs in the background, as process ${pid}.`,
      ),
      ...[...new Set(task.sessions.flatMap(({ gateway }) => gateway ?? []))].map(
        (gateway) => `The gateway ${gateway} may still act on what it was sent. Its answers are refused.`,
      ),
    ],
  };
}
