/** Follows what the gateway carries into a turn, so that the turn joins its chain. Nothing here can fail a turn. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { bequeath, inherit } from "../../mail/provenance/lineage.ts";
import { causesOf, endExchange, exchangeAnswered, lastExchange, openExchange } from "../../mail/native/exchanges.ts";
import { arrive, expose, settleHandedOff } from "../../mail/native/sends.ts";
import type { Turn } from "../../mail/provenance/turns.ts";
import { running } from "../running.ts";
import { inTurn, type RunContext } from "../runs.ts";
import type { Service } from "../service.ts";
import { isAnnounceStep, isForeign, isReport, messagesIn, type Provenance } from "./origin.ts";

/** How much waiting mail goes in front of a person's prompt. */
const NOTIFICATION_CHARS = 100_000;

export function followNativeSends(service: Service): void {
  const { mail } = service;
  mail.on("turn-end", (turn) => {
    endExchange(mail, turn);
    // A report can start its turn before a read would answer, so this does not ask whether the session has a parent.
    bequeath(mail, turn, turn.session, "report");
  });
  service.every(1000, "following native sends", () => settleHandedOff(mail));
}

/**
 * Joins a turn to the mail in its prompt, and gives the notifications that are to ride along with it. After a fault it
 * gives nothing at all.
 */
export async function takeInArrivals(
  prompt: string,
  context: RunContext,
): Promise<{ notifications?: string } | undefined> {
  const followed = inTurn(context, (turn, service) => {
    follow(service, turn, prompt, context.inputProvenance);
    const { mail } = service;
    return { turn, mail, isNotified: mail.messages.open(turn.session).some(({ quiet }) => quiet) };
  });
  if (!followed) return undefined;
  const { turn, mail, isNotified } = followed;
  if (!isNotified || context.inputProvenance?.kind === "inter_session") return {};
  const handOver = (): Promise<string | undefined> => mail.courier.handOver(turn, NOTIFICATION_CHARS);
  return { notifications: await mail.tasks.attemptAsync("adding notifications", handOver) };
}

export function registerSpawns(api: OpenClawPluginApi): void {
  api.on("subagent_spawned", async ({ childSessionKey, agentId }, { requesterSessionKey }) => {
    const service = running();
    await service?.mail.tasks.attemptAsync("following a spawn", async () => {
      const { mail, directory } = service;
      const child = service.sessionId({ sessionKey: childSessionKey, agentId })!;
      const parent =
        service.sessionId({ sessionKey: requesterSessionKey, agentId }) ?? (await directory.get(child))?.parent?.id;
      const [spawning, spawned] = [parent ? mail.turns.of(parent) : undefined, mail.turns.of(child)];
      if (!spawning) return;
      bequeath(mail, spawning, child, "task");
      bequeath(mail, spawning, child, "report");
      // The child's turn may have begun already.
      if (spawned) inherit(mail, spawned, child, "task");
    });
  });
}

function follow(service: Service, turn: Turn, prompt: string, provenance?: Provenance): void {
  const { mail } = service;
  const arrived = messagesIn(mail, turn.session, prompt).filter(({ status }) => status === "handed-off");
  for (const message of arrived) arrive(mail, turn, message);
  inherit(mail, turn, turn.session, "task");

  const source = isForeign(provenance) && sourceOf(service, turn, provenance);
  if (!source || source === turn.session) return;
  if (isReport(provenance)) return inherit(mail, turn, source, "report");
  if (arrived.length > 0) return openExchange(mail, turn, source, 0);
  const exchange = isAnnounceStep(prompt)
    ? lastExchange(mail, turn.session, source)
    : exchangeAnswered(mail, source, turn.session);
  expose(mail, turn, causesOf(mail, exchange));
}

function sourceOf(service: Service, { session }: Turn, { sourceSessionKey }: Provenance): string | undefined {
  return service.sessionId({ sessionKey: sourceSessionKey, agentId: session.split(":")[1] });
}
