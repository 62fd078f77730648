/** One notice when a session next has nothing to do, or ends. It costs that session no turn. */
import { replaces } from "../../policy/session.ts";
import type { KeyValueTable } from "../../store/key-value-table.ts";
import { endedUndelivered, isAccepted, isUnsettled, type Message } from "../message.ts";
import { quoted } from "../outbox/news.ts";
import { placeAfter, type Place } from "../provenance/place.ts";
import { merge, sourcesIn } from "../provenance/sources.ts";
import { blankDraft, SCRIPT, signatureOf } from "../send/drafts.ts";
import type { ChatAddress } from "../sessions/chat-address.ts";
import type { Peer } from "../sessions/directory.ts";
import { withFacts } from "../sessions/gather.ts";
import { addressOf } from "../sessions/names.ts";
import { plainLine } from "../text/plain-text.ts";
import type { Ports } from "./ports.ts";
import type { Watch } from "./watch.ts";

const MAX_STATUS_CHARS = 200;

export type Subscription = { watching: true } | { watching: false; why: string };

interface WatchFacts {
  asker?: Peer;
  /** The target, unless it has ended. */
  target?: Peer;
  /** Whether the target and its sub-agents had nothing to do. */
  wasIdle?: boolean;
  words?: string;
}

export class IdleWatches {
  readonly #ports: Ports;
  readonly #table: KeyValueTable<Watch>;

  constructor(ports: Ports) {
    this.#ports = ports;
    this.#table = ports.store.table("watches");
  }

  all(): Watch[] {
    return this.#table.all();
  }

  /** A second request from the same asker replaces the first. `after` is the message that came with the request. */
  subscribe(asker: Peer, target: Peer, { after, chat }: { after?: Message; chat?: ChatAddress } = {}): Subscription {
    const { policy, host, events, ledger, provenance, tasks, outbox } = this.#ports;
    if (asker.role) return { watching: false, why: "a sub-agent gets no idle notice" };
    if (this.#inboundOf(asker) === "refuse") return { watching: false, why: "this session refuses all mail" };
    const [id, run] = [host.newId(), provenance.current(asker.id)];
    const ownPlace = (): Place => placeAfter(tasks.begin(addressOf(asker)), { id, by: asker.id, run: run?.id });
    const sources = after ? sourcesIn([after]) : { ...provenance.sourcesOf(asker), place: ownPlace() };
    if (tasks.isStopped(sources.place)) return { watching: false, why: "this work was stopped" };
    const watch: Watch = {
      id,
      asker: addressOf(asker),
      target: addressOf(target),
      createdAt: { asker: asker.createdAt, target: target.createdAt },
      after: after?.id,
      sources,
      chat: after ? after.chat : outbox.chats.chatOf(asker, run, chat),
      deadline: ledger.deadlineAfter(policy.settings().idleWatchExpiry),
    };
    const isNew = !this.#table.get(target.id, asker.id);
    this.#table.put(watch, target.id, asker.id);
    if (isNew) events.emit("watch", watch);
    this.check();
    return { watching: true };
  }

  /** Sends the notices that are due. Safe to call at any time, and as often as wanted. */
  check(): void {
    const { background } = this.#ports;
    if (this.all().length === 0) return;
    background.singleFlight("sending idle notices", async () => {
      for (const watch of this.all())
        await background.attemptAsync("sending an idle notice", () => this.#settle(watch));
    });
  }

  #settle(watch: Watch): Promise<void> {
    const { host, directory, tasks } = this.#ports;
    const commit = ({ asker, target, wasIdle, words = "" }: WatchFacts): void => {
      if (!asker || tasks.isStopped(watch.sources.place)) return this.#close(watch);
      if (host.now() >= (watch.deadline ?? Infinity)) return this.#close(watch, () => this.#tellNone(watch, "in time"));
      if (target && this.#inboundOf(target) === "refuse") return;
      const running = target?.archived ? undefined : target;
      if (running && !(wasIdle && this.#hasNoWork(running, watch))) return;
      const line = running && this.#mayQuote(asker, running) ? plainLine(words, MAX_STATUS_CHARS) : "";
      this.#close(watch, () => this.#notify(watch, asker, running, line));
    };
    return withFacts(directory, () => this.#gather(watch), commit);
  }

  async #gather(watch: Watch): Promise<WatchFacts> {
    const { host, directory } = this.#ports;
    const [asker, target] = await Promise.all(
      (["asker", "target"] as const).map(async (end) => {
        const session = await directory.get(watch[end].id);
        return session && !replaces(session, watch.createdAt?.[end]) ? session : undefined;
      }),
    );
    if (!asker || asker.archived) return {};
    if (!target || target.archived || this.#inboundOf(target) === "refuse") return { asker, target };
    const wasIdle = this.#hasNoWork(target, watch) && !(await host.hasDelegatedWork(target));
    const words = wasIdle && this.#mayQuote(asker, target) ? await host.lastWords(target) : undefined;
    return { asker, target, wasIdle, words };
  }

  /** Ends a watch and acts on it in one step, unless it was ended or replaced in the meantime. */
  #close({ id, target, asker }: Watch, act?: () => void): void {
    this.#ports.store.transaction(() => {
      if (this.#table.get(target.id, asker.id)?.id !== id) return;
      this.#table.delete(target.id, asker.id);
      act?.();
    });
  }

  /** The target's words are judged with what it had read. If they are not accepted, the notice goes without them. */
  #notify(watch: Watch, asker: Peer, target: Peer | undefined, words: string): void {
    const { store, policy, host, events, judge, provenance, tasks, sender } = this.#ports;
    const inbound = this.#inboundOf(asker);
    if (inbound === "hold") events.emit("idle-for-person", watch);
    if (inbound !== "accept") return;

    const attached = watch.after ? store.messages.get(watch.after) : undefined;
    const wordless = {
      ...blankDraft(this.#ports, addressOf(asker), watch.sources),
      // Without the target's words, it has none of the target's marks.
      sender: { ...(target ? policy.partyOf(target) : SCRIPT.sender), marks: [] },
      jobId: target?.jobId,
      from: watch.target,
      // The chat has had a fixed line about a message that was not delivered.
      postTo: attached && endedUndelivered(attached) ? undefined : watch.chat,
      notice: { at: host.now(), ended: !target },
    };
    const { via } = merge(watch.sources, provenance.sourcesOfLastWords(watch.target.id));
    // The words are from the target's latest turn, and so are judged with that turn's task too.
    const { place } = provenance.sourcesOfLastWords(watch.target.id);
    const signature = target && signatureOf(this.#ports, target, target, { task: place?.task });
    const records = [wordless.task, place?.task].flatMap((id) => (id && tasks.get(id)) || []);
    const taskFacts = {
      by: tasks.get(wordless.task)?.origin.by ?? "stranger",
      marks: records.flatMap(({ marks }) => marks),
    };
    const quoting = { ...wordless, ...signature, via, taskFacts, chars: words.length };
    const mayQuote = words !== "" && isAccepted(judge.message(quoting, asker, target));
    const letter = mayQuote ? { draft: quoting, text: words } : { draft: wordless, text: "" };
    const notice = sender.admit({ ...letter, to: asker, from: target, respondsTo: watch.id });
    if (notice.status === "refused") this.#tellNone(watch, `(${notice.reason})`);
  }

  #tellNone({ id, asker, target, chat, createdAt }: Watch, why: string): void {
    const line = `No idle notice came from ${quoted(target.name)} ${why}.`;
    this.#ports.outbox.news.add(asker.id, id, line, createdAt?.asker);
    this.#ports.outbox.chats.addLine(`end ${id}`, asker.id, chat, line);
  }

  #hasNoWork(target: Peer, { after }: Watch): boolean {
    const { store, host } = this.#ports;
    const attached = after ? store.messages.get(after) : undefined;
    if (attached && isUnsettled(attached)) return false;
    if (store.messages.open(target.id).some(({ status, notification }) => status !== "held" && !notification))
      return false;
    return !host.busy(target) && this.#ports.provenance.wakes.pending(target.id).length === 0;
  }

  #mayQuote(asker: Peer, target: Peer): boolean {
    if (asker.side || this.#inboundOf(target) !== "accept") return false;
    return !this.#ports.policy.outOfScope(asker, "read")(target);
  }

  #inboundOf(session: Peer): string {
    return this.#ports.policy.inboundSetting(session)?.inbound ?? "accept";
  }
}
