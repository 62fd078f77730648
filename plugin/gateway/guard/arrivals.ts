/** Follows what the gateway carries into a turn, so that the turn joins its chain. Nothing here can fail a turn. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Run } from "../../mail/host.ts";
import type { Address } from "../../mail/message.ts";
import { running } from "../service/current-service.ts";
import { inTurn, type RunContext } from "../service/run-hooks.ts";
import type { Service } from "../service/service.ts";
import { noteRun } from "../service/turn-notes.ts";
import {
  isAnnounceStep,
  isForeign,
  isReport,
  isScheduledRun,
  messagesIn,
  wakeKindOf,
  type Provenance,
} from "../sessions/origin.ts";
import { followWake } from "./call-results.ts";
import { noteChild } from "./every-call.ts";
import { followStateWatches } from "./state-watches.ts";

export function followNativeSends(service: Service): void {
  service.every(1000, "following native sends", () => service.mail.native.settle());
  followStateWatches(service);
}

/**
 * Joins a turn to the mail in its prompt, and gives the notifications that are to ride along with it. After a fault it
 * gives nothing at all.
 */
export async function takeInArrivals(
  prompt: string,
  context: RunContext,
): Promise<{ notifications?: string } | undefined> {
  const followed = inTurn(context, (run, service) => {
    follow(service, run, prompt, context.inputProvenance);
    const { mail } = service;
    const kind = wakeKindOf(prompt, context.trigger, context.inputProvenance);
    if (kind) followWake(mail, run, kind, prompt);
    else if (isScheduledRun(context.trigger)) noteRun(run.id, { setUpIn: mail.provenance.jobs.noteRun(run, prompt) });
    return { run, mail, isNotified: mail.messages.open(run.session).some(({ notification }) => notification) };
  });
  if (!followed) {
    const service = running();
    const session = isForeign(context.inputProvenance) ? service?.sessionId(context) : undefined;
    if (session) service!.mail.provenance.noteFault(session);
    return undefined;
  }
  const { run, mail, isNotified } = followed;
  if (!isNotified || context.inputProvenance?.kind === "inter_session") return {};
  const gather = (): Promise<string | undefined> => mail.courier.mailForPrompt(run);
  return { notifications: await mail.background.attemptAsync("adding notifications", gather) };
}

export function registerSpawns(api: OpenClawPluginApi): void {
  api.on("subagent_spawned", async ({ childSessionKey, agentId }, { requesterSessionKey }) => {
    noteChild(childSessionKey, requesterSessionKey);
    const service = running();
    await service?.mail.background.attemptAsync("following a spawn", async () => {
      const { mail, directory } = service;
      const child = service.sessionId({ sessionKey: childSessionKey, agentId })!;
      const parent =
        service.sessionId({ sessionKey: requesterSessionKey, agentId }) ?? (await directory.get(child))?.parent?.id;
      if (!parent) return;
      mail.confine.sides.noteSubagent(child, parent);
      mail.confine.bonds.noteSpawn(parent, child, mail.provenance.placeOf(mail.provenance.current(parent))?.task);
      const [from, to] = [parent, child].map((id) => ({ id, key: id, name: id })) as [Address, Address];
      // Policy judged a spawn for another agent, so that one starts a chain if it joined none.
      mail.tasks.noteSpawn(from, to, { startsChain: agentOf(child) !== agentOf(parent) });
    });
  });
}

function follow(service: Service, run: Run, prompt: string, provenance?: Provenance): void {
  const { mail } = service;
  const arrived = messagesIn(mail, run.session, prompt).filter(({ status }) => status === "handed-off");
  for (const message of arrived) mail.courier.deliveries.offerNatively(run, message);
  mail.provenance.noteTask(run);

  const source = isForeign(provenance) && sourceOf(service, run, provenance);
  if (!source) return;
  if (isReport(provenance)) {
    if (source !== run.session) mail.provenance.noteReport(run, source);
    mail.questions.takeUpReport(run, source);
    return;
  }
  if (source === run.session) return;
  if (arrived.length > 0) mail.native.exchanges.begin(run, source, arrived);
  else mail.native.exchanges.noteReply(run, source, { isAnnounceStep: isAnnounceStep(prompt) });
}

function sourceOf(service: Service, { session }: Run, { sourceSessionKey }: Provenance): string | undefined {
  return service.sessionId({ sessionKey: sourceSessionKey, agentId: agentOf(session) });
}

function agentOf(session: string): string | undefined {
  return session.split(":")[1];
}
