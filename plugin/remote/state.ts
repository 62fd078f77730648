/** What the parts of this folder share: the mail, the settings, and what is kept on disk about other gateways. */
import type { RosterBody, WireSession } from "../../schemas/wire.generated.d.ts";
import type { Mail, Table } from "../mail/mail.ts";
import type { Verdict } from "../mail/message.ts";
import { OwnKeys } from "./own-keys.ts";
import { PeerKeys } from "./peer-keys.ts";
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

export class RemoteState {
  readonly mail: Mail;
  readonly settings: Settings;
  readonly rejects: Rejects;
  readonly ownKeys: OwnKeys;
  readonly peerKeys: PeerKeys;
  /** By message, from when it leaves until it ends. */
  readonly departures: Table<Departure>;
  /** By gateway and id: every message that came, with how it ended once it has. */
  readonly arrivals: Table<{ ended?: Verdict }>;
  /** By gateway and id: the ids whose last receipt has not been published. */
  readonly pendingReceipts: Table<string>;
  /** By gateway. */
  readonly rosters: Table<RosterBody>;
  /** By id in lower case: the reply addresses that came with mail, which a roster may have cut or not have yet. */
  readonly replyAddresses: Table<WireSession>;

  constructor(mail: Mail, settings: Settings) {
    this.mail = mail;
    this.settings = settings;
    this.rejects = new Rejects(mail);
    this.departures = mail.table("remote-departures");
    this.arrivals = mail.table("remote-arrivals");
    this.pendingReceipts = mail.table("remote-owed");
    this.rosters = mail.table("remote-rosters");
    this.replyAddresses = mail.table("remote-correspondents");
    this.ownKeys = new OwnKeys(mail);
    this.peerKeys = new PeerKeys(mail, settings);
  }

  prune(): void {
    const before = this.mail.host.now() - MEMORY;
    this.mail.transaction(() => {
      for (const table of [this.departures, this.arrivals, this.pendingReceipts, this.replyAddresses])
        table.prune(before);
    });
  }
}
