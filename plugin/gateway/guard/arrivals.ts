/** Follows what the gateway carries into a turn, so that the turn joins its chain. Nothing here can fail a turn. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { bequeath, inherit } from "../../mail/lineage.ts";
import { causesOf, endExchange, exchangeAnswered, lastExchange, openExchange } from "../../mail/native-replies.ts";
import { arrive, expose, settleHandedOff } from "../../mail/native.ts";
import type { Turn } from "../../mail/turns.ts";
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
    if (turn.causes.length > 0 && mail.directory.get(turn.session)?.parent)
      bequeath(mail, turn, turn.session, "report");
  });
  let settling = false;
  service.every(1000, "following native sends", () => {
    if (settling) return;
    settling = true;
    mail.background("following native sends", () => settleHandedOff(mail).finally(() => (settling = false)));
  });
}

/** Joins a turn to the mail in its prompt. Gives the notifications that are to ride along with it. */
export function takeInArrivals(prompt: string, context: RunContext): string | undefined {
  return inTurn(context, (turn, service) => {
    const { store, courier } = service.mail;
    follow(service, turn, prompt, context.inputProvenance);
    if (context.inputProvenance?.kind === "inter_session") return undefined;
    const notified = store.messages.open(turn.session).some(({ quiet }) => quiet);
    return notified ? courier.handOver(turn, NOTIFICATION_CHARS) : undefined;
  });
}

export function registerSpawns(api: OpenClawPluginApi): void {
  api.on("subagent_spawned", ({ childSessionKey, agentId }, { requesterSessionKey }) => {
    const service = running();
    service?.mail.attempt("following a spawn", () => {
      const { mail, directory } = service;
      const child = service.sessionId({ sessionKey: childSessionKey, agentId })!;
      const parent =
        service.sessionId({ sessionKey: requesterSessionKey, agentId }) ?? directory.get(child)?.parent?.id;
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
