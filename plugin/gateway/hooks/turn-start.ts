/** What happens as a turn starts. The gateway walks the whole conversation for each of these handlers, so keep them few. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { isMailRun } from "../../mail/delivery/courier.ts";
import type { Run } from "../../mail/host.ts";
import type { Mail } from "../../mail/mail.ts";
import { MARKER } from "../../mail/text/envelope.ts";
import { takeInArrivals } from "../guard/arrivals.ts";
import { passTurn } from "../guard/every-call.ts";
import { admitTurn, endUnwantedTurn } from "../guard/receiver.ts";
import { noteResumedTurn } from "../notify/announce.ts";
import { noteCall } from "../sdk/callbacks.ts";
import { running, whenFirstStarted } from "../service/current-service.ts";
import { isTrialRun } from "../service/hook-check.ts";
import { inTurn, type RunContext } from "../service/run-hooks.ts";
import type { Service } from "../service/service.ts";
import { noteOf, noteRun } from "../service/turn-notes.ts";
import { claimedProvenance, isForeign, isResumed, RESUMED } from "../sessions/origin.ts";
import { noteOnMentions } from "./mentions.ts";
import { guidanceOf } from "./tools.ts";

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
    const notes = [mentions, news, arrivals?.notifications].filter(Boolean);
    return { prependContext: notes.join("\n\n") || undefined, appendSystemContext: guidanceOf(context) };
  });

  api.on(
    "before_prompt_build",
    (_event, context) =>
      void inTurn(context, (run, { mail }) =>
        mail.provenance.noteExec(run, context.toolAuthority?.allows("exec") !== false),
      ),
    { requiresToolAuthority: true },
  );

  api.on("before_agent_run", async (event, context) => {
    const { prompt } = event;
    noteCall("before_agent_run");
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
    return fault ? { outcome: "block", reason: fault, message: `The turn did not run, because ${fault}` } : stopped;
  });

  // Code Mode calls its script runner `exec` too, so the authority allows that name in a turn that has no shell.
  // This list has the tools behind the runner, and comes before the model is called.
  api.on("llm_input", ({ tools }, context) => {
    const lacksExec = tools?.every((tool) => (tool as { name?: string }).name !== "exec");
    if (lacksExec) inTurn(context, (run, { mail }) => mail.provenance.noteExec(run, false));
  });
}

/** The first hook of a turn is not told its provenance, but the run's id shows the turns that mail starts. */
function makeRoom(service: Service, context: RunContext): void {
  const session = context.trigger === "user" && !isMailRun(context.runId) && service.sessionId(context);
  if (session) service.mail.courier.makeRoomFor(session);
}

async function newsFor({ outbox, directory }: Mail, run: Run): Promise<string | undefined> {
  return outbox.news.has(run.session) ? outbox.news.show(run, await directory.get(run.session)) : undefined;
}
