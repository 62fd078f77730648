/** What every tool call meets: a stop, a confined session's terms, and then the marks of what it reads. */
import { LRUCache } from "lru-cache";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isSideKey } from "../../mail/confine/sides.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { addressOf } from "../../mail/sessions/names.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import type { Policy } from "../../policy/policy.ts";
import { seesTurns } from "../sdk/hook-permissions.ts";
import { shared } from "../sdk/shared.ts";
import { isReloading, running, whenFirstStarted, whenRunning } from "../service/current-service.ts";
import type { RunContext, TurnStart } from "../service/run-hooks.ts";
import { noteOf } from "../service/turn-notes.ts";
import { isReport, isScheduledRun } from "../sessions/origin.ts";
import { block, type CallContext, type CallResult, type GuardService, type ToolEvent } from "./call.ts";
import { judgeOnce } from "./codex.ts";
import { guardConfined } from "./confined.ts";
import { judgeJobRun, runsStoredText } from "./job-runs.ts";
import { markCall, markTurn, mayMark, withoutOwnWords } from "./marks.ts";
import { askAbout, changesGateway, objectionToCall } from "./own-powers.ts";
import { filesOf } from "./paths.ts";
import { judgeReports } from "./reports.ts";
import { mayHaveNotes } from "./side-notes.ts";
import { blockIfStopped, countCall, isStoppedTurn, noteOrigin } from "./tasks.ts";
import { markUnseenTurn } from "./unseen-turns.ts";

/** The keys of side sessions' sub-agents. It is kept apart from the service, so that they stay confined while that is down. */
const offspring = shared("confined sub-agents", () => new LRUCache<string, true>({ max: 10_000 }));

/** By session and run, the session as the turn began, unless that is confined. It spares most calls a read of the session. */
const unconfined = shared("unconfined runs", () => new LRUCache<string, Peer>({ max: 200 }));

/** While the service is down, the policy that was last in force says whether marks matter. */
const lastPolicy = shared<{ policy?: Pick<Policy, "selectsMarks"> }>("last policy", () => ({}));

export function registerEveryCall(api: OpenClawPluginApi): void {
  api.registerTrustedToolPolicy({
    id: "peers-every-call",
    description: "Holds side sessions to their terms, and marks a session with what its calls read",
    evaluate: (event, context) =>
      judgeOnce("every call", event, context, async () => {
        const refusal = noteOf(context.runId)?.refusal;
        if (refusal) return block({ status: "refused", reason: "cannot-confine", next: `${refusal}. End your turn.` });
        const { outcome, fault } = await orStop(context, async (service) => {
          if (!seesTurns(api)) await passUnseenTurn(service, context, context.requester);
          return passCall(service, event, context);
        });
        return fault
          ? block({ status: "refused", reason: "store-error", next: `Nothing was done, because ${fault}.` })
          : outcome;
      }),
  });
}

export async function passCall(
  service: GuardService,
  event: ToolEvent,
  context: Pick<CallContext, "sessionKey" | "agentId" | "runId" | "abortSignal">,
): Promise<CallResult> {
  if (!context.sessionKey) return undefined;
  // Again afterwards, because a call can wait here for a long time.
  const outcome = blockIfStopped(service, context) ?? (await judgeCall(service, event, context));
  const stop = outcome && "block" in outcome ? outcome : blockIfStopped(service, context);
  if (!stop) countCall(service, event.toolName, context);
  return stop ?? outcome;
}

async function judgeCall(
  service: GuardService,
  event: ToolEvent,
  context: Pick<CallContext, "sessionKey" | "agentId" | "runId" | "abortSignal">,
): Promise<CallResult> {
  const known = unconfined.get(`${context.sessionKey} ${context.runId}`);
  const isFree = known && !service.mail.confine.bonds.now(known)?.terms;
  if (isFree && !mayMark(service, known, event) && !changesGateway(service, event)) return undefined;
  const caller = await service.directory.caller(context);
  const files = filesOf(service, caller, event);
  const objection = await objectionToCall(service, caller, event, files);
  const again = (): Promise<CallResult> => judgeCall(service, event, context);
  const { toolName: tool, params, toolCallId: callId } = event;
  const call = { service, caller, tool, params, callId, signal: context.abortSignal, again };
  const stop =
    isConfined(service, caller) || service.mail.confine.binds(caller)
      ? await guardConfined(service, caller, event, context, { files, objection })
      : objection && (await askAbout(call, objection));
  if (stop) return stop;
  await markCall(service, caller, event, files);
  return withoutOwnWords(service, caller, event);
}

/** Marks a turn that is starting, and gives the reason to stop it, if there is one. */
export async function passTurn(event: TurnStart, context: RunContext): Promise<string | undefined> {
  const { outcome, fault } = await orStop(context, async (service) => {
    if (!context.sessionKey) return undefined;
    const session = await service.directory.caller(context);
    if (isStoppedTurn(service, session, event.prompt, context)) return "its task was stopped";
    noteOrigin(service, session, event, context);
    if (isConfined(service, session)) {
      const obstacle = whyNotOnTerms(service, session, context);
      if (obstacle) return obstacle;
      if (mayHaveNotes(service.directory.config(), session)) service.mail.confine.sides.expose(session);
    } else if (context.runId) unconfined.set(`${context.sessionKey} ${context.runId}`, session);
    if (session.side) beginSideTurn(service, session, context);
    const stop = runsStoredText(session, context) ? await judgeJobRun(service, session, event.prompt) : undefined;
    if (!stop) await markTurn(service, session, event, context);
    await judgeReports(service, session, context);
    if (stop) return stop;
    const { bonds } = service.mail.confine;
    bonds.turnStarts(addressOf(session));
    // Mail is confined in place for a session's own model. A turn can fall back on another.
    return bonds.now(session)?.terms && service.directory.modelOfTurn(session, context).isFallback
      ? whyNotOnTerms(service, session, context)
      : undefined;
  });
  return fault ?? outcome;
}

/** Why the model of this turn could not be held to a confined session's terms, if it could not. */
function whyNotOnTerms({ directory }: GuardService, session: Peer, context: RunContext): string | undefined {
  const model = directory.modelOfTurn(session, context);
  const unseen = directory.searchesUnseen(session, context.modelProviderId);
  const why =
    session.powers.opaque ?? model.unguarded ?? (unseen && "its model could search the web with nobody asked");
  return why ? `it is confined, and ${why}` : undefined;
}

/** Stands in for `passTurn`, as a turn is given its tools and again at its first call. */
export async function passUnseenTurn(
  service: GuardService,
  context: RunContext,
  sender?: Omit<TurnStart, "prompt">,
): Promise<void> {
  const turn = `${context.sessionKey} ${context.runId}`;
  if (!context.sessionKey || unconfined.has(turn)) return;
  const session = await service.directory.caller(context);
  await markUnseenTurn(service, session, sender);
  if (context.runId && !isConfined(service, session)) unconfined.set(turn, session);
}

function beginSideTurn({ mail }: GuardService, side: Peer, { trigger, inputProvenance: origin }: RunContext): void {
  const run = mail.provenance.current(side.id);
  const readsReport = origin !== undefined && isReport(origin);
  if (!run || !(readsReport || isScheduledRun(trigger))) return;
  if (!mail.questions.takesFinalText(run)) mail.outbox.chats.addReport(run, []);
}

export function noteChild(child: string, parent = ""): void {
  if (isKnownToBeConfined(parent)) offspring.set(child, true);
}

function isConfined({ mail }: GuardService, session: Peer): boolean {
  if (!mail.confine.sides.isConfined(session)) return false;
  if (session.side) return true;
  offspring.set(session.key, true);
  if (session.parent) mail.confine.sides.noteSubagent(session.id, session.parent.id);
  return true;
}

export function isKnownToBeConfined(key: string): boolean {
  return isSideKey(key) || offspring.has(key);
}

/** A fault stops a confined session. It stops another only if a rule selects marks, which could then not be stored. */
async function orStop<T>(
  { sessionKey = "" }: RunContext,
  work: (service: GuardService) => Promise<T>,
): Promise<{ outcome?: T; fault?: string }> {
  if (!running() && !(await whenFirstStarted())) return { fault: "the peers service has not started yet" };
  const service = running() ?? (isReloading() ? await whenRunning().catch(() => undefined) : undefined);
  if (service) lastPolicy.policy = service.mail.policy;
  try {
    if (!service) throw new Error("the peers service is not running");
    return { outcome: await work(service) };
  } catch (error) {
    service?.mail.host.warn("marking or confining a session", error);
    if (isKnownToBeConfined(sessionKey))
      return { fault: `this session's terms could not be applied: ${messageOf(error)}` };
    const stops = lastPolicy.policy?.selectsMarks();
    return { fault: stops ? `this session's marks could not be stored: ${messageOf(error)}` : undefined };
  }
}
