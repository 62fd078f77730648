/** The one place where a message is entered or changed, so that each change is checked, logged and announced. */
import type { Policy } from "../../policy/policy.ts";
import type { Announcements } from "../chat/announcements.ts";
import type { Ruling } from "../decision/decide.ts";
import { isRemote, isWaiting, placementOf, type Delivery } from "../delivery/state.ts";
import type { Events } from "../events.ts";
import type { Host } from "../host.ts";
import { endedUndelivered, isOpen, senderIdOf, verdictOf, type Draft, type Message, type Verdict } from "../message.ts";
import type { News } from "../replies/news.ts";
import { workOn } from "../replies/state.ts";
import type { AuditEntry, AuditQuery, AuditRow } from "./audit-table.ts";
import type { Tally } from "./message-table.ts";
import { Refusals } from "./refusals.ts";
import type { Store } from "./store.ts";

export type { AuditEntry, AuditQuery, AuditRow };

interface Ports {
  store: Store;
  policy: Pick<Policy, "revision" | "settings">;
  host: Pick<Host, "now">;
  events: Events;
  news: News;
  announcements: Announcements;
}

export class Ledger {
  readonly #ports: Ports;
  readonly #refusals: Refusals;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#refusals = new Refusals(ports.host);
  }

  /** A message that is refused at the send is entered without its text, or only counted if it is part of a flood. */
  enter(draft: Draft, ruling: Ruling, admitted?: { text: string; tally: Tally }): Message {
    const { store, host } = this.#ports;
    const delivery: Delivery =
      ruling.status === "handed-off"
        ? { state: "offered", since: host.now() }
        : { state: isOpen(ruling.status) ? "waiting" : "done" };
    const message: Message = { ...draft, ...verdictOf(ruling), ...this.#startClock(ruling), delivery };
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
  move(before: Message, ruling: Ruling, changes: Partial<Message> = {}): Message {
    const { store, news, announcements } = this.#ports;
    const sameClock = before.status === ruling.status && before.reason === ruling.reason;
    const clock = sameClock ? {} : this.#startClock(ruling);
    return store.transaction(() => {
      const all = {
        confined: undefined,
        ...verdictOf(ruling),
        ...clock,
        ...consequencesOf(before, ruling),
        ...changes,
      };
      const message = store.messages.update(before, all);
      if (endedUndelivered(message)) {
        news.addReceipt(message);
        announcements.messageEnded(message);
      }
      this.#record(message, ruling, before);
      return message;
    });
  }

  /** The same for a change that is not a decision, such as the run that a message is handed to. */
  amend(before: Message, changes: Partial<Omit<Message, keyof Verdict>>): Message {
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
    store.audit.append({ ...entry, revision: policy.revision() });
  }

  #startClock({ status, reason, expires }: Ruling): Pick<Message, "deadline" | "unseen"> {
    const unseen = status === "held" && reason === "class" && expires === undefined;
    const wait = status === "queued" || unseen ? this.#ports.policy.settings().queueExpiry : expires;
    return { deadline: this.deadlineAfter(wait), unseen: unseen || undefined };
  }

  #record(message: Message, { cause, by, revision, observed, input }: Ruling, before?: Message): void {
    const { store, policy, events } = this.#ports;
    const { id, from, to, detail } = message;
    const grounds = { detail: cause ?? detail, by, revision: revision ?? policy.revision(), observed, input };
    store.audit.append({ event: message.call?.tool ?? "message", id, from, to, ...verdictOf(message), ...grounds });
    events.emit("message", message, before);
  }
}

/** What else a new status changes in a message. */
function consequencesOf(before: Message, { status, reason }: Verdict): Partial<Message> {
  if (status === "queued" && (isWaiting(before) || isRemote(before)))
    return before.status === "held" ? { released: true } : {};
  if (status === "delivered" || isRemote(before)) return {};
  const changes: Partial<Message> = workOn(before) ? { reply: undefined } : {};
  // The message had been given to a run, and must now go to another session.
  if (status === "queued") return { ...changes, delivery: { state: "waiting" } };
  if (status !== "held") return { ...changes, delivery: { state: "done", ...placementOf(before) } };
  if (!isWaiting(before)) changes.delivery = { state: "waiting" };
  // A broken policy only delays an approved message. Any other hold means that its approval has lapsed.
  return reason === "policy-invalid" ? changes : { ...changes, approval: undefined };
}
