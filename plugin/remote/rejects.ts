import type { Mail } from "../mail/mail.ts";
import { BadInput, type RejectReason } from "./wire.ts";

const HOUR = 3_600_000;
export const LOGGED_PER_HOUR = 10;

/** Counts all bad input, and logs the first of each kind in each hour, so that a flood neither fills the log nor hides another kind. */
export class Rejects {
  /** Since the start. */
  readonly counts = new Map<RejectReason, { total: number; last: string }>();
  readonly #mail: Mail;
  readonly #logged = new Map<RejectReason, number>();
  #since = -Infinity;

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  /** For whatever a packet has caused. Anything but bad input is a fault of this gateway. */
  report(error: unknown): void {
    if (error instanceof BadInput) this.record(error);
    else this.#mail.host.warn("taking a packet from the broker", error);
  }

  record({ reason, gateway, message }: BadInput): void {
    const mail = this.#mail;
    const last = gateway ? `from ${gateway}: ${message}` : message;
    this.counts.set(reason, { total: (this.counts.get(reason)?.total ?? 0) + 1, last });
    if (Math.abs(mail.host.now() - this.#since) >= HOUR) {
      this.#since = mail.host.now();
      this.#logged.clear();
    }
    const logged = (this.#logged.get(reason) ?? 0) + 1;
    this.#logged.set(reason, logged);
    if (logged > LOGGED_PER_HOUR) return;
    const more = logged === LOGGED_PER_HOUR ? "; for the rest of the hour, more like it are only counted" : "";
    mail.background.attempt("recording bad input", () =>
      mail.ledger.log({ event: "remote", detail: `${reason}: ${last}${more}` }),
    );
  }
}
