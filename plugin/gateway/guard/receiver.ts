/**
 * The guard's second check: a turn that another session starts is judged as it begins. A person's turn is never judged.
 */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { placementOf } from "../../mail/delivery/state.ts";
import type { Message, Verdict } from "../../mail/message.ts";
import type { Peer } from "../../mail/sessions/directory.ts";
import { withFacts } from "../../mail/sessions/gather.ts";
import { REMINDER } from "../../mail/text/envelope.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { whenRunning } from "../service/current-service.ts";
import type { RunContext } from "../service/run-hooks.ts";
import {
  claimedProvenance,
  isAnnounceStep,
  isForeign,
  isReport,
  messagesIn,
  SOURCE_TOOL,
  textOf,
  type Provenance,
} from "../sessions/origin.ts";
import type { GuardService } from "./call.ts";

interface Block {
  outcome: "block";
  reason: string;
  message: string;
}

const PASSING: Verdict["status"][] = ["handed-off", "delivered"];

/**
 * For `before_agent_reply`, the only hook that can end a turn without a failed run. It gets no provenance, so this
 * goes by the prompt. The turn ends with no text, since later releases would show a word such as REPLY_SKIP.
 */
export async function endUnwantedTurn(
  service: GuardService,
  prompt: string,
  run: RunContext,
): Promise<{ handled: true } | undefined> {
  const { mail, directory } = service;
  const claimed = claimedProvenance(prompt);
  const source = claimed?.sourceSessionKey;
  if (!source) return undefined;
  const ends = await mail.background.attemptAsync("judging a turn", () =>
    isReport(claimed)
      ? mail.tasks.isStopped(mail.provenance.spawnOf(directory.idOf(source, run.agentId)))
      : claimed.sourceTool === "sessions_send" && isUnwanted(service, run, source, prompt),
  );
  return ends ? { handled: true } : undefined;
}

/** Gives nothing if the turn may go on. `repeated` is the earlier mail that the gateway put in front of the prompt. */
export async function admitTurn(
  api: OpenClawPluginApi,
  prompt: string,
  run: RunContext,
  repeated?: Message[],
): Promise<Block | undefined> {
  const provenance = run.inputProvenance;
  const isOwnMail = provenance?.kind === "inter_session" && provenance.sourceTool === SOURCE_TOOL;
  if (!isOwnMail && (!isForeign(provenance) || provenance.sourceSessionKey === run.sessionKey)) return undefined;
  try {
    const service = await whenRunning();
    const verdict = await (isOwnMail
      ? checkOwnMail(service, run, prompt)
      : judgeTurn(service, run, provenance, prompt, repeated));
    if (!verdict || PASSING.includes(verdict.status)) return undefined;
    return stop(
      verdict.status === "queued" ? "is delivered in another turn" : `was ${verdict.status} (${verdict.reason})`,
    );
  } catch (error) {
    api.logger.warn(`peers: judging a turn failed: ${messageOf(error)}`);
    return isReport(provenance) ? undefined : stop(`could not be judged: ${messageOf(error)}`);
  }
}

function stop(what: string): Block {
  const message = `Another session's message ${what}`;
  return { outcome: "block", reason: message, message };
}

async function isUnwanted(
  { mail, directory }: GuardService,
  run: RunContext,
  source: string,
  prompt: string,
): Promise<boolean> {
  const to = await directory.caller(run);
  const from = await directory.find(source, to.agent);
  const isReply =
    !isAnnounceStep(prompt) && messagesIn(mail, to.id, prompt).every((message) => placementOf(message).run);
  return from !== undefined && isReply && mail.native.exchanges.endsHere(from, to);
}

/**
 * Checks mail that this plugin delivers. Mail that a reminder points to is already in the conversation, and cannot be
 * taken back.
 */
async function checkOwnMail(
  { mail, directory }: GuardService,
  run: RunContext,
  prompt: string,
): Promise<Verdict | undefined> {
  if (prompt.includes(REMINDER)) return undefined;
  const to = await directory.caller(run);
  const opening = messagesIn(mail, to.id, prompt).flatMap((message) => (placementOf(message).opens ? message.id : []));
  return mail.holds.review.atTurnStart(to, run.runId!, opening);
}

/** Gives nothing for a turn that needs no judging. */
function judgeTurn(
  { mail, directory }: GuardService,
  run: RunContext,
  provenance: Provenance,
  prompt: string,
  repeated?: Message[],
): Promise<Verdict | undefined> {
  const gather = async (): Promise<{ to: Peer; from?: Peer }> => {
    const to = await directory.caller(run);
    return { to, from: await directory.find(provenance.sourceSessionKey ?? "", to.agent) };
  };
  return withFacts(directory, gather, ({ to, from }) => {
    // A sub-agent may already be deleted when its report arrives.
    if (from?.id === to.id || (isReport(provenance) && (!from || isBelow(from, to)))) return undefined;
    if (from && isAnnounceStep(prompt)) return mail.native.arrivals.judgeAnnounceStep(from, to);

    const turn = mail.provenance.enter(to.id, run.runId!);
    return mail.native.arrivals.judge(turn, {
      from,
      to,
      text: textOf(prompt),
      named: messagesIn(mail, to.id, prompt),
      repeated,
    });
  });
}
