/** Tells the model which session a person means by `@name`. */
import { explainMentions, mentionsIn } from "../../tools/mentions.ts";
import { running } from "../service/current-service.ts";
import type { RunContext } from "../service/run-hooks.ts";

export async function noteOnMentions(prompt: string, context: RunContext): Promise<string | undefined> {
  const fromPerson = (context.inputProvenance?.kind ?? "external_user") === "external_user";
  const mentions = fromPerson ? mentionsIn(prompt) : [];
  const service = running();
  if (!service || mentions.length === 0) return undefined;
  return service.mail.background.attemptAsync("reading mentions", async () =>
    explainMentions(service.mail, await service.directory.caller(context), mentions),
  );
}
