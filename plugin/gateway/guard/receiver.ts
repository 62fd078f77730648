/** The second line: a turn that another session starts is judged as it begins. A person's turn is never looked at. */
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import type { Peer } from "../../mail/directory.ts";
import { judge } from "../../mail/judge.ts";
import type { Verdict } from "../../mail/message.ts";
import { addressOf } from "../../mail/names.ts";
import { endsAtCap, judgeArrival } from "../../mail/native-replies.ts";
import type { Mail } from "../../mail/mail.ts";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { isBelow } from "../../policy/host-caps.ts";
import { running, whenRunning } from "../running.ts";
import type { RunContext } from "../runs.ts";
import type { Service } from "../service.ts";
import { callerOf } from "../tools.ts";
import { claimedSource, isAnnounceStep, isForeign, isReport, messagesIn, textOf, type Provenance } from "./origin.ts";

interface Block {
  outcome: "block";
  reason: string;
  message: string;
}

const PASSING: Verdict["status"][] = ["queued", "handed-off", "delivered"];

export function registerReplyCap(api: OpenClawPluginApi): void {
  // Only this hook can end an exchange without a failed run. It gets no provenance, so it goes by the prompt.
  api.on("before_agent_reply", ({ cleanedBody: prompt }, context) => {
    const source = claimedSource(prompt);
    const service = running();
    const ends =
      source && service?.mail.attempt("counting replies", () => isOneTooMany(service, context, source, prompt));
    return ends ? { handled: true, reply: { text: "REPLY_SKIP" } } : undefined;
  });
}

/** Gives nothing if the turn may go on. */
export async function admitTurn(api: OpenClawPluginApi, prompt: string, run: RunContext): Promise<Block | undefined> {
  const provenance = run.inputProvenance;
  if (!isForeign(provenance) || provenance.sourceSessionKey === run.sessionKey) return undefined;
  try {
    const verdict = judgeTurn(await whenRunning(), run, provenance, prompt);
    if (!verdict || PASSING.includes(verdict.status)) return undefined;
    return stop(`was ${verdict.status} (${verdict.reason})`);
  } catch (error) {
    api.logger.warn(`peers: judging a turn failed: ${messageOf(error)}`);
    return isReport(provenance) ? undefined : stop(`could not be judged: ${messageOf(error)}`);
  }
}

function stop(what: string): Block {
  const message = `Another session's message ${what}`;
  return { outcome: "block", reason: message, message };
}

function isOneTooMany(service: Service, run: RunContext, source: string, prompt: string): boolean {
  const to = callerOf(service, run);
  const from = service.directory.find(source, to.agent);
  const isReply = !isAnnounceStep(prompt) && messagesIn(service.mail, to.id, prompt).every(({ run }) => run);
  return from !== undefined && isReply && endsAtCap(service.mail, from, to);
}

/** Gives nothing for a turn that needs no judging. */
function judgeTurn(service: Service, run: RunContext, provenance: Provenance, prompt: string): Verdict | undefined {
  const { mail, directory } = service;
  const to = callerOf(service, run);
  const from = directory.find(provenance.sourceSessionKey ?? "", to.agent);
  // A child may be deleted as it reports.
  if (from?.id === to.id || (isReport(provenance) && (!from || isBelow(from, to)))) return undefined;
  if (from && isAnnounceStep(prompt)) return judgeAnnounceStep(mail, from, to);

  const turn = mail.turns.enter(to.id, run.runId!);
  return judgeArrival(mail, turn, { from, to, text: textOf(prompt) }, messagesIn(mail, to.id, prompt));
}

/** It has no text of its own, but its system prompt quotes the exchange. */
function judgeAnnounceStep(mail: Mail, from: Peer, to: Peer): Verdict {
  const quoted = { from: addressOf(from), sender: mail.policy.partyOf(from), via: [], chars: 1 };
  const { status, reason, layer, rule } = judge(mail, quoted, to, from);
  if (status === "queued") return { status, reason };
  mail.log({ event: "announce-step", from: quoted.from, to: addressOf(to), status: "refused", reason, layer, rule });
  return { status: "refused", reason };
}
