/** All that goes to one gateway over one connection: receipts, then what the broker lost, then new mail, in order. */
import type { Bodies } from "../../schemas/wire.generated.d.ts";
import { backoffMs } from "../mail/backoff.ts";
import { isRemote, isWaiting } from "../mail/delivery/state.ts";
import { isOpen, readerOf, type Message } from "../mail/message.ts";
import { withSessions, type Sessions } from "../mail/sessions/gather.ts";
import { BATCH, type Broker, type Parcel } from "./broker.ts";
import type { Codec } from "./codec.ts";
import { bodyOf, expiryOf, markAway, sessionsIn } from "./departure.ts";
import { conclude, FORGOTTEN, isTaken, noteLastReceipts, receiptFor } from "./receipts.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, INQUIRY_PERIOD, type Label } from "./wire.ts";

/** How long a receipt is waited for before the broker is checked. It doubles each time. */
const PAUSE = { firstMs: 5000, maxMs: 300_000 };

type Packed = () => Promise<Parcel>;

export class Outbox {
  readonly #state: RemoteState;
  readonly #broker: Broker;
  readonly #codec: Codec;
  readonly #gateway: string;
  readonly #receipts: Set<string>;
  /** When each sent message was last checked. A message that is not listed is due for a check. */
  readonly #checked = new Map<string, { at: number; times: number }>();
  #lastStamp = 0;

  constructor(state: RemoteState, broker: Broker, codec: Codec, gateway: string) {
    this.#state = state;
    this.#broker = broker;
    this.#codec = codec;
    this.#gateway = gateway;
    this.#receipts = new Set(state.pendingReceipts.all(gateway));
  }

  addReceipt(id: string): void {
    this.#receipts.add(id);
  }

  /** Makes every message due. */
  recheck(): void {
    this.#checked.clear();
  }

  /** Only one call may run at a time. After a fault, the next goes on where it stopped. */
  async flush(): Promise<void> {
    // Read before the receipts go, so that an answer never overtakes the receipt of its question.
    const open = this.#state.mail.messages.open().filter(({ to }) => to.gateway === this.#gateway);
    const owed = [...this.#receipts];
    while (owed.length > 0 && this.#canWrite()) await this.#sendReceipts(owed.splice(0, BATCH));

    const away = open.filter(isRemote);
    const ids = new Set(away.map(({ id }) => id));
    for (const id of this.#checked.keys()) if (!ids.has(id)) this.#checked.delete(id);
    if (away.some((message) => this.#isDue(message))) await this.#followUp(away);

    let previous = away.findLast((message) => this.#isTravelling(message));
    for (const batch of batchesOf(open.filter((message) => this.#mayLeave(message))))
      previous = await this.#depart(batch, previous);
  }

  async #sendReceipts(ids: string[]): Promise<void> {
    const state = this.#state;
    const receipts = ids.map((id) => {
      this.#lastStamp = Math.max(this.#now(), this.#lastStamp + 1);
      const [body, last] = receiptFor(state, this.#gateway, id, this.#lastStamp);
      return { id, last, packed: this.#packNote("receipt", id, body) };
    });
    for (const id of ids) this.#receipts.delete(id);
    try {
      await this.#publish(receipts.map(({ packed }) => packed));
    } catch (error) {
      for (const id of ids) this.#receipts.add(id);
      throw error;
    }
    noteLastReceipts(state, this.#gateway, receipts);
  }

  /**
   * Policy is checked one last time. Nothing is awaited between that check and the record that the messages have left.
   * Gives the last message that is on its way.
   */
  async #depart(batch: Message[], previous?: Message): Promise<Message | undefined> {
    const { mail } = this.#state;
    if (batch.length === 0 || !this.#canWrite()) return previous;
    const leave = (sessions: Sessions): Map<string, Packed> => {
      const left = new Map<string, Packed>();
      for (const message of mail.messages.inOrder(batch.map(({ id }) => id))) {
        const packed = this.#mayLeave(message) && this.#pack(message, sessions, previous);
        if (!packed) continue;
        previous = markAway(this.#state, message, this.#broker.processId);
        left.set(message.id, packed);
      }
      return left;
    };
    const left = await mail.holds.review.withCurrent(
      batch[0]!.id,
      (first, sessions) => first && isWaiting(first) && mail.transaction(() => leave(sessions)),
      batch.flatMap(sessionsIn),
    );
    // The others are checked only along with a message that still waits.
    if (!left) return this.#depart(batch.slice(1), previous);
    await this.#publish([...left.values()]);
    for (const id of left.keys()) this.#noteChecked(id);
    return previous;
  }

  /** Publishes again what the broker no longer has, and asks about what is taken or overdue. */
  async #followUp(away: Message[]): Promise<void> {
    const { mail, settings, departures } = this.#state;
    const waits = await this.#broker.waiting(settings.name, this.#gateway);
    let previous: Message | undefined;
    for (const { id } of away) {
      const message = mail.messages.get(id)!;
      if (!isOpen(message.status)) continue;
      if (this.#isTravelling(message)) {
        if (this.#canWrite() && !waits(this.#topic("mail", id))) {
          departures.put({}, id);
          const pack = (sessions: Sessions): Packed | undefined => this.#pack(message, sessions, previous);
          const packed = await withSessions(mail.directory, () => sessionsIn(message), pack);
          if (!packed) continue;
          await this.#publish([packed]);
        }
        previous = message;
      } else if (!this.#isDue(message)) {
        continue;
      } else if (!(await this.#giveUp(message)) && this.#canWrite() && !waits(this.#topic("inquiry", id))) {
        await this.#publish([
          this.#packNote("inquiry", id, { taken: isTaken(message), expires: message.deadline ?? 0 }),
        ]);
      }
      this.#noteChecked(id);
    }
  }

  /** Silence is no proof that a message did not arrive, so it expires here only if the broker never handed it out. */
  async #giveUp(message: Message): Promise<boolean> {
    const state = this.#state;
    if (isTaken(message)) return false;
    const { onlyCopyWith } = state.departures.get(message.id) ?? {};
    const isOnlyCopy = onlyCopyWith !== undefined && onlyCopyWith === this.#broker.processId;
    const withdrawn = isOnlyCopy && (await this.#broker.withdraw(this.#topic("mail", message.id)));
    const askedInVain = this.#checked.has(message.id) && this.#now() > message.deadline! + INQUIRY_PERIOD;
    const latest = state.mail.messages.get(message.id)!;
    if (isTaken(latest) || !(withdrawn || askedInVain)) return false;
    const detail = `${this.#gateway} ${withdrawn ? "did not fetch it in time" : "never said whether it arrived"}`;
    conclude(state, latest, withdrawn ? { status: "expired", reason: "timeout", detail } : { ...FORGOTTEN, detail });
    return true;
  }

  /** A message that cannot be sent is ended here, so that it does not hold up the others. */
  #pack(message: Message, sessions: Sessions, previous?: Message): Packed | undefined {
    const state = this.#state;
    const label = { ...this.#topic("mail", message.id), expires: expiryOf(state, message) };
    try {
      return this.#parcel(label, bodyOf(state, message, sessions, previous));
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      const reason = error.reason === "oversized" ? "too-large" : "host-error";
      const detail = `between gateways, ${error.message}`;
      if (isRemote(message))
        conclude(state, message, { ...FORGOTTEN, detail: `${detail}; it may have been delivered` });
      else state.mail.ledger.move(message, { status: "refused", reason, detail });
      return undefined;
    }
  }

  #packNote<T extends "receipt" | "inquiry">(type: T, id: string, body: Bodies[T]): Packed {
    return this.#parcel({ ...this.#topic(type, id), expires: this.#now() + INQUIRY_PERIOD }, body);
  }

  #parcel<T extends Label["type"]>(topic: Label<T>, body: Bodies[T]): Packed {
    const packets = this.#codec.pack(topic, body);
    return async () => ({ topic, packets: await packets() });
  }

  async #publish(packed: Packed[]): Promise<void> {
    await this.#broker.publish(this.#gateway, await Promise.all(packed.map((parcel) => parcel())));
  }

  #mayLeave(message: Message): boolean {
    return isWaiting(message) && message.status === "queued" && !this.#state.mail.tasks.brakeOn(message);
  }

  #canWrite(): boolean {
    return this.#state.peerKeys.keyOf(this.#gateway) !== undefined;
  }

  #topic<T extends Label["type"]>(type: T, id: string): Omit<Label<T>, "expires"> {
    return { type, from: this.#state.settings.name, to: this.#gateway, id };
  }

  #isTravelling(message: Message): boolean {
    return !isTaken(message) && this.#now() < message.deadline!;
  }

  #isDue({ id, deadline = Infinity }: Message): boolean {
    const last = this.#checked.get(id);
    if (!last || this.#now() < last.at) return true; // New, or the clock was set back.
    return this.#now() >= Math.min(last.at + backoffMs(last.times, PAUSE), last.at < deadline ? deadline : Infinity);
  }

  #noteChecked(id: string): void {
    const times = (this.#checked.get(id)?.times ?? 0) + 1;
    this.#checked.set(id, { at: this.#now(), times });
  }

  #now(): number {
    return this.#state.mail.host.now();
  }
}

/** A batch has one receiver, because policy is checked again for all the mail of one receiver. */
function batchesOf(messages: Message[]): Message[][] {
  const batches: Message[][] = [];
  for (const message of messages) {
    const last = batches.at(-1);
    if (last && last.length < BATCH && readerOf(last[0]!) === readerOf(message)) last.push(message);
    else batches.push([message]);
  }
  return batches;
}
