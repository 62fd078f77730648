/** The packets that the broker has handed out. The last of a body is acknowledged once its changes are on disk. */
import type { JsMsg } from "@nats-io/jetstream";
import { Assembler } from "./assembler.ts";
import type { Inbox, Sealed } from "./inbox.ts";
import type { RemoteState } from "./state.ts";
import { verifyPacket } from "./wire.ts";

type InHand = Sealed & { packet: JsMsg };

export class Intake {
  readonly #state: RemoteState;
  readonly #inbox: Inbox;
  readonly #ended: AbortSignal;
  readonly #assembler = new Assembler();
  /** By their place in the stream, oldest first. The broker hands out no more while a batch is unacknowledged. */
  readonly #inHand = new Map<number, InHand>();

  constructor(state: RemoteState, inbox: Inbox, ended: AbortSignal) {
    this.#state = state;
    this.#inbox = inbox;
    this.#ended = ended;
  }

  add(packet: JsMsg): void {
    if (this.#inHand.has(packet.seq)) return;
    const { settings, rejects } = this.#state;
    try {
      const verified = verifyPacket(packet.data, settings.name, settings.gateways);
      const bytes = this.#assembler.add(verified);
      if (bytes) return void this.#inHand.set(packet.seq, { header: verified.header, bytes, packet });
    } catch (error) {
      rejects.report(error);
    }
    packet.ack();
  }

  /**
   * Only one call may run at a time. Only a store that cannot be written holds up the stream: what it could not take
   * stays in hand for the next call. After any other fault, the sender tries again.
   */
  async takeAll(): Promise<void> {
    for (let most = Infinity; this.#inHand.size > 0 && !this.#ended.aborted;) {
      const batch = [...this.#inHand.values()].slice(0, most);
      try {
        this.#acknowledge(batch.slice(0, await this.#inbox.take(batch)));
      } catch (error) {
        if ((error as Error).name === "StoreError") return this.#state.rejects.report(error);
        // One at a time, the body that caused the fault is found, and the others are spared.
        most = 1;
        if (batch.length > 1) continue;
        this.#state.rejects.report(error);
        this.#acknowledge(batch);
      }
    }
  }

  #acknowledge(taken: InHand[]): void {
    for (const { packet } of taken) {
      this.#inHand.delete(packet.seq);
      packet.ack();
    }
  }
}
