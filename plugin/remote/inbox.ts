/** Takes the packets in this gateway's stream. When `take` resolves, all that the packet changed is on disk. */
import type { Header, InquiryBody } from "../../schemas/wire.generated.d.ts";
import type { Verdict } from "../mail/message.ts";
import { withSessions } from "../mail/sessions/gather.ts";
import { admitArrival } from "./arrival.ts";
import { Assembler } from "./assembler.ts";
import type { Codec } from "./codec.ts";
import { ifPublished } from "./published.ts";
import { FORGOTTEN, noteArrival, verdictOfArrival, takeReceipt } from "./receipts.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, INQUIRY_PERIOD, MAX_LIFETIME, verifyPacket, type RejectReason } from "./wire.ts";

const EXPIRED: Verdict = { status: "expired", reason: "timeout" };
/** For a sender whose clock is ahead. */
const LEEWAY = 86_400_000;

/** What the sender is told when a packet's signature is valid but its message is rejected. */
const VERDICTS: Partial<Record<RejectReason, Verdict>> = {
  expired: EXPIRED,
  unpublished: { status: "refused", reason: "unreachable" },
  malformed: { status: "refused", reason: "host-error" },
};

export class Inbox {
  readonly #state: RemoteState;
  readonly #codec: Codec;
  readonly #sendReceipt: (gateway: string, id: string) => void;
  readonly #assembler = new Assembler();

  constructor(state: RemoteState, codec: Codec, sendReceipt: (gateway: string, id: string) => void) {
    this.#state = state;
    this.#codec = codec;
    this.#sendReceipt = sendReceipt;
  }

  /** Rejects with `BadInput` what it turns away. Only one call may run at a time. */
  async take(data: Uint8Array): Promise<void> {
    const { mail, settings } = this.#state;
    const packet = verifyPacket(data, settings.name, settings.gateways);
    const bytes = this.#assembler.add(packet);
    if (!bytes) return;
    const { header } = packet;
    const { type, from, expires } = header;
    if (expires > mail.host.now() + MAX_LIFETIME + LEEWAY) {
      throw new BadInput("malformed", "it expires too far in the future; check both clocks", from);
    }
    if (type === "mail") return this.#takeMail(header, bytes);
    if (mail.host.now() >= expires) throw new BadInput("expired", `an old ${type}`, from);
    if (type === "receipt") return takeReceipt(this.#state, header, await this.#codec.read(type, header, bytes));
    if (type === "inquiry") return this.#answer(header, await this.#codec.read(type, header, bytes));
    throw new BadInput("malformed", "an entry of the directory among the mail", from);
  }

  async #takeMail(header: Header, bytes: Buffer): Promise<void> {
    const { from, id } = header;
    if (verdictOfArrival(this.#state, from, id)) {
      this.#sendReceipt(from, id);
      throw new BadInput("replayed", `${id} has come before`, from);
    }
    try {
      await this.#admit(header, bytes);
    } catch (error) {
      const verdict = error instanceof BadInput && VERDICTS[error.reason];
      if (verdict) {
        noteArrival(this.#state, header, verdict);
        this.#sendReceipt(from, id);
      }
      throw error;
    }
  }

  async #admit(header: Header, bytes: Buffer): Promise<void> {
    const state = this.#state;
    const { mail } = state;
    const { from, id, expires } = header;
    if (mail.host.now() >= expires) throw new BadInput("expired", `${id} came too late`, from);
    const body = await this.#codec.read("mail", header, bytes);
    const { after } = body;
    // The broker lost the previous message. The sender gets no receipt for either, and publishes both again in order.
    if (after && mail.host.now() < after.expires && !verdictOfArrival(state, from, after.id)) return;

    await withSessions(
      mail.host.directory,
      () => [body.to],
      (sessions) => {
        // The previous connection may still have been handling this message.
        if (verdictOfArrival(state, from, id)) return;
        const to = ifPublished(state, sessions(body.to));
        if (!to) throw new BadInput("unpublished", `${id} is for a session that is not published`, from);
        mail.refreshPolicy([to]);
        mail.transaction(() => {
          noteArrival(state, header);
          admitArrival(state, header, body, to);
        });
      },
    );
  }

  /**
   * A message that never arrived is marked as ended before the sender is told, so it cannot arrive later, whatever the
   * clocks say.
   */
  #answer(header: Header, { taken, expires }: InquiryBody): void {
    const state = this.#state;
    if (!verdictOfArrival(state, header.from, header.id)) {
      const mayHaveCome = taken || state.mail.host.now() > expires + INQUIRY_PERIOD;
      noteArrival(state, header, mayHaveCome ? FORGOTTEN : EXPIRED);
    }
    this.#sendReceipt(header.from, header.id);
  }
}
