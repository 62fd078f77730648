/** Finds out what became of mail that a run was handed, and acts on it. No message stays in doubt for ever. */
import { LRUCache } from "lru-cache";
import { messageOf } from "../../policy/document/diagnostic.ts";
import { judgedFor } from "../holds/review.ts";
import type { DeliveryEvidence, Run } from "../host.ts";
import type { Message } from "../message.ts";
import { workOn } from "../questions/state.ts";
import type { Peer } from "../sessions/directory.ts";
import type { Sessions } from "../sessions/gather.ts";
import { asText, essentialsOf, markerOf } from "../text/envelope.ts";
import type { Deliveries } from "./deliveries.ts";
import type { Ports } from "./ports.ts";
import { placementOf } from "./state.ts";

/** How long the host may fail to say what became of a message, and how long it may say that it will still run it. */
const FAULT_LIMIT_MS = 15 * 60_000;
const PENDING_LIMIT_MS = 24 * 3_600_000;
/** A fault that has lasted less than this ends no message, however long that message has waited for its run. */
const PASSING_FAULT_MS = 60_000;

/** What the host said, or why it is asked no longer. */
export type Finding = Exclude<DeliveryEvidence, "pending" | "interrupted"> | { unknown: string };

interface Circumstances {
  /** The receiver, unless it has been archived or deleted. */
  to?: Peer;
  sessions: Sessions;
  /** Only a turn that this process started and saw fail counts as an attempt. A crash or a reload does not. */
  failed?: { cause?: string };
}

type OwnPorts = Ports & { deliveries: Deliveries };

export class Tracer {
  readonly #ports: OwnPorts;
  /** The time for which the plugin was not running counts toward no limit. */
  readonly #startedAt: number;
  /** By message, since when the host has failed to say what became of it. */
  readonly #failingSince = new LRUCache<string, number>({ max: 10_000 });

  constructor(ports: OwnPorts) {
    this.#ports = ports;
    this.#startedAt = ports.host.now();
  }

  /** Gives nothing while the host will still run the message. A fault rejects, until it has lasted too long. */
  async trace(message: Message, to?: Peer): Promise<Finding | undefined> {
    const { host } = this.#ports;
    if (!to) return "lost";
    const since = "since" in message.delivery ? message.delivery.since : message.at;
    const age = host.now() - Math.max(since, this.#startedAt);
    try {
      const evidence = await this.#evidenceOf(message, to);
      this.#failingSince.delete(message.id);
      if (evidence !== "pending") return evidence;
      return age < PENDING_LIMIT_MS ? undefined : { unknown: "the gateway did not run it within a day" };
    } catch (error) {
      if (!this.#failingSince.has(message.id)) this.#failingSince.set(message.id, host.now());
      if (age < FAULT_LIMIT_MS || host.now() - this.#failingSince.get(message.id)! < PASSING_FAULT_MS) throw error;
      return { unknown: `it may have arrived, but the gateway could not tell: ${messageOf(error)}` };
    }
  }

  /**
   * A run's model is being called. The mail in its tool results is delivered if it is whole there. Mail that is not
   * stays with the run, and is traced when the run ends. A run that resumes another has that one's results too.
   */
  async checkToolResults(run: Run): Promise<void> {
    const { host, deliveries } = this.#ports;
    const unchecked = (): Message[] =>
      deliveries.inFlightTo(run.session).filter((message) => {
        const { run: holder, inResult } = placementOf(message);
        const isItsOwn = holder === run.id || workOn(message)?.runs.includes(run.id);
        return message.delivery.state === "offered" && isItsOwn && inResult && !message.cut;
      });
    const messages = unchecked();
    const to = messages.length > 0 ? await host.directory.get(run.session) : undefined;
    if (!to) return;
    const isWhole = new Map<string, boolean>();
    for (const message of messages) isWhole.set(message.id, await this.#isWhole(message, to));
    const found = (whole: boolean): Message[] => unchecked().filter(({ id }) => isWhole.get(id) === whole);
    deliveries.startReading(run, found(true));
    for (const message of found(false)) deliveries.markCut(message);
  }

  /** Says whether the message stays in flight and needs a turn now. */
  followUp(message: Message, finding: Finding, circumstances: Circumstances): boolean {
    const { deliveries, tasks } = this.#ports;
    // A stopped message that stands in the conversation gets no turn of its own.
    if (finding === "given" || (finding === "unread" && tasks.isStopped(message))) deliveries.finish(message);
    else if (typeof finding === "object") deliveries.giveUp(message, finding.unknown);
    else if (message.status === "delivered") return this.#followDelivered(message, finding, circumstances);
    else return this.#followQueued(message, finding, circumstances);
    return false;
  }

  async #evidenceOf(message: Message, to: Peer): Promise<Finding | "pending"> {
    const { host } = this.#ports;
    const { run, inResult } = placementOf(message);
    const isNative = message.status === "handed-off";
    // Another harness reports no model call, and a text without an envelope has no marker, so only its run can tell.
    if (isNative && message.withoutEnvelope && run && to.powers.runtimes) {
      const end = await host.resultOf(to, run);
      if (end.kind === "failed") return { unknown: `it may have arrived, but its turn failed: ${end.cause}` };
      return end.kind === "done" ? "given" : "pending";
    }
    if (inResult && message.status === "queued" && !(await this.#isWhole(message, to))) return "lost";
    const promptOnly = message.cut && !inResult;
    const trace = { run: isNative ? undefined : run, marker: markerOf(message), promptOnly, sentAt: message.at };
    const evidence = await host.trace(to, trace);
    if (evidence !== "interrupted") return evidence;
    return { unknown: "it may still arrive, because the gateway keeps a send that a crash interrupted" };
  }

  #isWhole(message: Message, to: Peer): Promise<boolean> {
    const { store, host } = this.#ports;
    const text = store.messages.text(message.id) ?? "";
    const { run, inResult } = placementOf(message);
    const copy =
      inResult === "reply" ? { texts: [asText(text)], returnedIn: run } : { texts: essentialsOf(message, text) };
    return host.hasWholeCopy(to, copy);
  }

  #followQueued(message: Message, finding: Finding, { to, failed }: Circumstances): boolean {
    const { deliveries } = this.#ports;
    // What stands in the conversation cannot be taken back, so it does not return to the queue.
    const stands = finding === "unread" && to !== undefined;
    if (stands && message.notification && !placementOf(message).opens) deliveries.finish(message);
    else if (failed) deliveries.retryLater(stands ? message : deliveries.withdraw(message), failed.cause);
    else if (stands) return true;
    else deliveries.withdraw(placementOf(message).inResult ? deliveries.markCut(message) : message);
    return false;
  }

  #followDelivered(message: Message, finding: Finding, { to, sessions, failed }: Circumstances): boolean {
    const { deliveries, ledger, holds, refreshPolicy } = this.#ports;
    if (!to || failed) {
      if (to) deliveries.retryLater(message);
      else deliveries.finish(message);
      return false;
    }
    if (finding === "unread") return true;

    // Its text is about to be shown again, so policy is asked again. A fault in the policy only delays it.
    refreshPolicy([to]);
    const receiver = sessions(judgedFor(message));
    const ruling = holds.review.rule(message, receiver, sessions);
    const { reason, input } = ruling;
    const passes = ruling.status === "queued" || (message.call !== undefined && ruling.status === "delivered");
    if (passes && holds.review.keepsReader(message, ruling, receiver)) return true;
    if (reason === "policy-invalid") return false;
    const { id, from } = message;
    ledger.log({ event: "show-again", id, from, to: message.to, status: "refused", reason, input });
    deliveries.finish(message);
    return false;
  }
}
