/** What happens with time, or because a session or the policy changed, rather than because someone called. */
import type { Policy } from "../policy/policy.ts";
import type { WorkGrants } from "./confine/work-grants.ts";
import type { Grants } from "./decision/grants.ts";
import type { SessionSettings } from "./decision/session-settings.ts";
import type { Courier } from "./delivery/courier.ts";
import type { Calls } from "./holds/calls.ts";
import type { Review } from "./holds/review.ts";
import type { Host } from "./host.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { Store } from "./ledger/store.ts";
import { readerOf } from "./message.ts";
import type { Provenance } from "./provenance/provenance.ts";
import type { AutoReplies } from "./replies/auto-replies.ts";
import type { IdleWatches } from "./replies/idle-watches.ts";

/** How long things are kept after they end, in milliseconds. */
export interface Retention {
  texts: number;
  log: number;
}

interface Ports {
  store: Pick<Store, "messages" | "prune">;
  policy: Pick<Policy, "settings">;
  refreshPolicy: () => void;
  host: Pick<Host, "now">;
  ledger: Pick<Ledger, "logFloods">;
  grants: Grants;
  workGrants: Pick<WorkGrants, "review">;
  calls: Pick<Calls, "sweep">;
  sessionSettings: SessionSettings;
  review: Review;
  provenance: Pick<Provenance, "forgetEnded">;
  courier: Courier;
  autoReplies: AutoReplies;
  idleWatches: IdleWatches;
}

export class Upkeep {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Call about once a second. It expires what is due, and goes on with all that is unsettled. */
  tick(): void {
    const { store, review, provenance, courier, autoReplies, idleWatches, refreshPolicy } = this.#ports;
    refreshPolicy();
    const unsettled = store.messages.unsettled();
    review.expireOverdue(unsettled);
    const underWay = unsettled.filter(({ status, to }) => status !== "held" && !to.gateway);
    for (const receiver of new Set(underWay.map(readerOf))) {
      courier.schedule(receiver);
      autoReplies.check(receiver);
    }
    idleWatches.check();
    provenance.forgetEnded();
    this.#ports.ledger.logFloods();
    store.messages.trimTexts();
  }

  /** Judges again what a change may bear on: everything, or the mail to and from one session. */
  async reconsider(session?: string): Promise<void> {
    const { grants, workGrants, calls, sessionSettings, review } = this.#ports;
    await grants.review(session);
    await review.run(({ from, to, reader }) => !session || [from.id, to.id, reader].includes(session));
    await sessionSettings.bind();
    if (session) return;
    calls.sweep();
    await workGrants.review();
  }

  prune(keep: Retention): void {
    const { store, policy, host } = this.#ports;
    const { queueExpiry, burstWindow, repeatWindow } = policy.settings();
    const now = host.now();
    // The limits and `replyTo` read a message's record, so it outlives a shorter log.
    const records = now - Math.max(keep.log, queueExpiry, burstWindow, repeatWindow);
    store.prune({ texts: now - keep.texts, records, log: now - keep.log });
  }
}
