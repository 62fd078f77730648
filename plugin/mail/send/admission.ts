/** The checks that follow once a message has a receiver, in their order: its text, policy, loops, and room. */
import { hash } from "node:crypto";
import type { Policy } from "../../policy/policy.ts";
import type { Sides } from "../confine/sides.ts";
import type { Ruling } from "../decision/decide.ts";
import type { Judge } from "../decision/judge.ts";
import type { Review } from "../holds/review.ts";
import type { Ledger } from "../ledger/ledger.ts";
import type { Tally } from "../ledger/message-table.ts";
import type { Store } from "../ledger/store.ts";
import { senderIdOf, type Draft, type Message, type Reason } from "../message.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Chains } from "./chains.ts";

export interface Application {
  draft: Draft;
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
  /** Changes to the draft, if the host does carry it. */
  ifHandedOff?: Partial<Draft>;
}

interface Ports {
  store: Pick<Store, "messages" | "transaction">;
  policy: Pick<Policy, "settings" | "partyOf">;
  ledger: Ledger;
  judge: Judge;
  review: Review;
  chains: Chains;
  sides: Pick<Sides, "assign" | "serving">;
}

export class Admission {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  admit(application: Application): Message {
    const { store, policy, ledger, judge, review, chains, sides } = this.#ports;
    const { text, to, from, automatic, respondsTo = "", chainSoFar = 0 } = application;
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
      const ruling = (!draft.notice && this.#checkText(text)) || judge.message(draft, to, from);
      if (ruling.status === "refused") return ledger.enter(draft, ruling);

      const length = draft.chain === draft.id ? 0 : Math.max(chains.lengthOf(draft.chain), chainSoFar);
      const refusal =
        (!automatic && chains.check(length)) ||
        this.#checkRate(tally, draft.at) ||
        (ruling.status === "queued" && this.#checkRoom(draft, ruling, to));
      if (refusal) return ledger.enter(draft, refusal);

      const reader = ruling.terms && sides.assign(draft, to, ruling.terms);
      if (ruling.status === "queued" && !reader && application.useNativeDelivery?.()) ruling.status = "handed-off";
      const changes = ruling.status === "handed-off" && application.ifHandedOff;
      const message = ledger.enter({ ...draft, ...changes, reader }, ruling, { text, tally });
      if (length > 0) chains.setLength(draft.chain, automatic ? length : length + 1);
      if (message.status !== "held") return message;
      review.dropOverflow(to.id);
      return store.messages.get(message.id) ?? message;
    });
  }

  #checkText(text: string): Ruling | undefined {
    if (text.trim() === "") return refuse("empty");
    const { maxMessageChars } = this.#ports.policy.settings();
    const size = JSON.stringify(text).length;
    if (size > maxMessageChars)
      return refuse("too-large", `it is ${size} characters and the limit is ${maxMessageChars}`);
  }

  /**
   * Counts by the time of the send, so that mail which waited at a broker and arrives together is not taken for a
   * burst.
   */
  #checkRate({ pair, digest }: Tally, now: number): Ruling | undefined {
    const { store, policy } = this.#ports;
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
  #checkRoom(draft: Draft, { terms }: Ruling, to: Peer): Ruling | undefined {
    const { store, policy, review, sides } = this.#ports;
    const reader = terms ? sides.serving(draft, to, terms)?.id : to.id;
    if (!reader) return undefined;
    const queueOf = (message: Draft): string | undefined => (message.quiet ? senderIdOf(message) : undefined);
    const unread = store.messages
      .open(reader)
      .filter((message) => queueOf(message) === queueOf(draft))
      .filter((message) => message.status !== "held" && !message.released && !review.isOverdue(message));
    if (unread.length >= policy.settings().maxQueued)
      return refuse(
        "queue-full",
        `${unread.length} ${draft.quiet ? "of your notifications" : "messages"} already wait for it`,
      );
  }
}

function refuse(reason: Reason, detail?: string): Ruling {
  return { status: "refused", reason, detail };
}
