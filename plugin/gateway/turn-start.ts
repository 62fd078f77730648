/** What happens as a turn starts. The gateway walks the whole conversation for each of these handlers, so add none. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { NEEDLE } from "../mail/envelope.ts";
import { takeInArrivals } from "./guard/arrivals.ts";
import { admitTurn } from "./guard/receiver.ts";
import { noteOnMentions } from "./mentions.ts";
import { inTurn } from "./runs.ts";

export function registerTurnStart(api: OpenClawPluginApi): void {
  api.on("before_prompt_build", ({ prompt }, context) => {
    // The gateway resumes an interrupted turn under a new id, as `internal_system`.
    const fresh = context.inputProvenance?.kind !== "internal_system";
    const notes = [
      noteOnMentions(prompt, context),
      inTurn(context, (turn, { mail }) => mail.turns.newsFor(turn), { fresh }),
      takeInArrivals(prompt, context),
    ].filter(Boolean);
    return notes.length > 0 ? { prependContext: notes.join("\n\n") } : undefined;
  });

  api.on(
    "before_prompt_build",
    (_event, context) =>
      void inTurn(context, (turn) => (turn.lacksExec = context.toolAuthority?.allows("exec") === false)),
    { requiresToolAuthority: true },
  );

  api.on("before_agent_run", ({ prompt }, context) => {
    if (prompt.includes(NEEDLE)) inTurn(context, (turn, { mail }) => mail.courier.adopt(turn, prompt));
    return admitTurn(api, prompt, context);
  });
}
