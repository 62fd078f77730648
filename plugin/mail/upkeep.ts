/** What happens with time, or because a session or the policy changed, rather than because someone called. */
import type { Control } from "./control/control.ts";
import type { Courier } from "./delivery/courier.ts";
import { readerOf } from "./message.ts";
import type { Replies } from "./replies/replies.ts";
import type { SendPorts } from "./send/ports.ts";
import type { SessionSettings } from "./sessions/settings.ts";

/** How long things are kept after they end, in milliseconds. */
export interface Retention {
  texts: number;
  log: number;
}

type Ports = SendPorts & { courier: Courier; replies: Replies; control: Control; sessionSettings: SessionSettings };

export class Upkeep {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** Call about once a second. It expires what is due, and goes on with all that is unsettled. */
  tick(): void {
    const { store, background, holds, provenance, courier, replies, control, refreshPolicy } = this.#ports;
    refreshPolicy();
    const unsettled = store.messages.unsettled();
    holds.review.expireOverdue(unsettled);
    const underWay = unsettled.filter(({ status, to }) => status !== "held" && !to.gateway);
    for (const receiver of new Set(underWay.map(readerOf))) {
      courier.schedule(receiver);
      replies.finalTexts.check(receiver);
    }
    replies.watches.check();
    background.singleFlight("following tasks", () => control.tick());
    provenance.forgetEnded();
    this.#ports.ledger.logFloods();
    store.messages.trimTexts();
  }

  /** Judges again what a change may bear on: everything, or the mail to and from one session. */
  async reconsider(session?: string): Promise<void> {
    const { judge, confine, holds, sessionSettings } = this.#ports;
    await judge.grants.review(session);
    await confine.sides.forgetDeleted();
    await holds.review.run(({ from, to, reader }) => !session || [from.id, to.id, reader].includes(session));
    await sessionSettings.bind();
    if (session) return;
    holds.calls.sweep();
    confine.grants.review();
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
