/** What each body in this gateway's stream does to the store. */
import type { Bodies, Header, InquiryBody, MailBody } from "../../schemas/wire.generated.d.ts";
import type { Verdict } from "../mail/message.ts";
import { withSessions, type Sessions } from "../mail/sessions/gather.ts";
import { admitArrival } from "./arrival.ts";
import type { Codec } from "./codec.ts";
import { ifPublished } from "./published.ts";
import { FORGOTTEN, noteArrival, verdictOfArrival, takeReceipt } from "./receipts.ts";
import type { RemoteState } from "./state.ts";
import { BadInput, INQUIRY_PERIOD, MAX_LIFETIME, PART_BYTES, type RejectReason } from "./wire.ts";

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

  /**
   * Takes or turns away the first bodies, in order and in one commit, and gives their number. After a fault, none has
   * changed anything.
   */
  async take(waiting: Sealed[]): Promise<number> {
    const { mail } = this.#state;
    const batch = await Promise.all(headOf(waiting).map((one) => this.#open(one)));
    const receivers = batch.flatMap((one) => mailIn(one)?.to ?? []);
    return withSessions(
      mail.host.directory,
      () => receivers,
      (sessions) => {
        const published = [...new Set(receivers)].flatMap((id) => ifPublished(this.#state, sessions(id)) ?? []);
        if (published.length > 0) mail.refreshPolicy(published);
        // Only the first reply to a waiting send passes the class table, and the wait ends when a commit is over.
        const endsWait = batch.findIndex((one) => mail.replies.waiters.has(mailIn(one)?.replyTo ?? one.header.id));
        const taken = endsWait < 0 ? batch : batch.slice(0, endsWait + 1);
        mail.transaction(() => taken.forEach((one) => this.#takeOrReject(one, sessions)));
        return taken.length;
      },
    );
  }

  async #open({ header, bytes }: Sealed): Promise<Opened> {
    const [read] = await Promise.allSettled([this.#codec.read(header.type, header, bytes)]);
    return { header, read };
  }

  #takeOrReject(opened: Opened, sessions: Sessions): void {
    const { mail, rejects } = this.#state;
    try {
      this.#takeOne(opened, sessions);
    } catch (error) {
      if (!(error instanceof BadInput)) throw error;
      mail.afterCommit(() => rejects.record(error));
    }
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

/** A large body goes alone, so that few bytes are decrypted at once. */
function headOf(waiting: Sealed[]): Sealed[] {
  let size = 0;
  return waiting.filter(({ bytes }, index) => (size += bytes.length) <= PART_BYTES || index === 0);
}

function mailIn({ header, read }: Opened): MailBody | undefined {
  return header.type === "mail" && read.status === "fulfilled" ? (read.value as MailBody) : undefined;
}

/** Throws why the body could not be read. */
function bodyOf<T extends Header["type"]>({ read }: Opened): Bodies[T] {
  if (read.status === "rejected") throw read.reason;
  return read.value as Bodies[T];
}
