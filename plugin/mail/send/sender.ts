/**
 * The one pipeline of a send, whether a session, a script or a person writes, to one session or to several. It finds
 * and checks the targets, makes a draft for each, and has each admitted.
 */
import { replaces, rootOf } from "../../policy/session.ts";
import type { Ruling } from "../decision/decide.ts";
import type { DecisionInput } from "../decision/input.ts";
import type { Message } from "../message.ts";
import { NO_SOURCES } from "../provenance/sources.ts";
import { workOn } from "../questions/state.ts";
import type { Peer } from "../sessions/directory.ts";
import { withFacts, withSessions } from "../sessions/gather.ts";
import { addressOf } from "../sessions/names.ts";
import { faultReceipt, type Receipt } from "../text/receipt.ts";
import { admit, openTask, type Application } from "./admission.ts";
import { outsidersApplication, outsidersDraft, sessionsApplication } from "./applications.ts";
import { blankDraft, draftFrom, replyAddressOf } from "./drafts.ts";
import type { SendPorts } from "./ports.ts";
import { checkRecipient, findRecipient, reachQueryFor, unresolved } from "./recipients.ts";
import type { SendRequest } from "./request.ts";
import { findSeveral, type Target } from "./several.ts";

type SeveralRequest = Omit<SendRequest, "to"> & { to: string | string[] };

/** What a send needs to know of the sessions, read afresh. */
export interface SendFacts extends Target {
  from?: Peer;
  /** For a message to another gateway: the session here that would get a reply. */
  replyTarget?: Peer;
}

interface Gathered {
  copies: SendFacts[];
  several: boolean;
}

export class Sender {
  readonly #ports: SendPorts;

  constructor(ports: SendPorts) {
    this.#ports = ports;
  }

  /** It never rejects: a fault is a refusal. */
  async send(request: SendRequest): Promise<Receipt> {
    const { receipts } = await this.#run(request, async () => ({
      copies: [await this.gather(request)],
      several: false,
    }));
    return receipts[0]!;
  }

  /** The same for names and patterns. The copies are stored together, so that their holds make one approval message. */
  sendToSeveral(request: SeveralRequest): Promise<{ receipts: Receipt[]; several: boolean }> {
    return this.#run(request, async () => {
      const own = { ...request, from: await this.#senderNow(request) };
      const { targets, several } = await findSeveral(this.#ports, own, request.to);
      return { copies: await Promise.all(targets.map((target) => this.#factsOf(own, target))), several };
    });
  }

  /** Reads the request's sessions again, since they may be out of date. A session that is not stored is used as given. */
  async gather(request: SendRequest): Promise<SendFacts> {
    const own = { ...request, from: await this.#senderNow(request) };
    const to = typeof own.to === "string" ? own.to : ((await this.#ports.directory.get(own.to.id)) ?? own.to);
    return this.#factsOf(own, { typed: own.to, found: await findRecipient(this.#ports, { ...own, to }) });
  }

  /** Checks, decides and stores a send. A fault is thrown. */
  commit(given: Omit<SendRequest, "to">, { from, typed, found: located, replyTarget }: SendFacts): Message {
    const ports = this.#ports;
    const { store, questions, refreshPolicy } = ports;
    const request = { ...given, from, to: typed };
    if (from) refreshPolicy([from]);
    // A session's own script reaches it even where no peer can, as in a thread.
    const isOwn = request.ownChild && "session" in located && !located.session.archived;
    const found = isOwn ? located : checkRecipient(ports, request, located);
    if ("refusal" in found) {
      const meant = "session" in located ? located.session : located.hidden;
      const isOutOfReach = found.refusal.reason === "unreachable" && from && !from.gateway && meant;
      const input = isOutOfReach ? this.#inputIfInReach({ ...request, from }, meant) : undefined;
      return this.recordRefusal(request, { ...found.refusal, input });
    }
    const to = found.session;
    refreshPolicy([to]);

    const question = from && questions.questionFrom(to, { ...request, from });
    const application = from
      ? sessionsApplication(ports, { ...request, from }, { to, question, replyTarget })
      : outsidersApplication(ports, request, to);
    // An answer is stored together with the end of its question, so no question is answered twice.
    return store.transaction(() => {
      const message = this.admit(application);
      if (message.status === "refused") return message;
      const isNamed = request.replyTo === question?.id;
      // A first send that names no question may only say "On it", so the final text that was promised still goes back.
      const work = question && workOn(question);
      const isInterim = !isNamed && !request.automatic && !question?.converse && message.status !== "handed-off";
      if (question && isInterim && work?.answerBy === "final-text" && !work.interim)
        questions.noteInterim(question, message.id);
      else if (question) questions.answer(question, message.id, { alone: isNamed });
      store.afterCommit(() => request.onStored?.(message, to));
      return message;
    });
  }

  /** The last step, where a message also enters that another gateway or the host has already addressed. */
  admit(application: Application): Message {
    return admit(this.#ports, application);
  }

  /**
   * A person passes a message that went to a side session on to the real conversation. It gives the copy, which keeps
   * the sender and its marks, or nothing if the receiver has ended.
   */
  pass(id: string, by: string): Promise<Message | undefined> {
    const { store, policy, directory, ledger } = this.#ports;
    return withSessions(
      directory,
      () => [store.messages.get(id)!.to.id],
      (sessions) => {
        const original = store.messages.get(id)!;
        if (original.passedAs) return store.messages.get(original.passedAs);
        const { from, author, sender, marks, via, chain, jobId, replyAddress, createdAt, taskFacts, communication } =
          original;
        const addressee = sessions(original.to.id);
        const to = addressee?.sideOf ?? addressee;
        if (!to || to.archived || replaces(addressee!, createdAt?.receiver)) return undefined;
        const place = { task: original.task, causes: [] };
        const draft = {
          ...blankDraft(this.#ports, addressOf(to), { ...NO_SOURCES, via, place }),
          ...{ from, author, sender, marks, chain, jobId, replyAddress, createdAt, taskFacts, communication },
          ...{ ownTurn: true, approval: { receiverClass: policy.classOf(to).receives } },
        };
        return store.transaction(() => {
          const text = store.messages.text(id) ?? "";
          const copy = this.admit({ draft, text, to, by, automatic: true, respondsTo: id, rateLimitKey: "person" });
          if (copy.status !== "refused") ledger.amend(original, { passedAs: copy.id });
          return copy;
        });
      },
    );
  }

  /** Records a refusal that came before a receiver was found. */
  recordRefusal({ from, to, person }: Pick<SendRequest, "from" | "to" | "person">, refusal: Ruling): Message {
    const [ports, address] = [this.#ports, unresolved(to)];
    const draft = from ? draftFrom(ports, from, from, address, NO_SOURCES) : outsidersDraft(ports, address, person);
    return ports.ledger.enter(draft, refusal);
  }

  /** What policy would have been asked, for the log. A fault gives nothing, or it would show that the session exists. */
  #inputIfInReach(request: SendRequest & { from: Peer }, to: Peer): DecisionInput | undefined {
    const ports = this.#ports;
    return ports.background.attempt("recording a send that is out of reach", () => {
      ports.refreshPolicy([to]);
      const reach = reachQueryFor(ports, request, to);
      if (!reach) return undefined;
      const application = sessionsApplication(ports, request, {
        to,
        question: ports.questions.questionFrom(to, request),
      });
      const { taskFacts } = openTask(ports, application);
      return { ...ports.judge.message({ ...application.draft, taskFacts }, to, application.from).input!, reach };
    });
  }

  #run(
    request: Omit<SendRequest, "to">,
    gather: () => Promise<Gathered>,
  ): Promise<{ receipts: Receipt[]; several: boolean }> {
    const { background, directory, host, questions } = this.#ports;
    const run = () =>
      withFacts(directory, gather, ({ copies, several }) => {
        const messages = several ? this.#commitCopies(request, copies) : copies.map((one) => this.commit(request, one));
        return { receipts: messages.map((message) => questions.receiptOf(message)), several };
      }).catch((error: unknown) => ({ receipts: [faultReceipt(host, error)], several: false }));
    return request.from ? background.inOrder(request.from.id, run) : run();
  }

  #commitCopies(request: Omit<SendRequest, "to">, copies: SendFacts[]): Message[] {
    const { store, host, refreshPolicy } = this.#ports;
    refreshPolicy(copies.flatMap(({ found }) => ("session" in found ? found.session : [])));
    const copyOf = { broadcast: host.newId(), counted: false };
    return store.transaction(() =>
      copies.map((facts) => {
        const message = this.commit({ ...request, copyOf }, facts);
        copyOf.counted ||= message.status !== "refused";
        return message;
      }),
    );
  }

  async #senderNow({ from }: Pick<SendRequest, "from">): Promise<Peer | undefined> {
    const session = from && ((await this.#ports.directory.get(from.id)) ?? from);
    if (session) this.#ports.refreshPolicy([session]);
    return session;
  }

  async #factsOf({ from, wantsReply, converse }: Omit<SendRequest, "to">, target: Target): Promise<SendFacts> {
    if (!from || "refusal" in target.found || !target.found.session.gateway) return { ...target, from };
    const address = replyAddressOf(this.#ports, rootOf(from), { asks: wantsReply || converse });
    return { ...target, from, replyTarget: await this.#ports.directory.get(address) };
  }
}
