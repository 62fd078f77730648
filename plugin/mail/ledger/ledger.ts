/** The one place where a message is entered or changed, so that each change is checked, logged and announced. */
import type { Core } from "../core.ts";
import type { Ruling } from "../decision/decide.ts";
import { isRemote, isWaiting, placementOf, type Delivery } from "../delivery/state.ts";
import {
  endedUndelivered,
  isOpen,
  senderIdOf,
  verdictOf,
  type Changes,
  type Draft,
  type Message,
  type Progress,
  type Verdict,
} from "../message.ts";
import type { Outbox } from "../outbox/outbox.ts";
import type { Provenance } from "../provenance/provenance.ts";
import { workOn } from "../questions/state.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { AuditEntry, AuditQuery, AuditRow } from "./audit-table.ts";
import type { Tally } from "./message-table.ts";
import { Refusals } from "./refusals.ts";

export type { AuditEntry, AuditQuery, AuditRow };

type Ports = Core & { provenance: Provenance; tasks: Tasks; outbox: Outbox };

/** What every module above the ledger is given. */
export type Base = Ports & { ledger: Ledger };

export class Ledger {
  readonly #ports: Ports;
  readonly #refusals: Refusals;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#refusals = new Refusals(ports.host);
  }

  /** A message that is refused at the send is entered without its text, or only counted if it is part of a flood. */
  enter<D extends Draft>(draft: D, ruling: Ruling, admitted?: { text: string; tally: Tally }): D & Progress {
    const { store, host } = this.#ports;
    const delivery: Delivery =
      ruling.status === "handed-off"
        ? { state: "offered", since: host.now() }
        : { state: isOpen(ruling.status) ? "waiting" : "done" };
    const message = { ...draft, ...verdictOf(ruling), ...this.#startClock(ruling), delivery, ...termsIn(ruling) };
    // Another gateway learns of a refusal only from the stored message.
    if (ruling.status === "refused" && !draft.from.gateway) {
      const refusal = { event: "message", from: draft.from, reason: ruling.reason };
      if (!this.#refusals.shouldStore(refusal, senderIdOf(draft))) return message;
    }
    store.transaction(() => {
      store.messages.insert(message, admitted?.text, admitted?.tally);
      this.#record(message, ruling);
    });
    return message;
  }

  /** Gives a message a new verdict. It throws if the message is no longer as `before` shows it. */
  move<M extends Message>(before: M, ruling: Ruling, changes: Changes = {}): M {
    const { store, outbox } = this.#ports;
    const sameClock = before.status === ruling.status && before.reason === ruling.reason;
    const clock = sameClock ? {} : this.#startClock(ruling);
    return store.transaction(() => {
      const all = {
        confined: undefined,
        inPlace: undefined,
        ...verdictOf(ruling),
        ...termsIn(ruling),
        ...clock,
        ...consequencesOf(before, ruling),
        ...changes,
      };
      const message = store.messages.update(before, all);
      if (endedUndelivered(message)) {
        outbox.news.addReceipt(message);
        outbox.chats.messageEnded(message);
      }
      this.#record(message, ruling, before);
      return message;
    });
  }

  /** A model has the message. By default, nothing is left to do for its delivery. */
  deliver(message: Message, delivery: Delivery = { state: "done", ...placementOf(message) }): void {
    if (message.status === "delivered") return void this.amend(message, { delivery });
    const changes = { delivery, deliveredAt: this.#ports.host.now() };
    this.move(message, { ...verdictOf(message), status: "delivered" }, changes);
  }

  /** Makes a change that is not a decision, such as the run that a message is handed to. */
  amend(before: Message, changes: Omit<Changes, keyof Verdict>): Message {
    return this.#ports.store.messages.update(before, changes);
  }

  /** Records a decision or a fault that changes no message's status. */
  log(entry: Omit<AuditEntry, "revision">): void {
    if (entry.status !== "refused" || this.#refusals.shouldStore(entry)) this.#append(entry);
  }

  /** Logs how many refusals were only counted: the counts that are due, or all of them. */
  logFloods(options?: { all: boolean }): void {
    this.#refusals.logCounts((entry) => this.#append(entry), options);
  }

  /** Reads the log, oldest first. */
  entries(query: AuditQuery): AuditRow[] {
    return this.#ports.store.audit.query(query);
  }

  deadlineAfter(wait = Infinity): number | undefined {
    return Number.isFinite(wait) ? this.#ports.host.now() + wait : undefined;
  }

  #append(entry: Omit<AuditEntry, "revision">): void {
    const { store, policy } = this.#ports;
    const task = entry.task ?? (entry.id && store.messages.get(entry.id)?.task);
    store.audit.append({ ...entry, task, revision: policy.revision() });
  }

  #startClock({ status, reason, expires }: Ruling): Pick<Message, "deadline" | "unseen"> {
    const unseen = status === "held" && reason === "class" && expires === undefined;
    const wait = status === "queued" || unseen ? this.#ports.policy.settings().queueExpiry : expires;
    return { deadline: this.deadlineAfter(wait), unseen: unseen || undefined };
  }

  #record(message: Message, { cause, by, revision, observed, input }: Ruling, before?: Message): void {
    if (message.reason === "unreachable") input ??= { kind: "no-receiver" };
    const { store, policy, events } = this.#ports;
    const { id, from, to, detail } = message;
    // A send that is refused begins no task.
    const task = before || message.status !== "refused" || store.tasks.get(message.task) ? message.task : undefined;
    const grounds = { detail: cause ?? detail, by, revision: revision ?? policy.revision(), observed, input };
    store.audit.append({
      event: message.call?.tool ?? "message",
      id,
      task,
      from,
      to,
      ...verdictOf(message),
      ...grounds,
    });
    events.emit("message", message, before);
  }
}

/** What else a new status changes in a message. */
function consequencesOf(before: Message, { status, reason }: Verdict): Changes {
  if (status === "queued" && (isWaiting(before) || isRemote(before)))
    return before.status === "held" ? { released: true } : {};
  if (status === "delivered" || isRemote(before)) return {};
  const changes: Changes = workOn(before) ? { reply: undefined } : {};
  // The message had been given to a run, and must now go to another session.
  if (status === "queued") return { ...changes, delivery: { state: "waiting" } };
  if (status !== "held") return { ...changes, delivery: { state: "done", ...placementOf(before) } };
  if (!isWaiting(before)) changes.delivery = { state: "waiting" };
  // A broken policy only delays an approved message. Any other hold means that its approval has lapsed.
  return reason === "policy-invalid" ? changes : { ...changes, approval: undefined };
}

function termsIn({ terms }: Ruling): Pick<Changes, "terms"> {
  return terms?.own ? { terms } : {};
}
