/** Tells the model which session a person means by `@name`. */
import { explainMentions, mentionsIn } from "../tools/mentions.ts";
import { running } from "./running.ts";
import type { RunContext } from "./runs.ts";
import { callerOf } from "./tools.ts";

export function noteOnMentions(prompt: string, context: RunContext): string | undefined {
  const fromPerson = (context.inputProvenance?.kind ?? "external_user") === "external_user";
  const mentions = fromPerson ? mentionsIn(prompt) : [];
  const service = running();
  if (!service || mentions.length === 0) return undefined;
  return service.mail.attempt("reading mentions", () =>
    explainMentions(service.mail, callerOf(service, context), mentions),
  );
}
