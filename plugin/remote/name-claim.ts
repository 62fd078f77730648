/**
 * Keeps a second gateway of one name off the broker, since the two would share one stream. Each asks whether the name
 * is in use, and the one that has had it longer stays. A gateway that crashed answers nothing, so no lease has to end.
 */
import type { NatsConnection } from "@nats-io/transport-node";

const ANSWER_MS = 1000;
/** Longer than the pause between two tries of the other gateway. */
const WARN_MS = 30_000;
const TAKEN = "taken";

export class NameTaken extends Error {
  constructor() {
    super("another gateway with this name is already connected, so this one is kept out");
  }
}

/** It lasts across connections. */
export class NameClaim {
  #heldSince?: number;
  #rivalSeenAt = -Infinity;

  get hasRival(): boolean {
    return performance.now() - this.#rivalSeenAt < WARN_MS;
  }

  /** Answers for the name while the connection lasts. `giveWay` is called for a gateway that has had it longer. */
  defend(connection: NatsConnection, subject: string, giveWay: () => void): void {
    connection.subscribe(subject, {
      callback: (error, question) => {
        if (error) return;
        const stays = !(Number(question.string()) > this.#heldMs());
        question.respond(stays ? TAKEN : "");
        if (stays) this.#rivalSeenAt = performance.now();
        else giveWay();
      },
    });
  }

  async claim(connection: NatsConnection, subject: string): Promise<void> {
    const answer = await connection.request(subject, String(this.#heldMs()), { timeout: ANSWER_MS }).catch(() => {});
    if (answer?.string() === TAKEN) throw new NameTaken();
    if (answer) this.#rivalSeenAt = performance.now();
    this.#heldSince ??= performance.now();
  }

  /** How long this gateway has had the name. It is a duration, because the two gateways' clocks need not agree. */
  #heldMs(): number {
    return this.#heldSince === undefined ? 0 : Math.round(performance.now() - this.#heldSince);
  }
}
