/** The one writer of a message's `delivery` between its acceptance and its end. */
import { backoffMs } from "../backoff.ts";
import type { Run } from "../host.ts";
import { readerOf, type Message } from "../message.ts";
import { sourcesIn } from "../provenance/sources.ts";
import { workOn } from "../questions/state.ts";
import type { Ports } from "./ports.ts";
import { isInFlight, placementOf, type Delivery, type Placement } from "./state.ts";

const MAX_RETRIES = 4;
const RETRY = { firstMs: 1000, maxMs: 60_000, factor: 4 };

export class Deliveries {
  readonly #ports: Ports;

  constructor(ports: Ports) {
    this.#ports = ports;
  }

  /** The mail that a session's runs were handed and that no model has answered yet, oldest first. */
  inFlightTo(session: string): Message[] {
    return this.#ports.store.messages.unsettled(session).filter(isInFlight);
  }

  /** These messages are to be the prompt of a run that has yet to start. */
  offerAsPrompt(run: Run, messages: Message[]): void {
    const { store, questions } = this.#ports;
    store.transaction(() => {
      for (const message of messages) {
        questions.begin(this.#offer(message, { run: run.id, opens: true }), run.id, { ownTurn: true });
        // The run goes on with the work of the one that made the call.
        if (message.call?.run) questions.carryOver(run, message.call.run);
      }
    });
  }

  /** A run that is under way is about to be shown these messages. With `ownTurn`, its final text may answer them. */
  offerInTurn(
    run: Run,
    messages: Message[],
    { ownTurn = false, inResult }: { ownTurn?: boolean } & Pick<Placement, "inResult"> = {},
  ): void {
    const { store, provenance, questions } = this.#ports;
    store.transaction(() => {
      for (const message of messages)
        questions.begin(this.#offer(message, { run: run.id, inResult }), run.id, { ownTurn });
      provenance.noteInput(run, messages);
    });
  }

  /** A run's prompt repeats these messages. If it resumes the turn that they opened, that turn is still theirs. */
  offerAgain(run: Run, messages: Message[]): void {
    const { store, provenance, questions } = this.#ports;
    store.transaction(() => {
      for (const message of messages) {
        const resumes = workOn(message)?.runs.includes(run.id);
        const offered = this.#offer(message, { run: run.id, opens: resumes ? placementOf(message).opens : undefined });
        if (!resumes) questions.begin(offered, run.id, { ownTurn: false });
      }
      const opening = messages.filter((one) => placementOf(one).opens && workOn(one)?.runs.includes(run.id));
      provenance.noteOpening(run, messages, { ...sourcesIn(messages), place: sourcesIn(opening).place });
    });
  }

  /** A run that has yet to start is to point to these messages, which stand unanswered in the conversation. */
  offerAsReminder(run: Run, messages: Message[]): void {
    const { store, provenance, questions } = this.#ports;
    store.transaction(() => {
      provenance.noteReminder(run, messages);
      for (const message of messages) this.#offer(message, { ...placementOf(message), run: run.id });
      for (const cutOff of new Set(messages.flatMap((one) => placementOf(one).run ?? [])))
        questions.carryOver(run, cutOff);
    });
  }

  /** A message that the host carries has shown up in a run's prompt. The host passes on its reply too. */
  offerNatively(run: Run, message: Message): void {
    const { provenance, questions } = this.#ports;
    provenance.noteOpening(run, [message]);
    questions.beginNatively(this.#offer(message, { run: run.id }), run.id);
  }

  /** The mail that a run has been handed, and that its model is not known to have. */
  offeredTo(run: Run): Message[] {
    return this.#inRun(run, "offered");
  }

  /** The run's model is being called with these messages. */
  startReading(run: Run, messages: Message[]): void {
    const { store, provenance } = this.#ports;
    if (messages.length === 0) return;
    store.transaction(() => {
      for (const message of messages) this.markUnanswered(message);
      provenance.save(run);
    });
  }

  markCut(message: Message): Message {
    return message.cut ? message : this.#ports.ledger.amend(message, { cut: true });
  }

  /** The call is over, with an answer or an error, so no crash can keep its mail from the model any more. */
  endReading(run: Run): void {
    const read = this.#inRun(run, "reading");
    if (read.length > 0) this.#ports.store.transaction(() => read.forEach((message) => this.finish(message)));
  }

  /** The message stands in the conversation. It is delivered, and stays in flight until a model has answered. */
  markUnanswered(message: Message): void {
    const { withoutEnvelope, notification, status } = message;
    const placement = placementOf(message);
    const lacksEnvelope = withoutEnvelope && status === "handed-off";
    // No transcript can be searched for a message without an envelope, and a notification is not worth a turn of its own.
    if (lacksEnvelope || (notification && !placement.opens)) this.finish(message);
    else this.#deliver(message, { state: "reading", since: this.#ports.host.now(), ...placement });
  }

  /** The message is delivered, and will not be shown again. */
  finish(message: Message): void {
    this.#deliver(message);
  }

  /** Its run is over and never showed it, so it waits again. */
  withdraw(message: Message): Message {
    const { store, ledger, questions } = this.#ports;
    return store.transaction(() => ledger.amend(questions.cancel(message), { delivery: { state: "waiting" } }));
  }

  /** Counts a turn that failed before a model had the message. After the last attempt, this gives up on it. */
  retryLater(message: Message, cause?: string): void {
    const attempts = (message.attempts ?? 0) + 1;
    if (attempts > MAX_RETRIES) return this.giveUp(message, cause);
    this.#ports.ledger.amend(message, { attempts, retryAt: this.#ports.host.now() + backoffMs(attempts, RETRY) });
  }

  /** Whether its wait after a failed attempt is over. One that ends further off than any can means a clock set back. */
  isDue({ retryAt = 0 }: Message): boolean {
    const left = retryAt - this.#ports.host.now();
    return left <= 0 || left > RETRY.maxMs;
  }

  giveUp(message: Message, detail?: string): void {
    if (message.status === "delivered") this.finish(message);
    else this.#ports.ledger.move(message, { status: "failed", reason: "host-error", detail });
  }

  /** Call it before the first byte leaves for another gateway. Neither policy nor the clock moves the message after that. */
  sendAway(message: Message, deadline: number): Message {
    return this.#ports.ledger.amend(message, { delivery: { state: "remote" }, deadline });
  }

  /** A turn that was started for a message goes on with the questions to whose work that message comes back. */
  #deliver(message: Message, delivery?: Delivery): void {
    const { store, ledger, questions } = this.#ports;
    const { run, opens } = placementOf(message);
    store.transaction(() => {
      const isOwnTurn = run && (opens || message.status === "handed-off");
      if (isOwnTurn) questions.resume({ session: readerOf(message), id: run }, questions.resumedBy(message));
      ledger.deliver(message, delivery);
    });
  }

  #offer(message: Message, placement: Placement): Message {
    const { ledger, host, provenance, tasks, confine } = this.#ports;
    const reader = readerOf(message);
    confine.bonds.addFrom(reader, [message]);
    // The host can repeat a message in another task's turn, which is then held to its terms too.
    const run = message.inPlace ? provenance.current(reader) : undefined;
    if (run && run.id === placement.run && provenance.placeOf(run)?.task !== message.task)
      confine.bonds.add(reader, tasks.begin(message.to).task, message);
    return ledger.amend(message, { delivery: { state: "offered", since: host.now(), ...placement } });
  }

  #inRun({ session, id }: Run, state: "offered" | "reading"): Message[] {
    return this.inFlightTo(session).filter(({ delivery }) => delivery.state === state && delivery.run === id);
  }
}
