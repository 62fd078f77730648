/** The last step of a send. It checks the text, policy, loops and room, in that order, and stores the message. */
import { hash } from "node:crypto";
import { UNKNOWN_TASK, type TaskFacts } from "../../policy/session.ts";
import { sideAddress } from "../confine/sides.ts";
import { sideTermsOf, type Ruling } from "../decision/decide.ts";
import type { Run } from "../host.ts";
import type { Tally } from "../ledger/message-table.ts";
import { asks, isAccepted, senderIdOf, type Draft, type MailDraft, type Message, type Reason } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import { withItem, type Beginner, type Opened } from "../tasks/tasks.ts";
import type { SendPorts } from "./ports.ts";

export interface Application extends Pick<Beginner, "run" | "origin"> {
  draft: MailDraft;
  text: string;
  to: Peer;
  /** The sending session, if it is on this gateway. */
  from?: Peer;
  /** Who the limits count it against, if not its sender. */
  rateLimitKey?: string;
  /** An automatic reply, which `maxPingPongTurns` bounds instead of `maxChain`. */
  automatic?: boolean;
  /** What the message responds to. The same words in response to something else do not count as a repeat. */
  respondsTo?: string;
  /** How long its chain already is by another gateway's count. */
  chainSoFar?: number;
  /** Asked once it is accepted: will the host carry it, rather than the plugin? */
  useNativeDelivery?(): boolean;
  /** The run that wrote it, whose task may be another than the message's. */
  writtenIn?: Run;
  /** The marks that its task has taken in where the plugin could not follow it: in a script, or on another gateway. */
  taskMarks?: string[];
  /** The person who sends it on. */
  by?: string;
  /** Changes to the draft, if the host does carry it. */
  ifHandedOff?: Partial<MailDraft>;
}

export function admit(ports: SendPorts, application: Application): Message {
  const { store, policy, ledger, judge, holds, provenance, tasks, outbox, questions, confine } = ports;
  const { text, to, from, run, automatic, respondsTo = "", chainSoFar = 0 } = application;
  const createdAt = { ...application.draft.createdAt, receiver: to.createdAt };
  const draft = {
    ...application.draft,
    chars: text.length,
    createdAt,
    ...(to.gateway && { receiver: policy.partyOf(to) }),
  };
  const sender = application.rateLimitKey ?? senderIdOf(draft);
  const tally = {
    pair: `${sender} ${to.jobId ?? to.id}`,
    digest: hash("sha1", `${respondsTo} ${text}`, "base64url"),
  };

  return store.transaction(() => {
    if (tasks.isStopped(draft)) return ledger.enter(draft, refuse("stopped"));
    const { task, keep, taskFacts } = openTask(ports, application);
    draft.taskFacts = taskFacts;
    const ruling = {
      ...((!draft.notice && checkText(ports, text)) || judge.message(draft, to, from)),
      by: application.by,
    };
    if (ruling.status === "refused") return ledger.enter(draft, ruling);

    const length = draft.chain === draft.id ? 0 : Math.max(provenance.chains.lengthOf(draft.chain), chainSoFar);
    const refusal =
      (!automatic && provenance.chains.check(length)) ||
      checkRate(ports, tally, draft.at) ||
      (ruling.status === "queued" && checkRoom(ports, draft, ruling, to));
    if (refusal && refusal.reason === "chain-limit") outbox.owners.addLimit(task.id, "maxChain");
    if (refusal) return ledger.enter(draft, refusal);

    const terms = sideTermsOf(ruling);
    const reader = terms && confine.sides.assign(draft, to, terms);
    const sessions = [draft.from, draft.author ?? [], draft.to, reader ? sideAddress(reader, draft.to) : []].flat();
    keep(sessions, to.gateway && asks(draft) ? { askedAbroad: withItem(task.askedAbroad, draft.id) } : {});
    // A turn that owes an answer waits for the reply to this, and the host would not say when that is on its way.
    const isOwing = run !== undefined && questions.takesFinalText(run);
    const mayBeCarried = isAccepted(ruling) && !isOwing && !tasks.brakeOn(draft);
    if (mayBeCarried && application.useNativeDelivery?.()) ruling.status = "handed-off";
    const changes = ruling.status === "handed-off" && application.ifHandedOff;
    const message = ledger.enter({ ...draft, ...changes, reader }, ruling, { text, tally });
    if (length > 0) provenance.chains.setLength(draft.chain, automatic ? length : length + 1);
    if (message.status !== "held") return message;
    holds.review.dropOverflow(to.id);
    return store.messages.get(message.id) ?? message;
  });
}

/** The message's task, and what rules see of it. Only `keep` writes. */
export function openTask({ tasks }: SendPorts, application: Application): Opened & { taskFacts: TaskFacts } {
  const { draft, run, origin, taskMarks = [], writtenIn } = application;
  const beginner = draft.causes.length > 1 ? { origin: { by: "stranger" } as const } : { run, origin };
  const { task, keep } = tasks.open(draft.task, { session: draft.author ?? draft.from, ...beginner });
  // A later step whose task has no record any more is in doubt.
  const isLost = draft.causes.length > 1 && !tasks.get(draft.task);
  const known = { ...task, marks: [...task.marks, ...taskMarks] };
  return { task, keep, taskFacts: draft.taskFacts ?? (isLost ? UNKNOWN_TASK : tasks.factsOf(known, writtenIn)) };
}

function checkText(ports: SendPorts, text: string): Ruling | undefined {
  if (text.trim() === "") return refuse("empty");
  const { maxMessageChars } = ports.policy.settings();
  const size = JSON.stringify(text).length;
  if (size > maxMessageChars)
    return refuse("too-large", `it is ${size} characters and the limit is ${maxMessageChars}`);
}

/**
 * Counts by the time of the send, so that mail which waited at a broker and arrives together is not taken for a
 * burst.
 */
function checkRate(ports: SendPorts, { pair, digest }: Tally, now: number): Ruling | undefined {
  const { store, policy } = ports;
  const { maxBurst, burstWindow, repeatWindow } = policy.settings();
  const window = Math.max(burstWindow, repeatWindow);
  const recent = store.messages.admitted(pair, now - window).filter((sent) => sent.at < now + window);
  if (recent.some((sent) => sent.digest === digest && sent.at > now - repeatWindow)) {
    return refuse("repeat", `the same text went to this session within the last ${repeatWindow / 1000} s`);
  }
  if (recent.filter((sent) => sent.at > now - burstWindow).length >= maxBurst) {
    return refuse("rate-limit", `the limit is ${maxBurst} messages to one session in ${burstWindow / 1000} s`);
  }
}

/** Notifications can wait a day for a turn, so each sender has a separate queue for them. */
function checkRoom(ports: SendPorts, draft: Draft, ruling: Ruling, to: Peer): Ruling | undefined {
  const terms = sideTermsOf(ruling);
  const { store, policy, holds, confine } = ports;
  const reader = terms ? confine.sides.serving(draft, to, terms)?.id : to.id;
  if (!reader) return undefined;
  const queueOf = (message: Draft): string | undefined => (message.notification ? senderIdOf(message) : undefined);
  const unread = store.messages
    .open(reader)
    .filter((message) => queueOf(message) === queueOf(draft))
    .filter((message) => message.status !== "held" && !message.released && !holds.review.isOverdue(message));
  if (unread.length >= policy.settings().maxQueued)
    return refuse(
      "queue-full",
      `${unread.length} ${draft.notification ? "of your notifications" : "messages"} already wait for it`,
    );
}

function refuse(reason: Reason, detail?: string): Ruling {
  return { status: "refused", reason, detail };
}
