/** A session's send, up to its receipt. */
import type { Policy } from "../../policy/policy.ts";
import { rootOf, type Session } from "../../policy/session.ts";
import type { Announcements } from "../chat/announcements.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Host } from "../host.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Store } from "../ledger/store.ts";
import type { Draft, Message } from "../message.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { NO_SOURCES, type Sources } from "../provenance/sources.ts";
import type { PendingReplies } from "../replies/duties.ts";
import type { Waiters } from "../replies/waiters.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";
import type { Directory, Peer, RemoteDirectory } from "../sessions/directory.ts";
import { withFacts } from "../sessions/gather.ts";
import type { Found } from "../sessions/lookup.ts";
import { addressOf } from "../sessions/names.ts";
import type { Tasks } from "../tasks.ts";
import { faultReceipt, receiptOf, type Receipt } from "../text/receipt.ts";
import type { Admission } from "./admission.ts";
import type { Broadcasts, Target } from "./broadcasts.ts";
import { signerOf, type Drafts } from "./drafts.ts";
import { unresolved, type Addressing, type Recipients } from "./recipients.ts";

export interface SendRequest extends Addressing {
  text: string;
  /** The receiver's answer is to come back. */
  wantsReply?: boolean;
  converse?: boolean;
  /**
   * The host's own tool would give the message a turn of its own and pass that turn's final text back, whether or not
   * the sender waits. If the plugin carries the message, it does the same.
   */
  passesAnswerBack?: boolean;
  /** What its author has read, if it does not come from the session's current turn. */
  sources?: Sources;
  /** When its author began to write it, if a reset may have come since. */
  writtenSince?: number;
  quiet?: boolean;
  /** The chat in which a person is talking to the sender's turn. */
  chat?: ChatAddress;
  /** Set for a copy of a send to several. `counted` says that an earlier copy has counted toward their chain. */
  copyOf?: { broadcast: string; counted: boolean };
  useNativeDelivery?(to: Peer): boolean;
  /** Called as the message is stored, before anything else can happen to it. It is not called for a refusal. */
  onStored?(message: Message, to: Peer): void;
}

type SeveralRequest = Omit<SendRequest, "to"> & { to: string | string[] };

interface SeveralFacts {
  copies: { typed: string; facts: SendFacts }[];
  several: boolean;
}

/** What a send needs to know of other sessions. */
export interface SendFacts {
  from: Peer;
  found: Found;
  /** For a message to another gateway: the session here that would get a reply. */
  replyTarget?: Peer;
}

interface Ports {
  store: Pick<Store, "transaction" | "afterCommit">;
  policy: Pick<Policy, "settings">;
  refreshPolicy: (sessions: Session[]) => void;
  host: Pick<Host, "newId" | "warn">;
  directory: Directory;
  remote?: RemoteDirectory;
  tasks: Tasks;
  ledger: Ledger;
  provenance: Pick<Provenance, "current" | "sourcesOf">;
  announcements: Pick<Announcements, "chatOf">;
  duties: PendingReplies;
  waiters: Pick<Waiters, "has">;
  recipients: Recipients;
  broadcasts: Broadcasts;
  drafts: Drafts;
  admission: Admission;
}

export class Sender {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** It never rejects: a fault is a refusal. */
  send(request: SendRequest): Promise<Receipt> {
    const { tasks, directory, host } = this.#ports;
    return tasks.inOrder(request.from.id, () =>
      withFacts(
        directory,
        () => this.gather(request),
        (facts) => receiptOf(this.commit(request, facts)),
      ).catch((error: unknown) => faultReceipt(host, error)),
    );
  }

  /** The same for names and patterns. The copies are stored together, so that their holds make one approval message. */
  sendToSeveral(request: SeveralRequest): Promise<{ receipts: Receipt[]; several: boolean }> {
    const { tasks, directory, host } = this.#ports;
    return tasks.inOrder(request.from.id, () =>
      withFacts(
        directory,
        () => this.#gatherSeveral(request),
        (facts) => ({ receipts: this.#commitSeveral(request, facts).map(receiptOf), several: facts.several }),
      ).catch((error: unknown) => ({ receipts: [faultReceipt(host, error)], several: false })),
    );
  }

  /**
   * Reads the request's sessions again, since they may be out of date. A session that is not stored is used as given.
   */
  async gather(request: SendRequest): Promise<SendFacts> {
    const { directory, recipients, refreshPolicy } = this.#ports;
    const afresh = async (session: Peer): Promise<Peer> => (await directory.get(session.id)) ?? session;
    const from = await afresh(request.from);
    const to = typeof request.to === "string" ? request.to : await afresh(request.to);
    refreshPolicy([from]);
    return this.#factsOf({ ...request, from }, await recipients.find({ ...request, from, to }));
  }

  /** Checks, decides and stores a send. A fault is thrown. */
  commit(given: SendRequest, facts: SendFacts): Message {
    const { store, provenance, duties, waiters, announcements, recipients, drafts, admission, refreshPolicy } =
      this.#ports;
    const request = { ...given, from: facts.from };
    const { from, text, copyOf, writtenSince } = request;

    // May this session send, and to that one?
    refreshPolicy([from]);
    const found = recipients.check(request, facts.found);
    if ("refusal" in found) return this.recordRefusal(request, found.refusal);
    const to = found.session;
    refreshPolicy([to]);

    // Who is it from, what led to it, and what does it answer or ask?
    // A sub-agent that was not given the send tool may not speak as its root, so it answers in its own name.
    const signer = request.automatic && !recipients.speaksAsRoot(from) ? from : signerOf(from, to);
    const question = duties.questionFrom(to, request);
    const postTo = (question ?? duties.repliedTo(to, request))?.chat;
    const ownTerms = this.#termsOf(request, question, postTo !== undefined);
    // This is a conversation of one reply. A message that is itself a reply for an asker or a chat starts none.
    const passesBack = !question && !postTo && this.#passesAnswerBack(request);
    const terms = passesBack ? { repliesLeft: 1, converse: true } : ownTerms;
    const chat = request.automatic
      ? question?.postTo
      : announcements.chatOf(from, provenance.current(from.id), request.chat);
    const sources = request.sources ?? provenance.sourcesOf(from);
    const draft: Draft = {
      ...drafts.fromSession(from, signer, addressOf(to), sources, {
        asks: Boolean(terms.repliesLeft),
        writtenSince,
        answers: terms.answer ? to : undefined,
      }),
      ...(this.#isOneWay(to, facts) && { replyAddress: undefined }),
      ...terms,
      // An asker or a chat waits for a reply, so a reply starts a turn however it was sent.
      quiet: (request.quiet && !question && !postTo) || undefined,
      replyTo: question?.id ?? duties.given(from, request.replyTo)?.id,
      pass: question && waiters.has(question.id) ? "awaited" : undefined,
      broadcast: copyOf?.broadcast,
      chat: chat && passesBack && !request.wantsReply ? { ...chat, answerOptional: true } : chat,
      postTo,
    };

    // Policy and the limits decide. An answer is stored together with the end of its question, so no question is
    // answered twice.
    const useNativeDelivery = (): boolean => request.useNativeDelivery?.(to) ?? false;
    const automatic = request.automatic || copyOf?.counted;
    const alone = request.replyTo === question?.id;
    const application = { draft, text, to, from: signer, automatic, respondsTo: question?.id, useNativeDelivery };
    const ifHandedOff = { repliesLeft: ownTerms.repliesLeft, converse: ownTerms.converse };
    const message = store.transaction(() => {
      const admitted = admission.admit({ ...application, ifHandedOff });
      if (question && admitted.status !== "refused") duties.answer(question, admitted.id, { alone });
      return admitted;
    });
    if (message.status !== "refused") store.afterCommit(() => request.onStored?.(message, to));
    return message;
  }

  /** Records a refusal that came before a receiver was found. */
  recordRefusal({ from, to }: Addressing, refusal: Ruling): Message {
    const { ledger, drafts } = this.#ports;
    return ledger.enter(drafts.fromSession(from, from, unresolved(to), NO_SOURCES), refusal);
  }

  async #factsOf(request: Omit<SendRequest, "to">, found: Found): Promise<SendFacts> {
    const { directory, drafts } = this.#ports;
    const { from } = request;
    if ("refusal" in found || !found.session.gateway) return { from, found };
    const asks = request.wantsReply || request.converse;
    return { from, found, replyTarget: await directory.get(drafts.replyAddressOf(rootOf(from), { asks })) };
  }

  async #gatherSeveral(request: SeveralRequest): Promise<SeveralFacts> {
    const { directory, recipients, broadcasts, refreshPolicy } = this.#ports;
    const from = (await directory.get(request.from.id)) ?? request.from;
    refreshPolicy([from]);
    const found = await broadcasts.find(request.to, recipients.barrierOf({ ...request, from }), from);
    const { targets, several } =
      "refusal" in found ? { targets: [{ typed: String(request.to), found }], several: false } : found;
    const copyFor = async ({ typed, found }: Target) => ({
      typed,
      facts: await this.#factsOf({ ...request, from }, found),
    });
    return { copies: await Promise.all(targets.map(copyFor)), several };
  }

  #commitSeveral(request: SeveralRequest, { copies, several }: SeveralFacts): Message[] {
    const { store, host, refreshPolicy } = this.#ports;
    refreshPolicy(copies.flatMap(({ facts: { found } }) => ("session" in found ? found.session : [])));
    const copyOf = several ? { broadcast: host.newId(), counted: false } : undefined;
    return store.transaction(() =>
      copies.map(({ typed, facts }) => {
        const message = this.commit({ ...request, to: typed, copyOf }, facts);
        if (copyOf && message.status !== "refused") copyOf.counted = true;
        return message;
      }),
    );
  }

  /** An answer or a reply for a chat may ask for one reply, but only the asker can start a conversation or make it longer. */
  #termsOf(
    { wantsReply, converse }: SendRequest,
    question: Message | undefined,
    isForChat: boolean,
  ): Pick<Draft, "answer" | "repliesLeft" | "converse"> {
    const answer = question && !question.answer ? true : undefined;
    const inherited = (question?.repliesLeft ?? 1) - 1;
    const mayConverse = !answer && !isForChat;
    const turns = !mayConverse ? 1 : this.#ports.policy.settings().maxPingPongTurns;
    const repliesLeft = Math.max(inherited, wantsReply ? 1 : 0, converse ? turns : 0);
    if (repliesLeft === 0) return { answer };
    return {
      answer,
      repliesLeft,
      converse: (converse && mayConverse) || (question?.converse && inherited > 0) || undefined,
    };
  }

  /** Unless the sender waits, the host starts no turn for an answer in a sub-agent or in a job's run. */
  #passesAnswerBack({ from, passesAnswerBack = false, wantsReply }: SendRequest): boolean {
    const takesReplyTurns = !from.role && !from.jobId && this.#ports.policy.settings().maxPingPongTurns > 0;
    return passesAnswerBack && (wantsReply || takesReplyTurns);
  }

  /** Another gateway can answer only a session that this one publishes. */
  #isOneWay(to: Peer, { replyTarget }: SendFacts): boolean {
    const { remote } = this.#ports;
    return Boolean(to.gateway && remote?.publishes && !(replyTarget && remote.publishes(replyTarget)));
  }
}
