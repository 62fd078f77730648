/** All that goes to one gateway over one connection: receipts, then what the broker lost, then new mail, in order. */
import type { Bodies } from "../../schemas/wire.generated.d.ts";
import { backoffMs } from "../mail/backoff.ts";
import { isRemote, isWaiting } from "../mail/delivery/state.ts";
import { isOpen, type Message } from "../mail/message.ts";
import { withSessions, type Sessions } from "../mail/sessions/gather.ts";
import type { Broker } from "./broker.ts";
import type { Codec } from "./codec.ts";
import { bodyOf, expiryOf, markAway, sessionsIn } from "./departure.ts";
import { conclude, FORGOTTEN, isTaken, noteLastReceipt, receiptFor } from "./receipts.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, INQUIRY_PERIOD, type Label } from "./wire.ts";

/** How long a receipt is waited for before the broker is checked. It doubles each time. */
const PAUSE = { firstMs: 5000, maxMs: 300_000 };

type Packed = () => Promise<Buffer[]>;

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
    for (const id of [...this.#receipts]) if (this.#canWrite()) await this.#sendReceipt(id);

    const away = open.filter(isRemote);
    const ids = new Set(away.map(({ id }) => id));
    for (const id of this.#checked.keys()) if (!ids.has(id)) this.#checked.delete(id);
    if (away.some((message) => this.#isDue(message))) await this.#followUp(away);

    let previous = away.findLast((message) => this.#isTravelling(message));
    for (const message of open.filter(isWaiting)) {
      if (message.status !== "queued" || this.#state.mail.tasks.brakeOn(message)) continue;
      previous = (await this.#depart(message.id, previous)) ?? previous;
    }
  }

  async #sendReceipt(id: string): Promise<void> {
    this.#lastStamp = Math.max(this.#now(), this.#lastStamp + 1);
    const [receipt, last] = receiptFor(this.#state, this.#gateway, id, this.#lastStamp);
    this.#receipts.delete(id);
    try {
      await this.#send("receipt", id, receipt);
    } catch (error) {
      this.#receipts.add(id);
      throw error;
    }
    if (last) noteLastReceipt(this.#state, this.#gateway, id, last);
  }

  /**
   * Policy is checked one last time. Nothing is awaited between that check and the record that the message has left.
   */
  async #depart(id: string, previous?: Message): Promise<Message | undefined> {
    const { mail } = this.#state;
    if (!this.#canWrite()) return undefined;
    const leave = (message: Message | undefined, sessions: Sessions): Promise<Message> | undefined => {
      const mayLeave = message?.status === "queued" && !mail.tasks.brakeOn(message);
      const packets = mayLeave && this.#pack(message, sessions, previous);
      if (!packets) return undefined;
      const away = markAway(this.#state, message, this.#broker.processId);
      return this.#publishMail(id, packets).then(() => away);
    };
    const away = await mail.holds.review.withCurrent(id, leave, sessionsIn(mail.messages.get(id)!));
    if (!away) return undefined;
    this.#noteChecked(id);
    return away;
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
          const packets = await withSessions(mail.directory, () => sessionsIn(message), pack);
          if (!packets) continue;
          await this.#publishMail(id, packets);
        }
        previous = message;
      } else if (!this.#isDue(message)) {
        continue;
      } else if (!(await this.#giveUp(message)) && this.#canWrite() && !waits(this.#topic("inquiry", id))) {
        await this.#send("inquiry", id, { taken: isTaken(message), expires: message.deadline ?? 0 });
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
      return this.#codec.pack(label, bodyOf(state, message, sessions, previous));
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

  async #publishMail(id: string, packets: Packed): Promise<void> {
    await this.#broker.publish(this.#topic("mail", id), await packets());
  }

  async #send<T extends "receipt" | "inquiry">(type: T, id: string, body: Bodies[T]): Promise<void> {
    const label = { ...this.#topic(type, id), expires: this.#now() + INQUIRY_PERIOD };
    await this.#broker.publish(label, await this.#codec.pack(label, body)());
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
