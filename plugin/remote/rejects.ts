import type { Mail } from "../mail/mail.ts";
import type { BadInput, Flaw } from "./wire.ts";

const HOUR = 3_600_000;
export const LOGGED_PER_HOUR = 10;

/** Counts all bad input, and logs the first of each kind in each hour, so that a flood neither fills the log nor hides another kind. */
export class Rejects {
  /** Since the start. */
  readonly counts = new Map<Flaw, { total: number; last: string }>();
  readonly #mail: Mail;
  readonly #logged = new Map<Flaw, number>();
  #since = -Infinity;

  constructor(mail: Mail) {
    this.#mail = mail;
  }

  record({ flaw, gateway, message }: BadInput): void {
    const mail = this.#mail;
    const last = gateway ? `from ${gateway}: ${message}` : message;
    this.counts.set(flaw, { total: (this.counts.get(flaw)?.total ?? 0) + 1, last });
    if (Math.abs(mail.host.now() - this.#since) >= HOUR) {
      this.#since = mail.host.now();
      this.#logged.clear();
    }
    const logged = (this.#logged.get(flaw) ?? 0) + 1;
    this.#logged.set(flaw, logged);
    if (logged > LOGGED_PER_HOUR) return;
    const more = logged === LOGGED_PER_HOUR ? "; for the rest of the hour, more like it are only counted" : "";
    mail.tasks.attempt("recording bad input", () =>
      mail.ledger.log({ event: "remote", detail: `${flaw}: ${last}${more}` }),
    );
  }
}
