/** Judges a turn that the gateway starts with another session's text. */
import { placementOf } from "../delivery/state.ts";
import type { Run } from "../host.ts";
import { isAccepted, type Message, type Verdict } from "../message.ts";
import type { Ports } from "../replies/ports.ts";
import { blankDraft, draftFrom, senderOf, signerOf } from "../send/drafts.ts";
import type { Peer } from "../sessions/directory.ts";
import { addressOf } from "../sessions/names.ts";
import type { Exchanges } from "./exchanges.ts";

/** The gateway passes on no more replies than this. */
const GATEWAY_REPLIES = 5;

export interface Arrival {
  from?: Peer;
  to: Peer;
  text: string;
  /** The messages whose envelopes are in the text. */
  named: Message[];
  /** Earlier mail that the gateway repeats in front of the text. It must not be mistaken for the new message. */
  repeated?: Message[];
}

type OwnPorts = Ports & { exchanges: Exchanges };

export class NativeArrivals {
  readonly #ports: OwnPorts;

  constructor(ports: OwnPorts) {
    this.#ports = ports;
  }

  /** The plugin itself delivers a `queued` message, so the gateway's copy of such a message must be stopped. */
  async judge(run: Run, arrival: Arrival): Promise<Verdict> {
    const { store, holds, provenance, courier, exchanges, marks } = this.#ports;
    const isNew = ({ id }: Message): boolean => !arrival.repeated?.some((earlier) => earlier.id === id);
    // A run that is tried again has its message already.
    const own = store.messages
      .inOrder(provenance.messagesOf(run))
      .find((one) => isNew(one) && placementOf(one).run === run.id);
    const message = own ?? arrival.named.find((one) => isNew(one) && !one.deliveredAt);
    if (!message) return this.#admitUnannounced(run, arrival);
    if (message.status === "handed-off") {
      // After a reload or a fault, the message is not tied to this run. The turn would have its sender's rights and no
      // chain, and its reply would not carry what the turn has read.
      if (!own) courier.deliveries.offerNatively(run, message);
      if (arrival.from && !message.withoutEnvelope) exchanges.begin(run, arrival.from.id, [message]);
      await holds.review.atTurnStart(arrival.to, run.id, [message.id]);
    }
    const current = store.messages.get(message.id)!;
    if (current.status === "handed-off") marks.addFrom(arrival.to, [current]);
    return current;
  }

  /** The step that ends an exchange has no text of its own, but its system prompt quotes the exchange. */
  judgeAnnounceStep(from: Peer, to: Peer): Verdict {
    const { ledger, judge, marks } = this.#ports;
    const quoted = {
      from: addressOf(from),
      sender: senderOf(this.#ports, from, from),
      via: [],
      chars: 1,
      taskFacts: this.#ports.tasks.factsNow(addressOf(to)),
    };
    const ruling = judge.message(quoted, to, from);
    const { reason, layer, rule, input } = ruling;
    if (isAccepted(ruling)) {
      marks.addReader(to, from, "was shown its exchange with another session");
      return { status: "handed-off", reason };
    }
    const grounds = { status: "refused", reason, layer, rule, input } as const;
    ledger.log({ event: "announce-step", from: quoted.from, to: addressOf(to), ...grounds });
    return { status: "refused", reason };
  }

  /** Records a turn's text as a message although no call was judged for it, as with a reply or a stranger's text. */
  #admitUnannounced(run: Run, { from, to, text }: Arrival): Message {
    const { provenance, sender, courier, exchanges, outbox, marks, refreshPolicy } = this.#ports;
    refreshPolicy([to]);
    const exchange = from && exchanges.answered(from.id, to.id);
    const signer = from && signerOf(from, to);
    // A fault may have hidden the turn's start. That is made up for here, and without a sender the turn is stopped.
    if (from) exchanges.noteReply(run, from.id, { isAnnounceStep: false });
    const sources = from ? provenance.sourcesOfRun(run) : provenance.sourcesOf(to);
    const draft =
      from && signer
        ? draftFrom(this.#ports, from, signer, addressOf(to), sources)
        : blankDraft(this.#ports, addressOf(to), sources);
    const message = sender.admit({
      draft: { ...draft, withoutEnvelope: true, answer: exchange?.answer, postTo: exchange?.chat },
      text,
      to,
      from: signer,
      automatic: exchange !== undefined,
      run,
      writtenIn: run,
      respondsTo: exchange?.run,
      useNativeDelivery: () => true,
    });
    if (exchange) exchanges.close(exchange);
    if (message.status !== "handed-off") return message;
    marks.addFrom(to, [message]);
    courier.deliveries.offerNatively(run, message);
    const route = message.postTo && outbox.chats.routeFor(to, message);
    if (route) outbox.chats.addTurn(run, message, route);
    const replies = (exchange?.replies ?? 0) + 1;
    if (from && replies < GATEWAY_REPLIES) exchanges.open(run, { peer: from.id, replies });
    return message;
  }
}
