/** The packets that the broker has handed out. Each is acknowledged once all that it changed is on disk. */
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

  /** Only one call may run at a time. What the store could not take stays in hand for the next. */
  async takeAll(): Promise<void> {
    if (this.#inHand.size > 0) await this.#take([...this.#inHand.values()]);
  }

  /** Only a store that cannot be written holds up the stream. After any other fault, the sender tries again. */
  async #take(batch: InHand[]): Promise<boolean> {
    if (this.#ended.aborted) return false;
    try {
      await this.#inbox.take(batch);
    } catch (error) {
      const isStoreFault = (error as Error).name === "StoreError";
      if (!isStoreFault && batch.length > 1) return this.#takeSingly(batch);
      this.#state.rejects.report(error);
      if (isStoreFault) return false;
    }
    for (const { packet } of batch) {
      this.#inHand.delete(packet.seq);
      packet.ack();
    }
    return true;
  }

  async #takeSingly(batch: InHand[]): Promise<boolean> {
    for (const one of batch) if (!(await this.#take([one]))) return false;
    return true;
  }
}
