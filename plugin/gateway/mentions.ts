/** Tells the model which session a person means by `@name`. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { explainMentions, mentionsIn } from "../tools/mentions.ts";
import { running } from "./running.ts";
import { callerOf } from "./tools.ts";

export function registerMentions(api: OpenClawPluginApi): void {
  api.on("before_prompt_build", ({ prompt }, context) => {
    const fromPerson = (context.inputProvenance?.kind ?? "external_user") === "external_user";
    const mentions = fromPerson ? mentionsIn(prompt) : [];
    const service = running();
    if (!service || mentions.length === 0) return undefined;
    return service.mail.attempt("reading mentions", () => ({
      prependContext: explainMentions(service.mail, callerOf(service, context), mentions),
    }));
  });
}
