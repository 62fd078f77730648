/** What the parts of this folder share: the mail, the settings, and what is kept on disk about other gateways. */
import type { RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import type { Mail } from "../mail/mail.ts";
import type { Verdict } from "../mail/message.ts";
import { Shelf } from "../mail/store/shelf.ts";
import { Rejects } from "./rejects.ts";
import type { Settings } from "./settings.ts";
import { INQUIRY_PERIOD, MAX_LIFETIME } from "./wire.ts";

/** Longer than a message can be replayed or asked about. */
const MEMORY = MAX_LIFETIME + 2 * INQUIRY_PERIOD;

export interface Departure {
  /** The broker process that was given its only copy. */
  onlyCopyWith?: string;
  /** When its latest receipt was written, by its receiver's clock. */
  heardAt?: number;
}

export class Station {
  readonly mail: Mail;
  readonly settings: Settings;
  readonly rejects: Rejects;
  /** By message, from when it leaves until it ends. */
  readonly departures: Shelf<Departure>;
  /** By gateway and id: every message that came, with how it ended once it has. */
  readonly arrivals: Shelf<{ ended?: Verdict }>;
  /** By gateway and id: the ids whose last receipt has not been published. */
  readonly owed: Shelf<string>;
  /** By gateway. */
  readonly rosters: Shelf<RosterBody>;
  /** By id in lower case: the reply addresses that came with mail, which a roster may have cut or not have yet. */
  readonly correspondents: Shelf<WireSession>;

  constructor(mail: Mail, settings: Settings) {
    this.mail = mail;
    this.settings = settings;
    this.rejects = new Rejects(mail);
    this.departures = new Shelf(mail.store, "remote-departures");
    this.arrivals = new Shelf(mail.store, "remote-arrivals");
    this.owed = new Shelf(mail.store, "remote-owed");
    this.rosters = new Shelf(mail.store, "remote-rosters");
    this.correspondents = new Shelf(mail.store, "remote-correspondents");
  }

  prune(): void {
    const before = this.mail.host.now() - MEMORY;
    this.mail.store.transaction(() => {
      for (const shelf of [this.departures, this.arrivals, this.owed, this.correspondents]) shelf.prune(before);
    });
  }
}
