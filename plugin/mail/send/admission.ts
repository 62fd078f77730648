/** The checks that follow once a message has a receiver, in their order: its text, policy, loops, and room. */
import { hash } from "node:crypto";
import type { Peer } from "../sessions/directory.ts";
import { chainLength } from "./drafts.ts";
import { judge } from "../decision/judge.ts";
import { enter, type Draft, type Ruling } from "../ledger.ts";
import type { Mail } from "../mail.ts";
import type { Message, Reason } from "../message.ts";
import { dropOverflow, isOverdue } from "../holds/review.ts";
import type { Tally } from "../store/messages.ts";

export interface Application {
  draft: Draft;
  text: string;
  to: Peer;
  /** The sending session, if it is on this gateway. */
  from?: Peer;
  /** Who the limits count it against, if not `from`. */
  payer?: string;
  /** An automatic reply, which `maxPingPongTurns` bounds instead of `maxChain`. */
  automatic?: boolean;
  /** It answers a question, so it is no repeat of the same words in answer to another. */
  answers?: string;
  /** How long its chain already is by another gateway's count. */
  chainSoFar?: number;
  /** Asked once it is accepted: will the host carry it, rather than the plugin? */
  handOff?(): boolean;
}

export function admit(mail: Mail, application: Application): Message {
  const { draft, text, to, from, automatic, answers = "" } = application;
  const payer = application.payer ?? from?.jobId ?? draft.from.id;
  const tally = { pair: `${payer} ${to.jobId ?? to.id}`, digest: hash("sha1", `${answers} ${text}`, "base64url") };

  return mail.store.transaction(() => {
    const ruling = (!draft.notice && checkText(mail, text)) || judge(mail, draft, to, from);
    if (ruling.status === "refused") return enter(mail, draft, ruling);

    const soFar = draft.chain === draft.id ? 0 : Math.max(chainLength(mail, draft.chain), application.chainSoFar ?? 0);
    const refusal =
      (!automatic && checkChain(mail, soFar)) ||
      checkRate(mail, tally, draft.at) ||
      (ruling.status === "queued" && checkRoom(mail, to));
    if (refusal) return enter(mail, draft, refusal);

    if (ruling.status === "queued" && application.handOff?.()) ruling.status = "handed-off";
    const message = enter(mail, draft, ruling, { text, tally });
    if (soFar > 0) mail.store.chains.put(automatic ? soFar : soFar + 1, draft.chain);
    if (message.status !== "held") return message;
    dropOverflow(mail, to.id);
    return mail.store.messages.get(message.id) ?? message;
  });
}

function checkText(mail: Mail, text: string): Ruling | undefined {
  if (text.trim() === "") return refuse("empty");
  const { maxMessageChars } = mail.policy.settings();
  const size = JSON.stringify(text).length;
  if (size > maxMessageChars)
    return refuse("too-large", `it is ${size} characters and the limit is ${maxMessageChars}`);
}

function checkChain(mail: Mail, soFar: number): Ruling | undefined {
  const { maxChain } = mail.policy.settings();
  if (soFar >= maxChain) return refuse("chain-limit", `this chain of messages has reached its limit of ${maxChain}`);
}

/** By the time of the send, so that mail which waited at a broker is no burst when it arrives together. */
function checkRate(mail: Mail, { pair, digest }: Tally, now: number): Ruling | undefined {
  const { maxBurst, burstWindow, repeatWindow } = mail.policy.settings();
  const window = Math.max(burstWindow, repeatWindow);
  const recent = mail.store.messages.admitted(pair, now - window).filter((sent) => sent.at < now + window);
  if (recent.some((sent) => sent.digest === digest && sent.at > now - repeatWindow)) {
    return refuse("repeat", `the same text went to this session within the last ${repeatWindow / 1000} s`);
  }
  if (recent.filter((sent) => sent.at > now - burstWindow).length >= maxBurst) {
    return refuse("rate-limit", `the limit is ${maxBurst} messages to one session in ${burstWindow / 1000} s`);
  }
}

function checkRoom(mail: Mail, to: Peer): Ruling | undefined {
  const { maxQueued } = mail.policy.settings();
  const unread = mail.store.messages
    .open(to.id)
    .filter((message) => message.status !== "held" && !message.released && !isOverdue(mail, message));
  if (unread.length >= maxQueued) return refuse("queue-full", `${unread.length} messages already wait for it`);
}

function refuse(reason: Reason, detail?: string): Ruling {
  return { status: "refused", reason, detail };
}
