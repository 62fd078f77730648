/** What each body in this gateway's stream does to the store. */
import type { Bodies, Header, InquiryBody, MailBody } from "../../schemas/wire.generated.d.ts";
import type { Verdict } from "../mail/message.ts";
import { withSessions, type Sessions } from "../mail/sessions/gather.ts";
import { admitArrival } from "./arrival.ts";
import type { Codec } from "./codec.ts";
import { ifPublished } from "./published.ts";
import { FORGOTTEN, noteArrival, verdictOfArrival, takeReceipt } from "./receipts.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, INQUIRY_PERIOD, MAX_LIFETIME, type RejectReason } from "./wire.ts";

const EXPIRED: Verdict = { status: "expired", reason: "timeout" };
/** For a sender whose clock is ahead. */
const LEEWAY = 86_400_000;

/** What the sender is told when a packet's signature is valid but its message is rejected. */
const VERDICTS: Partial<Record<RejectReason, Verdict>> = {
  expired: EXPIRED,
  unpublished: { status: "refused", reason: "unreachable" },
  malformed: { status: "refused", reason: "host-error" },
};

/** A body whose packets have all come, each with a valid signature. */
export interface Sealed {
  header: Header;
  bytes: Buffer;
}

interface Opened {
  header: Header;
  read: PromiseSettledResult<Bodies[Header["type"]]>;
}

export class Inbox {
  readonly #state: RemoteState;
  readonly #codec: Codec;
  readonly #sendReceipt: (gateway: string, id: string) => void;

  constructor(state: RemoteState, codec: Codec, sendReceipt: (gateway: string, id: string) => void) {
    this.#state = state;
    this.#codec = codec;
    this.#sendReceipt = (gateway, id) => state.mail.afterCommit(() => sendReceipt(gateway, id));
  }

  /** Takes or turns away each body, in order and in one commit. After a fault, none has changed anything. */
  async take(batch: Sealed[]): Promise<void> {
    const { mail, rejects } = this.#state;
    const reads = await Promise.allSettled(
      batch.map(({ header, bytes }) => this.#codec.read(header.type, header, bytes)),
    );
    const opened = batch.map(({ header }, index): Opened => ({ header, read: reads[index]! }));
    const receivers = opened.flatMap((one) =>
      one.header.type === "mail" && one.read.status === "fulfilled" ? bodyOf<"mail">(one).to : [],
    );
    const takeAll = (sessions: Sessions): void => {
      for (const one of opened) {
        try {
          this.#takeOne(one, sessions);
        } catch (error) {
          if (!(error instanceof BadInput)) throw error;
          mail.afterCommit(() => rejects.record(error));
        }
      }
    };
    await withSessions(
      mail.host.directory,
      () => receivers,
      (sessions) => {
        const published = [...new Set(receivers)].flatMap((id) => ifPublished(this.#state, sessions(id)) ?? []);
        if (published.length > 0) mail.refreshPolicy(published);
        mail.transaction(() => takeAll(sessions));
      },
    );
  }

  #takeOne(opened: Opened, sessions: Sessions): void {
    const { header } = opened;
    const { type, from, expires } = header;
    const now = this.#state.mail.host.now();
    if (expires > now + MAX_LIFETIME + LEEWAY) {
      throw new BadInput("malformed", "it expires too far in the future; check both clocks", from);
    }
    if (type === "mail") return this.#takeMail(opened, sessions);
    if (now >= expires) throw new BadInput("expired", `an old ${type}`, from);
    if (type === "receipt") return takeReceipt(this.#state, header, bodyOf<"receipt">(opened));
    if (type === "inquiry") return this.#answer(header, bodyOf<"inquiry">(opened));
    throw new BadInput("malformed", "an entry of the directory among the mail", from);
  }

  #takeMail(opened: Opened, sessions: Sessions): void {
    const { header } = opened;
    const { from, id, expires } = header;
    if (verdictOfArrival(this.#state, from, id)) {
      this.#sendReceipt(from, id);
      throw new BadInput("replayed", `${id} has come before`, from);
    }
    try {
      if (this.#state.mail.host.now() >= expires) throw new BadInput("expired", `${id} came too late`, from);
      this.#admit(header, bodyOf<"mail">(opened), sessions);
    } catch (error) {
      const verdict = error instanceof BadInput && VERDICTS[error.reason];
      if (verdict) {
        noteArrival(this.#state, header, verdict);
        this.#sendReceipt(from, id);
      }
      throw error;
    }
  }

  #admit(header: Header, body: MailBody, sessions: Sessions): void {
    const state = this.#state;
    const { from, id } = header;
    const { after } = body;
    // The broker lost the previous message. The sender gets no receipt for either, and publishes both again in order.
    if (after && state.mail.host.now() < after.expires && !verdictOfArrival(state, from, after.id)) return;
    const to = ifPublished(state, sessions(body.to));
    if (!to) throw new BadInput("unpublished", `${id} is for a session that is not published`, from);
    noteArrival(state, header);
    admitArrival(state, header, body, to);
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

/** Throws why the body could not be read. */
function bodyOf<T extends Header["type"]>({ read }: Opened): Bodies[T] {
  if (read.status === "rejected") throw read.reason;
  return read.value as Bodies[T];
}
