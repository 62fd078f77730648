/** What happens as a turn starts. The gateway walks the whole conversation for each of these handlers, so keep them few. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isMailRun } from "../../mail/delivery/courier.ts";
import type { Run } from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import { MARKER } from "../../mail/text/envelope.ts";
import { CLAUDE, CODEX, CODEX_PROVIDERS } from "../../policy/config/runtimes.ts";
import { UNTRUSTED } from "../../policy/session.ts";
import { takeInArrivals } from "../guard/arrivals.ts";
import { passTurn } from "../guard/every-call.ts";
import { admitTurn, endUnwantedTurn } from "../guard/receiver.ts";
import { noteResumedTurn } from "../notify/announce.ts";
import { noteCall } from "../sdk/callbacks.ts";
import { running, whenFirstStarted } from "../service/current-service.ts";
import { isTrialRun } from "../service/hook-check.ts";
import { inTurn, type RunContext, type TurnStart } from "../service/run-hooks.ts";
import type { Service } from "../service/service.ts";
import { callerOf, noteOf, noteRun } from "../service/turn-notes.ts";
import { claimedProvenance, isForeign, isResumed, RESUMED } from "../sessions/origin.ts";
import { noteOnMentions } from "./mentions.ts";
import { guidanceOf } from "./tools.ts";

/** Beside its own shell, Codex gets the gateway's under the second name. */
const SHELLS = ["exec", "gateway_exec"];

export function registerTurnStart(api: OpenClawPluginApi): void {
  api.on("before_agent_reply", async ({ cleanedBody: prompt }, context) => {
    if (isTrialRun(context.runId)) return { handled: true };
    await whenFirstStarted();
    const service = running();
    noteRun(context.runId, { request: prompt });
    service?.mail.background.attempt("making room for a person", () => makeRoom(service, context));
    await service?.mail.background.attemptAsync("choosing tools", () => service.offers.prepare(context));
    return service && endUnwantedTurn(service, prompt, context);
  });

  api.on("before_prompt_build", async ({ prompt }, context) => {
    noteCall("before_prompt_build");
    const { runId, inputProvenance: provenance } = context;
    const fromPerson = context.trigger === "user" && provenance?.kind !== "inter_session";
    noteRun(runId, { provenance, fromPerson, unfollowed: isForeign(provenance) });
    // First, so that it stands if anything below fails or is cut short.
    const mayBeCodex = CODEX_PROVIDERS.includes(context.modelProviderId ?? CODEX) && !noteOf(runId)?.judgedBy;
    if (mayBeCodex) noteRun(runId, { refusal: "This turn could not be judged" });
    // The gateway resumes an interrupted turn under a new id, as `internal_system`.
    const fresh = provenance?.kind !== "internal_system" && !isResumed(provenance);
    const news = await inTurn(
      context,
      (run, { mail }) => {
        mail.provenance.noteAttempt(run);
        return mail.background.attemptAsync("adding news", () => newsFor(mail, run));
      },
      { fresh, mayAnswer: isResumed(provenance) },
    );
    const mentions = await noteOnMentions(prompt, context);
    // Last, since the mail that it gives counts as shown, and the gateway drops the text of a hook that is slow.
    const arrivals = await takeInArrivals(prompt, context);
    if (arrivals) noteRun(runId, { unfollowed: false });
    if (mayBeCodex) await judgeUnstoppableTurn(api, prompt, context);
    const notes = [mentions, news, arrivals?.notifications].filter(Boolean);
    return { prependContext: notes.join("\n\n") || undefined, appendSystemContext: guidanceOf(context) };
  });

  api.on(
    "before_prompt_build",
    async (_event, context) => {
      const hasExec =
        SHELLS.some((tool) => context.toolAuthority?.allows(tool) !== false) || (await hasClaudesShell(context));
      inTurn(context, (run, { mail }) => mail.provenance.noteExec(run, hasExec));
    },
    { requiresToolAuthority: true },
  );

  api.on("before_agent_run", async (event, context) => {
    noteCall("before_agent_run");
    const { judgedBy, refusal } = noteOf(context.runId) ?? {};
    const message = judgedBy === "prompt" ? refusal : await judgeTurn(api, event, context);
    noteRun(context.runId, { judgedBy: judgedBy ?? "gate", refusal: message });
    return message ? { outcome: "block", reason: message, message } : undefined;
  });

  // Code Mode calls its script runner `exec` too, so the authority allows that name in a turn that has no shell.
  // This list has the tools behind the runner, and comes before the model is called.
  api.on("llm_input", ({ tools }, context) => {
    const names = tools?.map((tool) => (tool as { name: string }).name);
    if (noteOf(context.runId)?.judgedBy === "prompt") noteRun(context.runId, { codexTools: names });
    const lacksExec = names?.every((name) => !SHELLS.includes(name));
    if (lacksExec) inTurn(context, (run, { mail }) => mail.provenance.noteExec(run, false));
  });
}

/** Follows and marks a turn that is starting. It gives the reason to stop it, if there is one. */
async function judgeTurn(api: OpenClawPluginApi, event: TurnStart, context: RunContext): Promise<string | undefined> {
  const { prompt } = event;
  const repeated = prompt.includes(MARKER) ? inTurn(context, (run, { mail }) => mail.courier.adopt(run, prompt)) : [];
  const note = noteOf(context.runId);
  const wasTold = note !== undefined && "provenance" in note;
  const inputProvenance = context.inputProvenance ?? (wasTold ? note.provenance : claimedProvenance(prompt));
  const run = { ...context, inputProvenance };
  const stopped = await admitTurn(api, prompt, run, repeated);
  const service = inputProvenance?.sourceTool === RESUMED ? running() : undefined;
  await service?.mail.background.attemptAsync("following a resumed turn", async () =>
    noteResumedTurn(service.mail, await service.directory.caller(run)),
  );
  const fault = stopped ? undefined : await passTurn(event, run);
  return fault ? `The turn did not run, because ${fault}` : stopped?.message;
}

/** Codex has no hook that could stop a turn. A turn that should have been stopped reads its text, and may call nothing. */
async function judgeUnstoppableTurn(
  api: OpenClawPluginApi,
  prompt: string,
  context: RunContext & { senderId?: string; channel?: string },
): Promise<void> {
  const service = running();
  if (!service) return;
  const { mail, directory } = service;
  const session = await directory.caller(context);
  if (directory.modelOfTurn(session, context).runtime !== CODEX) return noteRun(context.runId, { refusal: undefined });

  // The gateway has just told the plugin's tools who is speaking.
  const senderIsOwner = noteOf(callerOf(session.id))?.senderIsOwner ?? false;
  const refusal = await judgeTurn(api, { prompt, senderId: context.senderId, senderIsOwner }, context);
  noteRun(context.runId, { judgedBy: "prompt", refusal });
  if (refusal) mail.marks.addSource(session, [UNTRUSTED], "read a text that policy did not let through");
}

/** Claude Code's shell is in none of the gateway's lists. A job's run can lack it. */
async function hasClaudesShell(context: RunContext): Promise<boolean> {
  const directory = context.trigger === "user" ? running()?.directory : undefined;
  return directory?.modelOfTurn(await directory.caller(context), context).runtime === CLAUDE;
}

/** The first hook of a turn is not told its provenance, but the run's id shows the turns that mail starts. */
function makeRoom(service: Service, context: RunContext): void {
  const session = context.trigger === "user" && !isMailRun(context.runId) && service.sessionId(context);
  if (session) service.mail.courier.makeRoomFor(session);
}

async function newsFor({ outbox, directory }: Mail, run: Run): Promise<string | undefined> {
  return outbox.news.has(run.session) ? outbox.news.show(run, await directory.get(run.session)) : undefined;
}
