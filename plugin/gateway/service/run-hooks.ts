/** Tells mail what the gateway's runs are doing, and adds mail to their tool results. Nothing here can fail a turn. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Run } from "../../mail/host.ts";
import type { Task } from "../../mail/task.ts";
import { shared } from "../sdk/shared.ts";
import { noteContextSize } from "../sdk/tool-result-room.ts";
import type { Provenance } from "../sessions/origin.ts";
import { running } from "./current-service.ts";
import { followLifecycle, type RunEvent } from "./run-events.ts";
import { plainResultOf } from "./searched-results.ts";
import type { Service } from "./service.ts";

/** The runs under way that the gateway's own runtime has called a model for. */
const calledModel = shared("runs with a model call", () => new Set<string>());

/** What the gateway tells of a turn that is starting. */
export interface TurnStart {
  prompt: string;
  senderId?: string;
  senderIsOwner?: boolean;
}

export interface RunContext {
  sessionKey?: string;
  agentId?: string;
  runId?: string;
  trigger?: string;
  modelProviderId?: string;
  modelId?: string;
  inputProvenance?: Provenance;
}

/** Whether the gateway's own runtime has called a model for this run, which it does only after the hooks of a turn's start. */
export function hasCalledModel(run?: string): boolean {
  return run !== undefined && calledModel.has(run);
}

/** Runs `work` for the turn that a hook was called in. */
export function inTurn<T>(
  context: RunContext,
  work: (run: Run, service: Service) => T,
  options?: { fresh: boolean; mayAnswer: boolean },
): T | undefined {
  const service = running();
  return service?.mail.background.attempt("following a turn", () => {
    const { runId } = context;
    const session = runId && sessionOfRun(service, runId, context);
    return session ? work(service.mail.provenance.enter(session, runId, options), service) : undefined;
  });
}

/** A key is resolved once for a run, not at each of its hooks. */
function sessionOfRun(service: Service, run: string, context: RunContext): string | undefined {
  return context.sessionKey && (service.mail.provenance.sessionOf(run) ?? service.sessionId(context));
}

export function followRuns(service: Service): void {
  const { mail } = service;
  const unsubscribe = followLifecycle(service.api, "turns", (event) => {
    const { phase, sessionKey, agentId } = event;
    // The gateway's own event for a new session can come after its turn has begun.
    if (sessionKey) service.directory.index.noteChange({ sessionKey, agentId });
    if (phase === "start") inTurn(event, () => undefined);
    else {
      const [run, failed] = [event.runId, phase === "error"];
      calledModel.delete(run);
      // First, so that nothing takes the end of the turn for the end of its work.
      if (event.abortedBy) mail.background.attempt("following a stop", () => followAbort(service, event));
      mail.background.attempt("ending a turn", () =>
        mail.courier.runs.end(run, sessionOfRun(service, run, event), { failed }),
      );
    }
  });
  service.onStop(unsubscribe);
}

/** The gateway's `/stop` ends the tasks of its session. A client's Stop button ends the task that the turn began. */
function followAbort(service: Service, event: RunEvent): void {
  const { provenance, tasks, control, background } = service.mail;
  const session = sessionOfRun(service, event.runId, event);
  if (!session) return;
  const run = { session, id: event.runId };
  const own =
    provenance.isFirstOfTask(run) && !tasks.isStopped(provenance.placeOf(run)) && provenance.placeOf(run)?.task;
  if (event.abortedBy !== "stop" && !(event.abortedBy === "rpc" && own)) return;
  const isMeant = ({ id }: Task): boolean => event.abortedBy === "stop" || id === own;
  void background.attemptAsync("following a stop", () => control.stopFor(session, "the gateway's stop", isMeant));
}

export function registerRunHooks(api: OpenClawPluginApi): void {
  api.on("llm_output", ({ runId, usage = {} }) => {
    const mail = running()?.mail;
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, total = 0 } = usage;
    // A provider that reports nothing shows as zero.
    const [session, tokens] = [
      mail?.provenance.sessionOf(runId),
      Math.max(total, input + output + cacheRead + cacheWrite),
    ];
    if (session && tokens > 0)
      mail!.background.attempt("counting tokens", () => mail!.tasks.noteTokens({ session, id: runId }, tokens));
  });

  api.on("model_call_started", async ({ runId, contextTokenBudget }, { sessionKey, agentId }) => {
    noteContextSize(runId, contextTokenBudget);
    await inTurn({ sessionKey, agentId, runId }, (run, { mail }) => {
      calledModel.add(runId);
      return mail.courier.runs.modelCalled(run);
    });
  });

  api.on("model_call_ended", ({ runId }) => {
    const mail = running()?.mail;
    mail?.background.attempt("ending a model call", () => mail.courier.runs.modelCallEnded(runId));
  });

  api.on("before_reset", (_event, context) => {
    const service = running();
    service?.directory.noteChange();
    service?.mail.background.attempt("following a reset", () => {
      const session = service.sessionId(context);
      if (session) service.mail.events.emit("reset", session);
    });
  });
}

export function registerMailInToolResults(api: OpenClawPluginApi): void {
  api.registerAgentToolResultMiddleware(async ({ toolName, result }, context) => {
    const plain = toolName === "tool_call" ? plainResultOf(result.details) : undefined;
    const content = plain ? [{ type: "text" as const, text: plain }] : result.content;
    const text = await inTurn(context, (run, { mail }) => {
      const own = content.map((part) => (part.type === "text" ? part.text : "")).join("");
      return mail.background.attemptAsync("adding mail to a result", () => mail.courier.mailForToolResult(run, own));
    });
    if (!plain && !text) return undefined;
    return { result: { ...result, content: text ? [...content, { type: "text", text: `\n${text}` }] : content } };
  });
}
