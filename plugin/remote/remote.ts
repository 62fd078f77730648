/** Messaging with other gateways. Starting it waits for nothing: the broker is tried in the background, without end. */
import { setTimeout as sleep } from "node:timers/promises";
import { backoffMs } from "../mail/backoff.ts";
import { isRemote } from "../mail/delivery/state.ts";
import type { Mail } from "../mail/mail.ts";
import { isOpen, type Message } from "../mail/message.ts";
import { Broker, describeFault } from "./broker.ts";
import { unqualified } from "./ids.ts";
import { Link } from "./link.ts";
import { applyListing } from "./listed-gateways.ts";
import { NameTaken, NameClaim } from "./name-claim.ts";
import { noAnswerTo } from "./no-answer.ts";
import { Rosters } from "./rosters.ts";
import type { Settings } from "./settings.ts";
import { RemoteState } from "./state.ts";

const RETRY = { firstMs: 250, maxMs: 10_000, factor: 1.5 };

export class Remote {
  readonly state: RemoteState;
  readonly rosters: Rosters;
  /** Set while there is a connection. */
  link?: Link;
  /** What ended the last connection, or kept it from starting. */
  fault?: string;
  /** The fault is that another gateway has this one's name. */
  isKeptOut = false;
  readonly nameClaim = new NameClaim();
  #broker?: Broker;
  readonly #stopped = new AbortController();

  constructor(mail: Mail, settings: Settings) {
    this.state = new RemoteState(mail, settings);
    this.rosters = mail.directory.remote = new Rosters(this.state);
    mail.events.on("message", (message) => this.#notice(message));
    mail.events.on("reply-settled", (message) => this.#noticeEnd(message));
    mail.background.attempt("applying the list of gateways", () => applyListing(mail, settings.gateways));
    void this.#stayConnected();
  }

  /** Without `signOff` it is as abrupt as a crash, and as safe. */
  async stop({ signOff = true } = {}): Promise<void> {
    this.#stopped.abort();
    if (signOff) await this.link?.signOff();
    await this.#broker?.close();
  }

  #notice(message: Message): void {
    const { id, from, to, status } = message;
    if (message.call) return;
    if (from.gateway) this.link?.sendReceipt(from.gateway, unqualified(from.gateway, id)!);
    else if (to.gateway && status === "queued" && !isRemote(message)) this.link?.flush(to.gateway);
    else if (to.gateway && message.replyTo && !isOpen(status)) {
      const question = this.state.mail.messages.get(message.replyTo);
      if (question?.reply?.state === "answered" && question.reply.by === id) this.#notice(question);
    }
  }

  /** An answer speaks for itself. Any other end of the work is reported, if the sender waits for it or it failed. */
  #noticeEnd(message: Message): void {
    if (message.from.gateway && noAnswerTo(this.state.mail, message)) this.#notice(message);
  }

  async #stayConnected(): Promise<void> {
    const { signal } = this.#stopped;
    let failures = 1;
    while (!signal.aborted) {
      const started = performance.now();
      await this.#connect().catch((error: unknown) => {
        this.fault = describeFault(error);
        this.isKeptOut = error instanceof NameTaken;
      });
      const lasted = performance.now() - started > RETRY.maxMs;
      failures = lasted ? 1 : failures + 1;
      // At random, so that a broker which comes back is not met by every gateway at once.
      await sleep(backoffMs(failures, RETRY) * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => {});
    }
  }

  async #connect(): Promise<void> {
    const broker = (this.#broker = await Broker.connect(this.state.settings, this.nameClaim));
    try {
      if (this.#stopped.signal.aborted) return;
      this.link = new Link(this.state, broker, this.rosters);
      await this.link.run();
    } finally {
      this.link = undefined;
      await broker.close();
    }
  }
}
