/** What the guard knows and does of tasks: who asked for a turn, and that nothing of a stopped task runs. */
import type { Run } from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import type { Place } from "../../mail/provenance/place.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import type { Requester } from "../../mail/task.ts";
import type { Kind } from "../../policy/session.ts";
import type { RunContext, TurnStart } from "../service/run-hooks.ts";
import { noteOf, noteRun } from "../service/turn-notes.ts";
import { isScheduledRun, isWebhook, wakeKindOf } from "../sessions/origin.ts";
import { block, type CallResult, type GuardService } from "./call.ts";
import { runsStoredText } from "./job-runs.ts";

const STRANGERS_KINDS: Kind[] = ["group", "hook"];

/** Notes how a task would begin in this turn. It writes nothing. */
export function noteOrigin({ mail }: GuardService, session: Peer, event: TurnStart, context: RunContext): void {
  const { runId, trigger, inputProvenance: provenance } = context;
  const isPerson = trigger === "user" && (provenance?.kind ?? "external_user") === "external_user";
  const isJob = isScheduledRun(trigger) && !isWebhook(event.prompt, trigger, provenance);
  // A job is no better than the task that added it.
  const isStrangersJob = (): boolean =>
    mail.marks.jobs.authorsOf(session, event.prompt).some(({ taskFacts }) => taskFacts?.by === "stranger") ||
    (noteOf(runId)?.setUpIn ?? []).some((id) => mail.tasks.get(id)?.origin.by === "stranger");
  const isOwn = isJob ? !isStrangersJob() : wakeKindOf(event.prompt, trigger, provenance) !== undefined;
  const by = requesterOf(session, isPerson && event.senderIsOwner === true, isOwn);
  noteRun(runId, { origin: { by, isPerson, hasOwnerTools: by === "owner", text: event.prompt } });
}

export function requesterOf({ kind }: Pick<Peer, "kind">, isOwner: boolean, isJob: boolean): Requester {
  return STRANGERS_KINDS.includes(kind) ? "stranger" : isOwner ? "owner" : isJob ? "job" : "stranger";
}

/** Whether a turn that is starting is for work that was stopped, such as a report, or a job that a stopped task added. */
export function isStoppedTurn({ mail }: GuardService, session: Peer, prompt: string, context: RunContext): boolean {
  const authors = runsStoredText(session, context) ? mail.marks.jobs.authorsOf(session, prompt) : [];
  const isStopped = (place?: Place): boolean => mail.tasks.isStopped(place);
  const places = authors.map(({ place }) => place);
  const setUpIn =
    places.length > 0 ? places : (noteOf(context.runId)?.setUpIn ?? []).map((task) => ({ task, causes: [] }));
  return mail.tasks.stopsRun(runOf(mail, context)) || (setUpIn.length > 0 && setUpIn.every(isStopped));
}

/** Blocks a call that a stop forbids. It reads nothing for a turn that has had no part in a task. */
export function blockIfStopped({ mail }: GuardService, context: Pick<RunContext, "runId">): CallResult {
  const run = runOf(mail, context);
  const verdict = { status: "refused", reason: "stopped" };
  if (mail.tasks.stopsRun(run)) return block({ ...verdict, next: "This work was stopped. End your turn." });
  const joined = run && mail.control.newlyStoppedIn(run);
  const next = `The work for message ${joined?.id} was stopped: do no more for it. If this call is for other work, make it again.`;
  return joined && block({ ...verdict, next });
}

export function countCall({ mail }: GuardService, tool: string, context: Pick<RunContext, "runId">): void {
  const run = runOf(mail, context);
  const tools = run && mail.provenance.spentBy(run).tools;
  if (tools) tools[tool] = (Object.hasOwn(tools, tool) ? tools[tool]! : 0) + 1;
}

export function runOf(mail: Mail, { runId = "" }: Pick<RunContext, "runId">): Run | undefined {
  const session = mail.provenance.sessionOf(runId);
  return session ? { session, id: runId } : undefined;
}
