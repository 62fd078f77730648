/** Judges an automation by each session that it can run or wake. */
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { sdk } from "../sdk/sdk.ts";
import { refuse, refuseUnconfinable, type Call, type Commit, type GuardService, type Params } from "./call.ts";
import { authorsOf, guardHandover, type Receiver } from "./handover.ts";

const HARMLESS_ACTIONS = ["status", "list", "get", "runs", "remove", "next_check", "scratch_get", "record_result"];

const PASS: Commit = () => undefined;

export async function guardAutomation(call: Call): Promise<Commit> {
  const { params } = call;
  const action = sdk.readStringParam(params, "action");
  if (!action || HARMLESS_ACTIONS.includes(action)) return PASS;
  if (action === "wake") {
    const session = await woken(call);
    return () => judge(call, [{ session }], params);
  }
  const given = action === "run" ? {} : jobIn(params);
  if (action !== "add" && given.enabled === false && Object.keys(given).length === 1) return PASS;

  const job = action === "add" ? given : await patchedJob(call, given);
  const receivers = await receiversOf(call, job);
  return () => judge(call, receivers, job);
}

export function jobIdIn(params: Params): string | undefined {
  return sdk.readStringParam(params, "jobId") ?? sdk.readStringParam(params, "id");
}

async function patchedJob({ service, params }: Call, patch: Params): Promise<Params> {
  const stored = await service.storedJob(jobIdIn(params));
  const job = { ...stored, ...patch };
  return {
    ...job,
    // A stored job that names no agent is the default agent's, not the caller's.
    agentId: job.agentId ?? (await service.directory.find("main"))?.agent,
    // The gateway ignores a target that it cannot parse, so the stored target stays in force.
    sessionTarget: targetOf(patch) ?? stored.sessionTarget,
  };
}

function judge(call: Call, receivers: Receiver[], job: Params): ReturnType<Commit> {
  const { policy, confine, marks } = call.service.mail;
  if (confine.sides.isConfined(call.caller) && receivers.some(({ session }) => session.id !== call.caller.id)) {
    const advice = `Give it the sessionTarget "session:${call.caller.key}".`;
    return refuseUnconfinable(call, "the job would run outside the side session", advice);
  }
  const { reach } = policy.scopes(call.caller).native;
  for (const { session } of reach ? receivers : []) {
    const exists = session.main || session.sessionId;
    const detail = exists && policy.outOfScope(call.caller, "native-reach")(session);
    const next = `There is no such session within your reach, which is "${reach}".`;
    if (detail) return refuse(call, { to: addressOf(session), reason: "unreachable", detail }, next);
  }
  const { message, text } = payloadOf(job);
  const marked = {
    text: stringOf(message) ?? stringOf(text),
    isWake: sdk.readStringParam(call.params, "action") === "wake",
  };
  // To run a job once is not to write it, and a job without a text cannot be recognized when it runs.
  const isAuthor = marked.text !== undefined && sdk.readStringParam(call.params, "action") !== "run";
  // A job whose text stays as it was is not this task's work, and so outlasts a stop.
  const given = payloadOf(jobIn(call.params));
  const isOfTask =
    sdk.readStringParam(call.params, "action") !== "update" || (given.message ?? given.text) !== undefined;
  const onPassed = (): void => {
    // Without a name, the gateway calls a job by its text's first line.
    if (!marked.isWake) marks.titles.add(call.caller, [stringOf(job.name) ?? marked.text?.split("\n")[0] ?? ""]);
    // An approval is for the most that any of the job's sessions could do.
    const bypasses = receivers.some(({ session }) => policy.classOf(session).receives === "bypassing");
    const approval = call.asked ? ({ receiverClass: bypasses ? "bypassing" : "prompting" } as const) : undefined;
    const authors = isAuthor ? authorsOf(call.service.mail, call.caller) : [];
    for (const { session, own } of receivers) {
      const signed = authors.map((author) => ({
        ...author,
        own: own === true || session.id === call.caller.id,
        approval,
        place: isOfTask ? author.place : undefined,
      }));
      marks.jobs.add(call.caller, session, { ...marked, signed });
    }
  };
  // The gateway may give an event's text to the turn outside its prompt.
  const keepsTerms = isAuthor && !marked.isWake && stringOf(message) ? "job" : undefined;
  return guardHandover(call, receivers, { job: { text: stringOf(message), isOfTask, onPassed }, keepsTerms });
}

function woken(call: Call): Promise<Peer> {
  const key = sdk.readStringParam(call.params, "sessionKey") ?? call.caller.key;
  return sessionAt(call, key, sdk.readStringParam(call.params, "agentId"));
}

/** The tool takes a job from any of these places, and forgives spaces around its keys. */
function jobIn(params: Params): Params {
  const given = isRecord(params.job) && Object.keys(params.job).length > 0 ? params.job : undefined;
  const job = given ? [given.data, given.job, given].find(isRecord)! : params;
  const padded = Object.entries(given ? job : {}).map(([key, value]) => [key.trim(), value]);
  return { ...(Object.fromEntries(padded) as Params), ...job };
}

async function receiversOf(call: Call, job: Params): Promise<Receiver[]> {
  const agent = stringOf(job.agentId);
  const boundKey = stringOf(job.sessionKey);
  const bound = boundKey ? [{ session: await sessionAt(call, boundKey, agent) }] : [];
  const run = async (own: boolean): Promise<Receiver> => ({ session: await sessionAt(call, "cron:new", agent), own });
  const { kind, message, script } = payloadOf(job);
  // A script runs with the agent's tools, in no session's mode.
  const scripts = job.trigger || script ? [await run(true)] : [];
  const isTurn = kind === "agentTurn" || (kind === undefined && stringOf(message) !== undefined && !script);

  const targets = async (): Promise<Receiver[]> => {
    const target = targetOf(job);
    if (target?.startsWith("session:"))
      return runIn(call.service, await sessionAt(call, target.slice("session:".length), agent));
    if (target === "isolated") return [await run(false)];
    if (target === "current" || (!target && isTurn)) return [await run(true)];
    const main = { session: await sessionAt(call, "main", agent) };
    return target || kind === "systemEvent" ? [main] : [main, await run(false)];
  };
  return [...(await targets()), ...scripts, ...bound];
}

/** A scheduled turn ignores its session's permission mode, and has the powers of a session without one. */
export async function runIn({ directory }: GuardService, session: Peer): Promise<Receiver[]> {
  return [{ session }, { session: await directory.predictSession({ agent: session.agent, key: session.key }) }];
}

function targetOf({ sessionTarget }: Params): string | undefined {
  const [, word, key = ""] = /^(main$|isolated$|current$|session:)(.*)$/is.exec(stringOf(sessionTarget) ?? "") ?? [];
  return word && word.toLowerCase() + key;
}

/** The payload's fields may also be given directly on the job. */
function payloadOf(job: Params): Params {
  const { message, text, script } = job;
  return { message, text, script, ...[job.payload, job.namePayload].find(isRecord) };
}

async function sessionAt({ service: { directory }, caller }: Call, key: string, agent = caller.agent): Promise<Peer> {
  return (await directory.find(key, agent)) ?? directory.predictSession({ agent, key });
}

function stringOf(value: unknown): string | undefined {
  return (typeof value === "string" && value.trim()) || undefined;
}

function isRecord(value: unknown): value is Params {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
