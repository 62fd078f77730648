/** What people and senders do to work that is under way: stop it, cancel it, pause it, and let it go on. */
import { LRUCache } from "lru-cache";
import type { Courier } from "../delivery/courier.ts";
import { isWaiting, placementOf } from "../delivery/state.ts";
import type { HoldResult } from "../holds/holds.ts";
import { STOPPED_RULING } from "../holds/review.ts";
import type { Run } from "../host.ts";
import { readerOf, type Address, type Message } from "../message.ts";
import { quoted } from "../outbox/news.ts";
import { NO_SOURCES, sourcesIn } from "../provenance/sources.ts";
import { STOPPED, workOn } from "../questions/state.ts";
import type { Replies } from "../replies/replies.ts";
import { outsidersDraft } from "../send/applications.ts";
import type { SendPorts } from "../send/ports.ts";
import type { Sender } from "../send/sender.ts";
import type { Sessions } from "../sessions/gather.ts";
import { addressOf } from "../sessions/names.ts";
import type { Task } from "../task.ts";
import type { Brake } from "../tasks/brakes.ts";
import { Survey, type Activity } from "./survey.ts";

export type ControlPorts = SendPorts & { courier: Courier; sender: Sender; replies: Replies };

/** What a stop has ended. */
export interface Ended {
  runs: Run[];
  /** The waiting mail and calls that were withdrawn. */
  withdrawn: Message[];
}

export class Control {
  readonly survey: Survey;
  readonly #ports: ControlPorts;
  /** The runs that have been told to do no more for a stopped message that had joined them, each with that message. */
  readonly #warned = new LRUCache<string, true>({ max: 1000 });

  constructor(ports: ControlPorts) {
    this.#ports = ports;
    this.survey = new Survey(ports);
  }

  /** The stop is on disk before anything else is done, and each tick finishes what a crash has left. */
  async stop(id: string, by: string): Promise<Ended> {
    const { store, host, tasks, ledger } = this.#ports;
    store.transaction(() => {
      tasks.change(id, () => ({ stopped: { at: host.now(), by } }));
      this.#ports.confine.grants.endWith(id);
      ledger.log({ event: "stop", task: id, by, detail: "stopped the task" });
    });
    return this.#enforce(id);
  }

  /** The host's own stop in a session ends the tasks that began there, or that work for it. */
  async stopFor(session: string, by: string, may: (task: Task) => boolean = () => true): Promise<void> {
    const works = ({ task, messages, runs }: Activity): boolean =>
      task.origin.session.id === session ||
      runs.some((run) => run.session === session) ||
      messages.some((message) => message.to.id === session || readerOf(message) === session);
    const open = this.survey.ofOpenTasks().filter((one) => !one.task.stopped && works(one) && may(one.task));
    await Promise.all(open.map(({ task }) => this.stop(task.id, by)));
  }

  /** Gives nothing, and changes nothing, if no work that the message caused is under way. */
  async cancel(message: Message, by: Address): Promise<Ended | undefined> {
    const { store, tasks, ledger } = this.#ports;
    if (tasks.isStopped(message) || !(await this.survey.goesOn(message.task, message.id))) return undefined;
    store.transaction(() => {
      tasks.change(message.task, ({ cancelled = [] }) => ({ cancelled: [...cancelled, message.id] }));
      ledger.log({ event: "cancel", task: message.task, from: by, to: message.to, detail: `cancelled ${message.id}` });
    });
    return this.#enforce(message.task);
  }

  /** A stopped message that had joined this run, once for each. The run is another's, so it is told and not aborted. */
  newlyStoppedIn(run: Run): Message | undefined {
    const { store, provenance, tasks } = this.#ports;
    const isNew = ({ id }: Message): boolean => !this.#warned.has(`${run.id} ${id}`);
    const read = store.messages.inOrder(provenance.messagesOf(run));
    const message = read.find((one) => !one.answer && isNew(one) && tasks.isStopped(one));
    if (message) this.#warned.set(`${run.id} ${message.id}`, true);
    return message;
  }

  /** Says whether that changed anything. */
  pause(by: string): boolean {
    const { store, host, tasks, ledger } = this.#ports;
    if (tasks.brakes.pause()) return false;
    store.transaction(() => {
      tasks.brakes.setPause({ at: host.now(), by });
      ledger.log({ event: "pause", by, detail: "paused all mail" });
    });
    return true;
  }

  /** Lifts the limit that one task has reached, or without an id the pause and the day's limit. It gives what it lifted. */
  resume(by: string, task?: string): Brake[] {
    const { store, policy, tasks, ledger } = this.#ports;
    const { brakes } = tasks;
    const { maxTaskTokens = Infinity, maxDailyTokens = Infinity } = policy.settings();
    const isOn: Record<Brake, boolean> = {
      pause: !task && brakes.pause() !== undefined,
      maxDailyTokens: !task && brakes.today().tokens >= maxDailyTokens,
      maxTaskTokens: task !== undefined && (tasks.get(task)?.charged ?? 0) >= maxTaskTokens,
    };
    const lifted = (Object.keys(isOn) as Brake[]).filter((brake) => isOn[brake]);
    if (lifted.length === 0) return lifted;
    store.transaction(() => {
      this.#keepWaiting();
      if (isOn.pause) brakes.setPause();
      if (isOn.maxDailyTokens) brakes.changeToday({ tokens: 0, isTold: false });
      if (isOn.maxTaskTokens) tasks.change(task!, () => ({ charged: 0, toldOf: undefined }));
      ledger.log({ event: "resume", task, by, detail: `let the work go on after ${lifted.join(" and ")}` });
    });
    this.#releaseCalls();
    return lifted;
  }

  /** A denial with a note. A call that still waits gets the note in its result, and any other sender as a message. */
  deny(id: string, by: string, note?: string): Promise<HoldResult | undefined> {
    const { holds, sender } = this.#ports;
    const tell = (held: Message, sessions: Sessions): void => {
      if (!note || holds.calls.waits.has(held.id) || (!held.call && held.from.gateway)) return;
      const to = sessions(held.causes.at(-1)?.by ?? "");
      if (!to) return;
      const what = held.call ? `call of ${quoted(held.call.tool)}` : `message ${held.id} to ${quoted(held.to.name)}`;
      const place = { task: held.task, causes: held.causes };
      const draft = outsidersDraft(this.#ports, addressOf(to), by, { ...NO_SOURCES, place });
      const text = `I have denied your ${what}. ${note}`;
      sender.admit({ draft: { ...draft, postTo: held.chat ?? held.postTo }, text, to });
    };
    return holds.deny(id, { by, note, andThen: tell });
  }

  /** Call about once a second. */
  async tick(): Promise<void> {
    const { store, tasks, outbox, background } = this.#ports;
    if (tasks.allOpen().length === 0) return;
    await this.#followCommands();
    for (const { id, stopped, cancelled } of tasks.allOpen())
      if (stopped ?? cancelled) await background.attemptAsync("stopping a task", () => this.#enforce(id));
    for (const message of store.messages.open()) {
      const brake = message.status === "queued" && tasks.brakeOn(message);
      if (brake && brake !== "pause") outbox.owners.addLimit(message.task, brake);
    }
    this.#keepWaiting({ withinMs: 60_000 });
    this.#releaseCalls();
    await this.survey.endFinished();
  }

  /** Mail that is with a run is left to the courier, since only the host can tell whether a model has had it. */
  async #enforce(task: string): Promise<Ended> {
    const { store, host, provenance, tasks, ledger, questions, replies, background } = this.#ports;
    const stopped = store.messages.unsettled().filter((one) => one.task === task && tasks.isStopped(one));
    const coming = stopped.flatMap((message) => {
      const { run, opens } = placementOf(message);
      const isOwn = run && opens && message.delivery.state === "offered" && !provenance.sessionOf(run);
      const first =
        isOwn && sourcesIn(store.messages.unsettled(readerOf(message)).filter((one) => placementOf(one).run === run));
      return first && tasks.isStopped(first.place) ? { session: readerOf(message), id: run } : [];
    });
    const runs = provenance.running().filter((run) => provenance.placeOf(run)?.task === task && tasks.stopsRun(run));
    const withdrawn = store.transaction(() =>
      stopped.flatMap((message) => {
        if (isWaiting(message)) return ledger.move(message, STOPPED_RULING);
        if (message.status === "delivered" && workOn(message)) questions.settle(message, STOPPED);
        return [];
      }),
    );
    replies.watches.check();
    await Promise.all(
      [...runs, ...coming].map((run) => background.attemptAsync("aborting a turn", () => host.abort(run))),
    );
    return { runs, withdrawn };
  }

  /** The host's own turn for a command that has ended answers no asker, so a session that owes an answer is woken. */
  async #followCommands(): Promise<void> {
    const { store, host, directory, provenance, tasks, questions, holds } = this.#ports;
    for (const { id, run, pid } of provenance.wakes.pending()) {
      // A turn that is still under way can read the result itself.
      if (pid === undefined || host.isAlive(pid) || provenance.current(run.session)?.id === run.id) continue;
      const session = await directory.get(run.session);
      const wake = provenance.wakes.pending(run.session).find((each) => each.id === id);
      if (!wake) continue;
      store.transaction(() => {
        provenance.wakes.end(wake);
        const isOwed = questions.inRun(run).length > 0 && !tasks.isStopped(wake.sources.place);
        if (session && isOwed) holds.calls.recall(session, wake);
      });
    }
  }

  /** Mail that a brake holds back gets a new deadline, so that it does not expire as the brake is lifted. */
  #keepWaiting({ withinMs = Infinity } = {}): void {
    const { store, host, policy, tasks, ledger } = this.#ports;
    const deadline = ledger.deadlineAfter(Math.max(policy.settings().queueExpiry, 120_000));
    for (const message of store.messages.open()) {
      const isNear = (message.deadline ?? Infinity) - host.now() < withinMs;
      if (isNear && message.status === "queued" && isWaiting(message) && tasks.brakeOn(message))
        ledger.amend(message, { deadline });
    }
  }

  #releaseCalls(): void {
    const { store, tasks, holds } = this.#ports;
    for (const message of store.messages.inOrder(holds.calls.waits.keys()))
      if (message.call?.resumes && !tasks.brakeOn(message)) holds.calls.waits.end(message.id);
  }
}
