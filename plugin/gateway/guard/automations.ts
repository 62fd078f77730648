/** Judges an automation by each session that it can run or wake. */
import { readStringParam } from "openclaw/plugin-sdk/param-readers";
import type { Peer } from "../../mail/directory.ts";
import { addressOf } from "../../mail/names.ts";
import { refuse, type Call, type Outcome, type Params } from "./call.ts";
import { guardHandover, type Receiver } from "./handover.ts";

const HARMLESS_ACTIONS = ["status", "list", "get", "runs", "remove", "next_check"];

export async function guardAutomation(call: Call): Promise<Outcome> {
  const { params } = call;
  const action = readStringParam(params, "action");
  if (!action || HARMLESS_ACTIONS.includes(action)) return undefined;
  if (action === "wake") return judge(call, [{ session: woken(call) }], params);
  const given = action === "run" ? {} : jobIn(params);
  if (action === "add") return judge(call, receiversOf(call, given), given);
  if (given.enabled === false && Object.keys(given).length === 1) return undefined;

  const job = await patchedJob(call, given);
  return judge(call, receiversOf(call, job), job);
}

async function patchedJob({ service, params }: Call, patch: Params): Promise<Params> {
  const id = readStringParam(params, "jobId") ?? readStringParam(params, "id");
  const stored = await service.connection.request<Params>("cron.get", { id });
  const job = { ...stored, ...patch };
  return {
    ...job,
    // A stored job that names no agent is the default agent's, not the caller's.
    agentId: job.agentId ?? service.directory.find("main")?.agent,
    // The gateway ignores a target that it cannot read, which leaves the stored one.
    sessionTarget: targetOf(patch) ?? stored.sessionTarget,
  };
}

function judge(call: Call, receivers: Receiver[], job: Params): Outcome {
  const { policy } = call.service.mail;
  const { reach } = policy.scopes(call.caller).native;
  for (const { session } of reach ? receivers : []) {
    const exists = session.main || session.sessionId;
    const detail = exists && policy.outOfScope(call.caller, "native-reach")(session);
    const next = `There is no such session within your reach, which is "${reach}".`;
    if (detail) return refuse(call, { to: addressOf(session), reason: "unreachable", detail }, next);
  }
  const { message, text, script } = payloadOf(job);
  return guardHandover(call, receivers, JSON.stringify({ script, message, text, trigger: job.trigger }));
}

function woken(call: Call): Peer {
  const key = readStringParam(call.params, "sessionKey") ?? call.caller.key;
  return sessionAt(call, key, readStringParam(call.params, "agentId"));
}

/** The tool takes a job from any of these places, and forgives spaces around its keys. */
function jobIn(params: Params): Params {
  const given = isRecord(params.job) && Object.keys(params.job).length > 0 ? params.job : undefined;
  const job = given ? [given.data, given.job, given].find(isRecord)! : params;
  const padded = Object.entries(given ? job : {}).map(([key, value]) => [key.trim(), value]);
  return { ...(Object.fromEntries(padded) as Params), ...job };
}

function receiversOf(call: Call, job: Params): Receiver[] {
  const agent = stringOf(job.agentId);
  const boundKey = stringOf(job.sessionKey);
  const bound = boundKey ? [{ session: sessionAt(call, boundKey, agent) }] : [];
  const run = (own: boolean): Receiver => ({ session: sessionAt(call, "cron:new", agent), own });
  const { kind, message, script } = payloadOf(job);
  // A script runs with the agent's tools, in no session's mode.
  const scripts = job.trigger || script ? [run(true)] : [];
  const isTurn = kind === "agentTurn" || (kind === undefined && stringOf(message) !== undefined && !script);

  const targets = (): Receiver[] => {
    const target = targetOf(job);
    if (target?.startsWith("session:")) return runIn(call, sessionAt(call, target.slice("session:".length), agent));
    if (target === "isolated") return [run(false)];
    if (target === "current" || (!target && isTurn)) return [run(true)];
    const main = { session: sessionAt(call, "main", agent) };
    return target || kind === "systemEvent" ? [main] : [main, run(false)];
  };
  return [...targets(), ...scripts, ...bound];
}

/** A scheduled turn ignores its session's permission mode, and has the powers of a session without one. */
function runIn({ service }: Call, session: Peer): Receiver[] {
  return [{ session }, { session: service.directory.prospect({ agent: session.agent, key: session.key }) }];
}

function targetOf({ sessionTarget }: Params): string | undefined {
  const [, word, key = ""] = /^(main$|isolated$|current$|session:)(.*)$/is.exec(stringOf(sessionTarget) ?? "") ?? [];
  return word && word.toLowerCase() + key;
}

/** Its fields may also stand beside it. */
function payloadOf(job: Params): Params {
  const { message, text, script } = job;
  return { message, text, script, ...[job.payload, job.namePayload].find(isRecord) };
}

function sessionAt({ service: { directory }, caller }: Call, key: string, agent = caller.agent): Peer {
  return directory.find(key, agent) ?? directory.prospect({ agent, key });
}

function stringOf(value: unknown): string | undefined {
  return (typeof value === "string" && value.trim()) || undefined;
}

function isRecord(value: unknown): value is Params {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
